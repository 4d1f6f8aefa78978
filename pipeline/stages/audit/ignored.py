"""Rules that were in force, yet broken by the agent or repeated by the person."""

from collections.abc import Iterator

from pipeline.agents.registry import having
from pipeline.instructions.sentences import RuleSentence
from pipeline.processes import SECOND_CORE_FROM_SESSIONS, beside
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.dating import RuleDates
from pipeline.stages.audit.denials import denials, is_stopped, read_settings
from pipeline.stages.audit.findings import Finding, rewriting
from pipeline.stages.audit.pairs import overruled
from pipeline.stages.guards.bans import Ban, bans_in
from pipeline.stages.guards.library import GuardInForce, guards_in_force
from pipeline.stages.guards.outcomes import Case
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Evidence, Proposal
from pipeline.text.literal import code_span, plural


def ignored(base: KnowledgeBase, activity: Activity, written: list[RuleSentence]) -> Iterator[Finding]:
    state = base.state
    dating, settings = RuleDates(state, base.project.root), read_settings(base.project)
    guards = [guard for guard in guards_in_force(base, written) if not guard.enforced]
    with_guards = {line for guard in guards for line in guard.lines}
    rules = [line for line in written if line.is_rule or line in with_guards]
    conflicts = open_conflicts(state) + [c for c in state.conflicts.values() if c.resolution == "take-new"]
    replaced = {rule for _, rule in overruled(conflicts, rules)}
    # The ledger cannot tell whether a file for one folder or glob had been loaded.
    rules = [rule for rule in rules if rule.readers and not rule.source.scope and rule not in replaced]
    _ = activity.rulebook  # so that a fault in its file is reported from this process
    with beside(
        lambda: [activity.restatements(rule.meaning) for rule in rules],
        list[list[Evidence]],
        worthwhile=len(activity.sessions) >= SECOND_CORE_FROM_SESSIONS,
    ) as end:
        replays = activity.replayer.all(guard.guarded for guard in guards)
        restated = end()
    guarded = {line: guard for guard in sorted(guards, key=lambda own: replays[own.id].broken) for line in guard.lines}
    for rule, repeats in zip(rules, restated, strict=True):
        guard = guarded.get(rule)
        lapses = replays[guard.id].having("broken") if guard else []
        if not lapses and not repeats:
            continue
        since = dating.since(rule)
        # An agent reads its instructions when the session starts.
        bound = {
            key for key, own in activity.sessions.items() if own.started[:19] > since[:19] and own.agent in rule.readers
        }
        lapses = [case for case in lapses if case.session in bound]
        lapses = [case for case in lapses if not any(is_stopped(case, *file) for file in settings.items())]
        repeats = [cited for cited in repeats if cited.session in bound]
        if lapses or repeats:
            yield _finding(rule, since, guard if any(map(_has_hooks, lapses)) else None, lapses, repeats)


def _has_hooks(case: Case) -> bool:
    return case.transcript.source.agent in having("hooks")


def _finding(
    rule: RuleSentence, since: str, guard: GuardInForce | None, lapses: list[Case], repeats: list[Evidence]
) -> Finding:
    broken = [case.cite() for case in lapses]
    counts = [
        f"{what} {plural(len(quotes), 'time')} in {plural(len({cited.session for cited in quotes}), 'session')}"
        for what, quotes in (("the agent broke it", broken), ("you said it again", repeats))
        if quotes
    ]
    detail = f"In force since {since[:10]}, yet {' and '.join(counts)}."
    fixes = tuple(denials(rule, lapses))
    enforce = f"Enforce it with `insight-forge guards enforce {guard.id}`" if guard else ""
    if guard is None:
        advice, fixes = "Sharpen it.", sharpened(rule, lapses, detail)
    elif fixes:
        advice = f"{enforce}, or through the agent's permission rules."
    else:
        fixes = sharpened(rule, lapses, detail) if bans_in(rule.meaning) else ()
        advice = f"{enforce}, or sharpen it." if fixes else f"{enforce}."
    evidence = tuple(sorted(broken + repeats, key=lambda cited: cited.timestamp))
    return Finding("ignored", rule.source.name, rule.line, detail, rule.text, advice, evidence=evidence, fixes=fixes)


def sharpened(rule: RuleSentence, lapses: list[Case], reason: str) -> tuple[Proposal, ...]:
    """Name the command that was run, if the rule only implies it; otherwise add the emphasis that agents heed."""
    if unnamed := next((case.banned for case in lapses if Ban(case.banned, True) in bans_in(rule.meaning)), None):
        return rewriting(rule, f"{rule.text.rstrip('.')}. Never run {code_span(unnamed)}.", reason)
    return () if "IMPORTANT" in rule.whole else rewriting(rule, f"IMPORTANT: {rule.text}", reason)
