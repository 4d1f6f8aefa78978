"""Making a lesson from a search hit or a node of the tree."""

from insight_forge_tui.backend import Backend
from insight_forge_tui.messages import FormRequested, LinkRequested, SimilarRequested, StatusRequested
from pipeline.errors import ForgeError
from pipeline.extras.notes.picking import node_evidence, pick_lesson, suggested_rule
from pipeline.stages.review.search import Hit, TypedTurns
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Evidence, Node
from pipeline.text.literal import one_line


def lesson_from_node(backend: Backend, node: Node) -> None:
    lists = backend.lists
    try:
        if lists.history is None:
            raise ForgeError("The sessions are still being read. Try again in a moment.")
        cited = node_evidence(lists.history, lists.rules, node)
    except ForgeError as error:
        backend.post(StatusRequested(str(error)))
    else:
        lesson_from_quote(backend, cited)


def lesson_from_quote(backend: Backend, cited: Evidence) -> None:
    """Asks for the wording and goes to the lesson, by way of the similar turns if there are any."""
    made: list[tuple[str, list[Hit]]] = []

    def save(base: KnowledgeBase, text: str) -> Outcome:
        lesson, outcome = pick_lesson(base, cited, text)
        similar, lists = [], backend.lists
        if lists.history and lesson.alive:
            texts = [lesson.rule, cited.quote] if cited.source == "user" else [lesson.rule]
            similar = TypedTurns(lists.history, lists.rules).similar(texts, {own.event for own in lesson.evidence})
        made.append((lesson.id, similar))
        return outcome

    def go_on(_: Outcome) -> None:
        lesson_id, similar = made[-1]
        backend.post(LinkRequested([lesson_id]))
        if similar:
            backend.post(SimilarRequested(lesson_id, similar))

    title = f"New lesson from “{one_line(cited.quote, 44)}”"
    backend.post(FormRequested(title, {"The rule, as the agent should read it": suggested_rule(cited)}, save, go_on))
