"""What a session opens with: a briefing for the person, and for the model only what this person accepted."""

import random
from dataclasses import dataclass

from pipeline import clock
from pipeline.agents.registry import AGENTS, DEFAULT
from pipeline.extras.notes.ideas import stage_of
from pipeline.hooks.background import last_failure
from pipeline.instructions.loading import instructions_in_force, label, loaded_files
from pipeline.stages.audit.dating import RuleDates
from pipeline.stages.guards.library import guards_in_force
from pipeline.stages.guards.replay import Replayer
from pipeline.stages.harvest.history import History
from pipeline.stages.mature.advance import stale_day
from pipeline.stages.mature.conflicts import contested, open_conflicts
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review import queue
from pipeline.stages.review.apply import next_undo
from pipeline.stages.review.wording import side_rule
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Entry, Node, Observation
from pipeline.text.literal import markdown_literal, one_line, plural
from pipeline.text.redact import redact

CONTEXT_LIMIT = 9000
"""Both clients cut a hook's context at about 10,000 characters."""
_SHOWN = 3
_LINE = 100
_RECENT_DAYS = 14
_RUN_DUE_DAYS = 7


@dataclass(frozen=True)
class BriefingItem:
    id: str
    text: str
    since: str


@dataclass(frozen=True)
class Briefing:
    review: list[BriefingItem]
    proposals: int
    conflicts: list[BriefingItem]
    due_snoozes: list[BriefingItem]
    stale_ideas: list[BriefingItem]
    open_questions: list[BriefingItem]
    rediscoveries: list[BriefingItem]
    days_since_review: int | None
    days_since_run: int | None
    broken_rules: list[BriefingItem]
    background_failure: str

    def text(self) -> str:
        """Empty when nothing needs saying."""
        sections = {
            "Being broken": self.broken_rules,
            "To review": self.review,
            "Conflicts": self.conflicts,
            "Back from snooze": self.due_snoozes,
            "Stale ideas": self.stale_ideas,
            "Open questions": self.open_questions,
            "Rediscovery": self.rediscoveries,
        }
        lines = []
        for title, items in sections.items():
            if items:
                lines.append(f"{title} ({len(items)}):")
                lines += [
                    f"  {item.id} {item.text}{f' ({item.since})' if item.since else ''}" for item in items[:_SHOWN]
                ]
        if self.proposals:
            lines.append(f"{plural(self.proposals, 'diff')} to accept or reject.")
        if (self.days_since_run or 0) >= _RUN_DUE_DAYS:
            lines.append(f"Sessions were last read {self.days_since_run} days ago.")
        if self.background_failure:
            lines.append(f"The last background run failed: {self.background_failure}")
        if not lines:
            return ""
        days = self.days_since_review
        reviewed = (
            "no review yet" if days is None else f"last review {plural(days, 'day') + ' ago' if days else 'today'}"
        )
        return "\n".join([f"Insight Forge: {reviewed}. Open it with `insight-forge tui`.", *lines])


def brief(base: KnowledgeBase) -> Briefing:
    state, today = base.state, clock.day()
    author = base.author if state.seq else ""
    undecided = [lesson for lesson in queue.undecided(state, author) if not queue.is_snoozed(lesson, today)]
    due = [lesson for lesson in undecided if lesson.snoozed_until]
    waiting = queue.short_queue(state, author)
    stale_from = stale_day(state)
    stale_ideas = [idea for idea in undecided if idea.is_idea and stage_of(idea, stale_from) == "stale"]
    questions = [node for node in state.nodes.values() if _is_open_question(node)]
    last_review = next_undo(state, author)
    last_run = base.path(".last_run")
    return Briefing(
        review=[_item(lesson) for lesson in waiting],
        proposals=len(pending_proposals(state)),
        conflicts=[
            BriefingItem(c.id, " / ".join(_short(side_rule(state, side), 50) for side in (c.new, c.old)), "")
            for c in open_conflicts(state)
        ],
        due_snoozes=[_item(lesson) for lesson in due],
        stale_ideas=[_item(idea) for idea in sorted(stale_ideas, key=lambda idea: idea.timestamp)],
        open_questions=[BriefingItem(node.id, _short(node.title), node.timestamp[:10]) for node in reversed(questions)],
        rediscoveries=_rediscoveries(undecided, {o.id for o in (*waiting[:_SHOWN], *due, *stale_ideas[:_SHOWN])}),
        days_since_review=clock.days_since(last_review[1].at) if last_review else None,
        days_since_run=clock.days_since(last_run.read_text("ascii", "replace")) if last_run.is_file() else None,
        broken_rules=_broken_rules(base),
        background_failure=_short(last_failure(str(base.project.forge)), 300),
    )


def _broken_rules(base: KnowledgeBase) -> list[BriefingItem]:
    """Those that are not enforced, and were broken more than once in recent sessions, by an agent that had them."""
    read = base.ledger.progress().values()
    recent = {own.source.session for own in read if clock.days_since(own.source.ended) < _RECENT_DAYS}
    guards = [guard for guard in guards_in_force(base) if not guard.enforced] if recent else []
    if not guards:
        return []
    history = History([batch for batch in base.ledger.batches() if batch.source.session in recent])
    replays = Replayer(base, history).all(guard.guarded for guard in guards)
    dates, found = RuleDates(base.state, base.project.root), []
    for guard in (guard for guard in guards if replays[guard.id].broken > 1):
        replay = replays[guard.id].since(min(map(dates.since, guard.lines), default=""))
        if guard.lines:
            replay = replay.of_agents(guard.readers)
        if replay.broken > 1:
            found.append((replay.rank, BriefingItem(guard.id, _short(guard.rule), f"lately {replay.summary()}")))
    return [item for _, item in sorted(found, key=lambda pair: pair[0])]


def _is_open_question(node: Node) -> bool:
    asks = node.type == "question" and not set("?？").isdisjoint(node.description or node.title)
    unanswered = asks and node.status == "open" and not node.hidden
    return unanswered and clock.days_since(node.timestamp) < _RECENT_DAYS


def _rediscoveries(undecided: list[Observation], shown: set[str]) -> list[BriefingItem]:
    """A few things that sank out of sight, different ones each day."""
    sunk = [
        lesson
        for lesson in undecided
        if (lesson.worthy or lesson.is_idea)
        and not (lesson.id in shown or lesson.covered_by or lesson.needs_edit or lesson.decided_elsewhere)
        and not lesson.outdated
        and clock.days_since(lesson.timestamp) >= _RECENT_DAYS
    ]
    return [_item(lesson) for lesson in random.Random(clock.day()).sample(sunk, min(_SHOWN, len(sunk)))]


def _item(lesson: Observation) -> BriefingItem:
    return BriefingItem(lesson.id, _short(lesson.rule), one_line(lesson.timestamp[:10]))


def _short(text: str, limit: int = _LINE) -> str:
    return one_line(redact(text), limit)


def model_context(base: KnowledgeBase, agent: str) -> str:
    """The entries that this person accepted and that the agent's files do not say, as many as fit."""
    lines = ["The user reviewed and accepted these rules for this project. Follow them; do not record them again."]
    room = CONTEXT_LIMIT - len(lines[0])
    for entry in _accepted_but_unwritten(base, agent):
        line = f"- {markdown_literal(redact(entry.rule))}"
        if (size := len(line.encode()) + 1) <= room:
            lines.append(line)
            room -= size
    return "\n".join(lines) if lines[1:] else ""


def _accepted_but_unwritten(base: KnowledgeBase, agent: str) -> list[Entry]:
    state, project = base.state, base.project
    held = contested(state)
    accepted = [
        entry
        for lesson in sorted(state.observations.values(), key=lambda lesson: -lesson.score)
        if lesson.verdict == "accepted" and lesson.verdict_by == base.author and lesson.alive and lesson.id not in held
        if (entry := state.entry_of(lesson)) and not entry.hidden and entry.status != "refuted"
    ]
    if not accepted:
        return []
    # A rule that was written and is no longer there was reworded, scoped or taken out on purpose.
    files = {label(project, file.path) for file in loaded_files(project, agent)}
    applied = [proposal for proposal in state.proposals.values() if proposal.state == "applied"]
    written = {
        p.entry for p in applied if p.target in files or not p.kind.writes_text or not _is_foreign(p.target, agent)
    }
    in_force = instructions_in_force(project, agent)
    return [entry for entry in accepted if entry.id not in written and not in_force.covering(entry.rule)]


def _is_foreign(target: str, agent: str) -> bool:
    """Whether a file is for other agents. One that is named for none is the default agent's."""
    owners = [name for name, own in AGENTS.items() if own.is_own_file(target)]
    return agent not in (owners or [DEFAULT])
