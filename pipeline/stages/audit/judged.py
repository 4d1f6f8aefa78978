"""Findings from a model's checked answer, for as long as the lines that it judged still stand."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import structs

from pipeline.agents.registry import AGENTS
from pipeline.config import load_config
from pipeline.instructions.judged import found_again, section_at, shown_lines, written_lines
from pipeline.instructions.sentences import KEEP_MARK, RuleSentence
from pipeline.instructions.survey import Survey, Surveyed
from pipeline.stages.audit.dating import RuleDates
from pipeline.stages.audit.findings import UNSAVED, Finding, quoted
from pipeline.stages.audit.ignored import sharpened
from pipeline.store.intent import digest
from pipeline.store.journal import State
from pipeline.store.judgements import Remark, WrittenLine
from pipeline.store.proposal_kinds import Removal, SectionMove, Verbatim
from pipeline.store.records import Observation, Proposal
from pipeline.store.views.yaml_syntax import scalar
from pipeline.text.literal import estimate_tokens, plural

_SESSIONS_OF_A_HABIT = 3


class JudgedFindings:
    def __init__(self, state: State, surveyed: Survey, written: list[RuleSentence]) -> None:
        self._state, self._root = state, surveyed.project.root
        self._files = {own.name: own for own in surveyed.files}
        self._lines = cache(lambda name: written_lines(name, self._files[name].file))
        self._sentences = {(own.source.name, own.statement.start + 1): own for own in reversed(written)}
        self._dates = RuleDates(state, self._root)

    def __iter__(self) -> Iterator[Finding]:
        remarks = [remark for review in self._state.file_reviews.values() for remark in review.remarks]
        yield from filter(None, map(self._of_remark, remarks))
        yield from filter(None, map(self._of_lesson, self._state.observations.values()))

    def _present(self, line: WrittenLine | None) -> WrittenLine | None:
        found = found_again(line, self._lines(line.file)) if line and line.file in self._files else None
        return found if found and KEEP_MARK not in found.text else None

    def _of_lesson(self, lesson: Observation) -> Finding | None:
        placement = lesson.placement
        if not (placement and lesson.alive and lesson.worthy) or not (line := self._present(placement.line)):
            return None
        if (rule := self._sentences.get((line.file, line.number))) is None:
            return None
        if placement.edit == "friction":
            detail = f"Following it leads to what you complained of in {plural(len(lesson.sessions), 'session')}."
            advice = f"Reword it with `insight-forge accept {lesson.id}`, which shows the diff."
            return Finding("friction", line.file, line.number, detail, line.text, advice, (lesson.id,), lesson.evidence)
        if placement.edit != "said":
            return None
        # What was said before the line was written is why it was written. The day of the change is left out.
        since, sessions = self._dates.since(rule)[:10], self._state.sessions
        bound = {key for key, own in sessions.items() if own.date > since and own.agent in rule.readers}
        later = tuple(cited for cited in lesson.evidence if cited.session in bound and not cited.weak)
        # A mention in passing does not show that the agent needed it.
        needed = 1 if lesson.form in ("corrected", "failed-command") else _SESSIONS_OF_A_HABIT
        if len({cited.session for cited in later}) < needed:
            return None
        what = "the agent ran into it" if lesson.form == "failed-command" else "you said it again"
        count = f"{plural(len(later), 'time')} in {plural(len({cited.session for cited in later}), 'session')}"
        detail = f"In force since {since}, yet {what} {count}."
        fixes = sharpened(rule, [], detail) if not line.text.startswith(("|", "**")) else ()
        return Finding("ignored", line.file, line.number, detail, line.text, "Sharpen it.", (lesson.id,), later, fixes)

    def _of_remark(self, remark: Remark) -> Finding | None:
        line, other = self._present(remark.line), self._present(remark.other)
        if line is None or (remark.other and other in (None, line)):
            return None
        if other is None:
            return self._over_budget(remark, line, self._files[line.file])
        place = f"{other.file}:{other.number}"
        if remark.kind == "repeats":
            detail = f"Repeats {place}: {quoted(other.text)}"
            advice, fixes = "Keep the other line alone.", self._removal(line, detail)
            return Finding("duplicate", line.file, line.number, detail, line.text, advice, (place,), (), fixes)
        choice = digest(repr((line.text, other.text)).encode())
        fixes = tuple(
            structs.replace(fix, choice=choice)
            for loser, winner in ((line, other), (other, line))
            if self._files[loser.file].audience != "global" or self._files[winner.file].audience == "global"
            for fix in self._removal(loser, f"Accept this to keep {winner.file}:{winner.number}: {quoted(winner.text)}")
        )
        detail = f"Contradicts {place}: {quoted(other.text)} {remark.why}".strip()
        advice = "Remove one of the two, or say when each holds."
        return Finding("conflict", line.file, line.number, detail, line.text, advice, (place,), (), fixes)

    def _removal(self, line: WrittenLine, reason: str) -> tuple[Proposal, ...]:
        """A line that carries a list stays, and so do a numbered step and a line of a code block."""
        rule = self._sentences.get((line.file, line.number))
        if rule is None or rule.has_children or line.text.endswith(":") or rule.statement.marker[:1].isdigit():
            return ()
        return (Proposal(id=UNSAVED, kind=Removal(old=line.text, line=line.number), target=line.file, reason=reason),)

    def _over_budget(self, remark: Remark, line: WrittenLine, own: Surveyed) -> Finding | None:
        section, excess = section_at(own.file, line.number), estimate_tokens(own.file.text) - load_config().token_budget
        if section is None or excess <= 0:
            return None
        later = (s.start for s in own.file.outline.sections if s.start > section.start and s.level <= section.level)
        old = "".join(f"{text}\n" for text in shown_lines(own.file)[section.start : next(later, None)])
        detail = f"The file is {excess} tokens over its budget, and this section costs {estimate_tokens(old)}."
        detail = f"{detail} {remark.why}".strip()
        if remark.kind == "remove":
            advice, fix = "Remove it.", Proposal(id=UNSAVED, kind=Verbatim(old=old), target=own.name, reason=detail)
            return Finding("over-budget", own.name, line.number, detail, section.title, advice, fixes=(fix,))
        advice = f"Load it only for {', '.join(remark.paths)}."
        fixes = self._scoping(own, section.title, old, remark.paths, detail)
        return Finding("over-budget", own.name, line.number, detail, section.title, advice, fixes=fixes)

    def _scoping(self, own: Surveyed, title: str, old: str, paths: tuple[str, ...], why: str) -> tuple[Proposal, ...]:
        """Only if every agent that reads the section would load the new file."""
        folder, *others = {AGENTS[agent].rules_folder for agent in own.readers} or {""}
        name = "-".join(re.findall(r"[^\W_]+", title.lower())[:5])
        target = f"{folder}/{name}.md"
        if others or not folder or not name or own.audience != "team" or (self._root / target).exists():
            return ()
        text = "\n".join(["---", "paths:", *(f"  - {scalar(glob)}" for glob in paths), "---", "", old.strip("\n")])
        return (Proposal(id=UNSAVED, kind=SectionMove(source=own.name, old=old), target=target, text=text, reason=why),)
