"""The history as distilling reads it, and how much of it a model has seen."""

from functools import cached_property

from pipeline.stages.distill.failures import FailureGroup, failure_groups
from pipeline.stages.distill.form import PacketKey
from pipeline.stages.distill.turns import typed_turns
from pipeline.stages.harvest.history import History, Place, Transcript
from pipeline.stages.lessons.merge import distilled_to
from pipeline.stages.mining.clauses import clauses_of
from pipeline.stages.mining.failures import has_failed
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.base import KnowledgeBase
from pipeline.store.events import Call, Event
from pipeline.store.journal import State


class Material:
    def __init__(self, base: KnowledgeBase) -> None:
        self.forgotten = len(base.state.forgotten)
        self.rules = Rulebook.load(base.project.forge)
        self.history = History(base.ledger.batches())
        self.clauses = clauses_of(self.history, self.rules)
        self.typed = typed_turns(self.history, self.clauses)

    @cached_property
    def failures(self) -> list[FailureGroup]:
        """Of the whole history, so that a failure which is new to a model still shows how often it recurred."""
        calls = [
            Place(own, at) for own in self.history.transcripts for at, event in enumerate(own.events) if _failed(event)
        ]
        return failure_groups(calls, self.rules)

    def unseen(self, state: State, *, afresh: bool) -> list[Place]:
        """Typed turns and failed commands that no answered packet held: the latest session first, each in order."""
        places = []
        for own in reversed(self.history.sessions.values()):
            for transcript in own:
                seen = 0 if afresh else distilled_to(state, name_of(transcript))
                places += [
                    Place(transcript, position)
                    for position, event in enumerate(transcript.events)
                    if event.line > seen and (event.id in self.typed or _failed(event))
                ]
        return places


def _failed(event: Event) -> bool:
    return type(event) is Call and has_failed(event)


def name_of(transcript: Transcript) -> str:
    return transcript.source.name.removesuffix(".zst")


def mark_seen(state: State, key: PacketKey) -> None:
    if key.afresh:
        state.distilled.update(dict.fromkeys(state.distilled, 0))
    for name, line in key.read_to.items():
        state.distilled[name] = max(line, distilled_to(state, name))
