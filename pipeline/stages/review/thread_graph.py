"""Lays threads out as rows with edges, in the manner of `git log --graph`."""

from collections.abc import Iterator
from itertools import zip_longest

from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.outcomes import incidents
from pipeline.stages.review.threads import Thread
from pipeline.stages.review.tree_outline import Branch
from pipeline.store.records import Session

THREAD_MARKS = {"failure": "✗", "decision": "◆", "file": "±"}
_LANES = {"failure": 4, "decision": 2, "file": 2}


def thread_rows(lists: ReviewLists, thread: Thread, *, unfolded: bool) -> Iterator[Branch]:
    """The thread, what cured it if it is a failure, and if `unfolded` its steps."""
    yield Branch(thread.id, thread, "", len(thread.steps), unfolded, thread)
    if thread.kind == "failure":
        yield Branch(f"{thread.id}/cure", thread, "├─" if unfolded else "╰─", thread=thread, is_outcome=True)
    if unfolded:
        yield from step_rows(lists, thread)


def step_rows(lists: ReviewLists, thread: Thread, limit: int | None = None) -> Iterator[Branch]:
    """A line through the sessions, newest first. What happened in each branches off it."""
    steps = thread.steps[:limit]
    outcomes = [own.outcome or own.then for own in incidents(lists, thread, steps)] if thread.kind == "failure" else []
    for step, outcome in zip_longest(steps, outcomes):
        key, last = f"{thread.id}/{step.session}/{step.timestamp}", step is thread.steps[-1]
        yield Branch(f"{key}/session", _session(lists, step.session), "●", thread=thread)
        yield Branch(key, step, "╰─" if last else "├─", thread=thread)
        if outcome:
            yield Branch(f"{key}/cure", step, "  ╰─" if last else "│ ╰─", thread=thread, is_outcome=True)


def lane_rows(lists: ReviewLists, threads: list[Thread]) -> Iterator[Branch]:
    """The longest threads side by side, each a lane that runs down to its first session. A session joins its lanes."""
    lanes = [own for kind, most in _LANES.items() for own in [t for t in threads if t.kind == kind][:most]]
    for number, thread in enumerate(lanes):
        yield Branch(thread.id, thread, "│ " * number, thread=thread)
    steps = sorted((step.timestamp, step.session) for thread in lanes for step in thread.steps)
    ahead = [thread.sessions for thread in lanes]
    for session in reversed(dict.fromkeys(session for _, session in steps)):
        graph, joined = "", False
        for thread, remaining in zip(lanes, ahead, strict=True):
            if session in remaining:
                graph, joined = f"{graph}{THREAD_MARKS[thread.kind]}─", True
                remaining.remove(session)
            elif joined:
                graph += "│─" if remaining else "──"
            else:
                graph += "│ " if remaining else "  "
        yield Branch(f"session:{session}", _session(lists, session), f"{graph}●")


def _session(lists: ReviewLists, session_id: str) -> Session:
    return lists.state.sessions.get(session_id) or Session(id=session_id)
