"""Threads: a recurring failure, a revisited decision or a much-changed file, followed from session to session."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from pathlib import PurePath
from typing import Literal, NamedTuple

from pipeline.stages.harvest.history import History, Place
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.tree.recurring import failed_calls, recurring_failures
from pipeline.stages.tree.session_nodes import APPROVED_PLAN
from pipeline.store.events import Action
from pipeline.store.records import Evidence, Node, Observation
from pipeline.text.brief import brief_command

_FILES = 5
_FILE_SESSIONS = 3


class Step(NamedTuple):
    """What one session added to a thread."""

    session: str
    timestamp: str
    text: str
    node: Node | None = None
    cited: Evidence | None = None
    times: int = 1
    remedy: Evidence | None = None


@dataclass(frozen=True)
class Thread:
    id: str
    kind: Literal["failure", "decision", "file"]
    title: str
    steps: list[Step]
    """Newest first."""
    node: Node | None = None
    lesson: Observation | None = None

    @property
    def sessions(self) -> set[str]:
        return {step.session for step in self.steps}


def threads_of(lists: ReviewLists) -> list[Thread]:
    """Failures, then decisions, then files; of each kind, those that span most sessions first."""
    nodes = [node for node in lists.state.nodes.values() if not node.hidden]
    kinds = _failures(lists, nodes), [*_decided_again(nodes), *_said_again(lists)], _files(lists, nodes)
    return [thread for kind in kinds for thread in sorted(kind, key=lambda own: -len(own.sessions))]


def _newest_first(steps: list[Step]) -> list[Step]:
    return sorted(steps, key=attrgetter("timestamp"), reverse=True)


def _by_session(quotes: list[Evidence]) -> list[list[Evidence]]:
    sessions = defaultdict(list)
    for cited in quotes:
        sessions[cited.session].append(cited)
    return list(sessions.values())


def _failures(lists: ReviewLists, nodes: list[Node]) -> Iterator[Thread]:
    lessons = recurring_failures(lists.state)
    for node in nodes:
        if lesson := lessons.get(node.key):
            remedies = {cited.session: cited for cited in lesson.remedies}
            steps = []
            for own in _by_session(failed_calls(lesson)):
                remedy = remedies.get(own[0].session)
                cited = ([call for call in own if not remedy or call.timestamp <= remedy.timestamp] or own)[-1]
                session = lists.state.sessions.get(cited.session)
                command = brief_command(cited.quote, session.cwd if session else "")
                steps.append(Step(cited.session, cited.timestamp, command, None, cited, len(own), remedy))
            yield Thread(f"thread:{node.id}", "failure", node.title, _newest_first(steps), node, lesson)


def _decided_again(nodes: list[Node]) -> Iterator[Thread]:
    """A question that was put to the person in several sessions, or a plan that was taken up in several."""
    subjects: defaultdict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        if node.type == "decision" and node.key and (any(node.evidence) or node.title.startswith(APPROVED_PLAN)):
            subjects[next(filter(None, node.evidence), node.title)].append(node)
    for subject, own in subjects.items():
        if len({node.session_id for node in own}) > 1:
            steps = [Step(node.session_id, node.timestamp, node.choice, node) for node in own]
            yield Thread(f"thread:{own[0].id}", "decision", subject, _newest_first(steps))


def _said_again(lists: ReviewLists) -> Iterator[Thread]:
    """A rule that the person gave in several sessions and that crystallized, or that overturned an earlier one."""
    observations = lists.state.observations
    overturned = {clash.new.observation: clash.old.observation for clash in lists.state.conflicts.values()}
    for lesson in observations.values():
        earlier = observations.get(overturned.get(lesson.id, ""))
        quotes = (*earlier.evidence, *lesson.evidence) if earlier else lesson.evidence
        if len(quotes) > 1 and lesson.alive and (lesson.promoted or earlier) and not lesson.needs_edit:
            said = _by_session([cited for cited in quotes if cited.source == "user" and not cited.weak])
            if len(said) > 1:
                steps = [Step(c[-1].session, c[-1].timestamp, c[-1].quote, None, c[-1], len(c)) for c in said]
                yield Thread(f"thread:{lesson.id}", "decision", lesson.rule, _newest_first(steps), lesson=lesson)


@lru_cache(maxsize=1)
def _most_edited(history: History) -> dict[str, list[list[Evidence]]]:
    """For the project's files that most sessions edited, each session's edits."""
    edits: defaultdict[str, list[Place]] = defaultdict(list)
    for transcript in history.transcripts:
        for position, event in enumerate(transcript.events):
            if type(event) is Action and event.kind == "edit" and not event.declined:
                edits[event.detail].append(Place(transcript, position))
    spread = Counter({path: len({place.transcript.source.session for place in own}) for path, own in edits.items()})
    paths = [path for path, count in spread.most_common() if count >= _FILE_SESSIONS and not PurePath(path).anchor]
    return {
        path: _by_session([place.transcript.cite(place.event, f"edit {path}", "ai-executed") for place in edits[path]])
        for path in paths[:_FILES]
    }


def _files(lists: ReviewLists, nodes: list[Node]) -> Iterator[Thread]:
    """Each step is the request or plan for which the session first edited the file."""
    reasons: defaultdict[str, list[Node]] = defaultdict(list)
    for node in sorted(nodes, key=attrgetter("timestamp")):
        if node.type in ("question", "pivot") or node.provenance == "user-revised":
            reasons[node.session_id].append(node)
    for path, sessions in _most_edited(lists.history).items() if lists.history else ():
        steps = []
        for edits in sessions:
            first, own = edits[0], reasons[edits[0].session]
            position = bisect_right(own, first.timestamp, key=attrgetter("timestamp"))
            why = own[position - 1] if position else None
            cited = None if why else first
            steps.append(Step(first.session, first.timestamp, (why and why.title) or path, why, cited, len(edits)))
        yield Thread(f"thread:{path}", "file", path, _newest_first(steps))
