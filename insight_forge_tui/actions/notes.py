"""Writing a note."""

from typing import TYPE_CHECKING, cast

from pipeline.errors import ForgeError
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.base import KnowledgeBase

if TYPE_CHECKING:
    from insight_forge_tui.screens.review import ReviewScreen

_KINDS = {
    "imperative": ("Rule", "something that the agent should always or never do"),
    "insight": ("Insight", "something that you found out about the project"),
    "idea": ("Idea", "something to look into; it is never proposed as a rule"),
}


async def note(review: "ReviewScreen") -> None:
    noted: list[str] = []

    async def show(_: Outcome) -> None:
        await review.follow(noted)

    async def write(kind: str) -> None:
        def save(base: KnowledgeBase, text: str) -> Outcome:
            from pipeline.extras.notes.recording import Kind, record_note

            if not text.strip():
                raise ForgeError("The note is empty.")
            lesson, new = record_note(base, text, cast(Kind, kind), at_terminal=True)
            noted.append(lesson.id)
            known = f"{lesson.id} says so already{'' if lesson.alive else ', and stays rejected'}."
            return Outcome(f"Noted {lesson.id}." if new else known)

        name, meaning = _KINDS[kind]
        await review.edit("New note", {f"{name}: {meaning}": ""}, save, then=show)

    await review.pick("New note", {kind: f"{name:9}{meaning}" for kind, (name, meaning) in _KINDS.items()}, write)
