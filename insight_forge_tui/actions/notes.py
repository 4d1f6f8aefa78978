"""Writing a note."""

from typing import cast

from insight_forge_tui.backend import Backend
from insight_forge_tui.messages import ChoiceRequested, FormRequested, LinkRequested
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.base import KnowledgeBase

_KINDS = {
    "imperative": ("Rule", "something that the agent should always or never do"),
    "insight": ("Insight", "something that you found out about the project"),
    "idea": ("Idea", "something to look into; it is never proposed as a rule"),
}


def note(backend: Backend) -> None:
    noted: list[str] = []

    def write(kind: str) -> None:
        def save(base: KnowledgeBase, text: str) -> Outcome:
            from pipeline.extras.notes.recording import Kind, record_note

            lesson, new = record_note(base, text, cast(Kind, kind), at_terminal=True)
            noted.append(lesson.id)
            known = f"{lesson.id} says so already{'' if lesson.alive else ', and stays rejected'}."
            return Outcome(f"Noted {lesson.id}." if new else known)

        name, meaning = _KINDS[kind]
        fields = {f"{name}: {meaning}": ""}
        backend.post(FormRequested("New note", fields, save, lambda _: backend.post(LinkRequested(noted))))

    kinds = {kind: f"{name:9}{meaning}" for kind, (name, meaning) in _KINDS.items()}
    backend.post(ChoiceRequested("New note", kinds, write))
