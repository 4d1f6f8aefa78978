"""Rules that were in force, yet broken by the agent or repeated by the person."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from pipeline.agents.registry import AGENTS, having
from pipeline.errors import ForgeError
from pipeline.project import Project
from pipeline.stages.audit.activity import Activity, Use
from pipeline.stages.audit.dating import RuleDates
from pipeline.stages.audit.findings import UNSAVED, Finding, rewriting
from pipeline.stages.audit.pairs import overruled
from pipeline.stages.audit.sentences import RuleSentence
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.stages.propose.editor import read_target
from pipeline.stages.propose.permissions import gaps, settings_path, with_denial
from pipeline.stages.propose.splices import lines_of
from pipeline.store.journal import State
from pipeline.store.proposal_kinds import Denial
from pipeline.store.records import Evidence, Proposal
from pipeline.text.literal import code_span, plural
from pipeline.text.shell import without_environment

ENFORCE_FROM = 2
_SETTINGS = {agent: AGENTS[agent].permissions.files for agent in having("permissions")}


def ignored(project: Project, state: State, activity: Activity, rules: list[RuleSentence]) -> Iterator[Finding]:
    dating = RuleDates(state)
    settings = {name: _read(project, name) for names in _SETTINGS.values() for name in names}
    conflicts = open_conflicts(state) + [c for c in state.conflicts.values() if c.resolution == "take-new"]
    replaced = {rule for _, rule in overruled(conflicts, rules)}
    # The ledger cannot tell whether a file for one folder or glob had been loaded, nor whether a condition held.
    for rule in (rule for rule in rules if rule.readers and not rule.source.scope and rule not in replaced):
        uses = [] if rule.setting else activity.violations(rule.meaning)
        repeats = activity.restatements(rule.meaning)
        if not uses and not repeats:
            continue
        since = dating.since(rule)
        # An agent reads its instructions when the session starts.
        bound = {
            key for key, own in activity.sessions.items() if own.started[:19] > since[:19] and own.agent in rule.readers
        }
        uses = [use for use in uses if use.transcript.source.session in bound]
        uses = [use for use in uses if not any(_stops(name, settings[name], use) for name in _files_of(use))]
        repeats = [cited for cited in repeats if cited.session in bound]
        if uses or repeats:
            yield _finding(rule, since, uses, repeats)


def _finding(rule: RuleSentence, since: str, uses: list[Use], repeats: list[Evidence]) -> Finding:
    broken = [use.cite() for use in uses]
    counts = [
        f"{what} {plural(len(quotes), 'time')} in {plural(len({cited.session for cited in quotes}), 'session')}"
        for what, quotes in (("the agent broke it", broken), ("you said it again", repeats))
        if quotes
    ]
    detail = f"In force since {since[:10]}, yet {' and '.join(counts)}."
    fixes = tuple(_denials(rule, uses))
    advice = "Enforce it through the agent's permission rules." if fixes else "Sharpen it."
    evidence = tuple(sorted(broken + repeats, key=lambda cited: cited.timestamp))
    fixes = fixes or _sharpened(rule, uses, detail)
    return Finding("ignored", rule.source.name, rule.line, detail, rule.text, advice, evidence=evidence, fixes=fixes)


def _files_of(use: Use) -> tuple[str, ...]:
    return _SETTINGS.get(use.transcript.source.agent, ())


def _denials(rule: RuleSentence, uses: list[Use]) -> Iterator[Proposal]:
    stoppable: Counter[tuple[str, str]] = Counter()
    for use in (use for use in uses if _files_of(use) and not use.ban.implied):
        target, command = _files_of(use)[0 if rule.source.audience == "team" else -1], _command(use)
        with suppress(ForgeError):  # not plain words
            stoppable[target, command] += _stops(target, with_denial(target, "", command), use)
    for (target, command), count in stoppable.items():
        if count >= ENFORCE_FROM:
            reason = f"{rule.place} forbids {code_span(command)}. This would have stopped {plural(count, 'call')}. "
            reason += gaps(target, command)
            yield Proposal(id=UNSAVED, kind=Denial(), target=target, text=command, reason=reason)


def _command(use: Use) -> str:
    """A ban on a bare flag, such as `--no-verify`, is enforced for the command that it was given to."""
    if not use.ban.words[0].startswith("-"):
        return str(use.ban)
    head = [word for word in without_environment(use.words)[:2] if not word.startswith("-")]
    return " ".join((*head, *use.ban.words))


def _read(project: Project, name: str) -> str:
    try:
        return "".join(lines_of(read_target(settings_path(project, name))))
    except ForgeError:
        return ""  # planning the proposal reports what is wrong with the file


def _stops(target: str, text: str, use: Use) -> bool:
    try:
        return use.is_stopped_by(target, text)
    except ForgeError:
        return False


def _sharpened(rule: RuleSentence, uses: list[Use], reason: str) -> tuple[Proposal, ...]:
    """Name the command that was run, if the rule only implies it; otherwise add the emphasis that agents heed."""
    if unnamed := next((use.ban for use in uses if use.ban.implied), None):
        return rewriting(rule, f"{rule.text.rstrip('.')}. Never run {code_span(str(unnamed))}.", reason)
    return () if "IMPORTANT" in rule.whole else rewriting(rule, f"IMPORTANT: {rule.text}", reason)
