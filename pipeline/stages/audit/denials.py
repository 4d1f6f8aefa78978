"""Which lapses a ban in an agent's own permission rules would have stopped, and the proposals to add one."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from pipeline.agents.registry import AGENTS, having
from pipeline.errors import ForgeError
from pipeline.instructions.sentences import RuleSentence
from pipeline.project import Project
from pipeline.stages.audit.findings import UNSAVED
from pipeline.stages.guards.bans import bans_in
from pipeline.stages.guards.commands import pattern
from pipeline.stages.guards.outcomes import Case
from pipeline.stages.propose.editor import read_target
from pipeline.stages.propose.permissions import gaps, settings_path, stops, with_denial
from pipeline.stages.propose.splices import lines_of
from pipeline.store.events import Call
from pipeline.store.proposal_kinds import Denial
from pipeline.store.records import Proposal
from pipeline.text.literal import code_span, plural

PROPOSED_FROM = 2
_SETTINGS = {agent: AGENTS[agent].permissions.files for agent in having("permissions")}


def read_settings(project: Project) -> dict[str, str]:
    """The text of each file that may hold bans. Planning a proposal reports what is wrong with one."""
    texts = {}
    for name in (name for names in _SETTINGS.values() for name in names):
        with suppress(ForgeError):
            texts[name] = "".join(lines_of(read_target(settings_path(project, name))))
    return texts


def is_stopped(case: Case, target: str, text: str) -> bool:
    """Whether the denials in this text of a settings file would have stopped the call."""
    call = case.event
    if not isinstance(call, Call) or call.powershell or target not in _files_of(case):
        return False
    try:
        return stops(target, text, call.command)
    except ForgeError:
        return False


def would_stop(case: Case, target: str, command: str) -> bool:
    try:
        return is_stopped(case, target, with_denial(target, "", command))
    except ForgeError:  # not plain words, so it cannot be written
        return False


def denials(rule: RuleSentence, lapses: list[Case]) -> Iterator[Proposal]:
    """Only for a ban that the rule spells out, since a denial also stops what the person asks for."""
    hard = {ban.command for ban in bans_in(rule.meaning) if not ban.implied}
    stoppable: Counter[tuple[str, str]] = Counter()
    for case in (case for case in lapses if case.banned in hard and _files_of(case)):
        target, command = _files_of(case)[0 if rule.source.audience == "team" else -1], _command(case)
        stoppable[target, command] += would_stop(case, target, command)
    for (target, command), count in stoppable.items():
        if count >= PROPOSED_FROM:
            reason = f"{rule.place} forbids {code_span(command)}. This would have stopped {plural(count, 'call')}. "
            yield Proposal(
                id=UNSAVED, kind=Denial(), target=target, text=command, reason=reason + gaps(target, command)
            )


def _files_of(case: Case) -> tuple[str, ...]:
    return _SETTINGS.get(case.transcript.source.agent, ())


def _command(case: Case) -> str:
    """A ban on a bare flag, such as `--no-verify`, is enforced for the command that it was given to."""
    is_flag = case.banned.startswith("-")
    found = pattern(case.banned).found_in(case.event) if is_flag and isinstance(case.event, Call) else None
    head = [word for word in found.words[:2] if not word.startswith("-")] if found else []
    return " ".join((*head, case.banned))
