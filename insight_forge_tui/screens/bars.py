"""What the three bars of the review screen say, each as its left and its right side."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from insight_forge_tui.drawing.lines import width_of
from insight_forge_tui.widgets.bar import Chip, key_chip
from pipeline.stages.review.lists import ReviewLists
from pipeline.text.literal import one_line

if TYPE_CHECKING:
    from insight_forge_tui.screens.review import ReviewScreen

Sides = tuple[list[Chip], list[Chip]]

TABS: dict[str, Callable[[ReviewLists], int]] = {
    "staging": lambda lists: len(lists.queue),
    "tree": lambda lists: len(lists.state.nodes),
    "entries": lambda lists: len(lists.entries),
    "conflicts": lambda lists: len(lists.conflicts),
    "proposals": lambda lists: len(lists.proposals),
}
PLACES = (*TABS, "audit")
"""The audit saves proposals, so it opens only on its own key and `tab` passes it by."""
_COUNT_INK = {"staging": "accent", "conflicts": "warn", "proposals": "accent"}
_ALWAYS_IN_SIGHT = ("back", "undo")


def tabs(review: "ReviewScreen") -> Sides:
    """As much as fits of the counts' brackets and the title."""
    lists = review.backend.lists
    for count_format in (" ({}) ", " {} ", " "):
        chips = []
        for name in PLACES:
            count = TABS[name](lists) if name in TABS else None
            inks = (
                ["tab"] * 3
                if name == review.tab
                else ["faint", "", _COUNT_INK.get(name, "muted") if count else "faint"]
            )
            texts = [f" {review.key(name)} ", name.capitalize(), " " if count is None else count_format.format(count)]
            chips.append(Chip(list(zip(texts, inks, strict=True)), name))
        room = review.app.size.width - sum(width_of(chip.line) for chip in chips)
        if room >= 0:
            break
    title = Chip([("Insight Forge", "key"), (f" · {one_line(lists.project.root.name, 24)} ", "muted")])
    return chips, [title] if width_of(title.line) < room else []


def status(review: "ReviewScreen") -> Sides:
    text, ink = review.said
    state = [Chip([(f" {activity} ", "accent")]) for activity in review.activities.values() if activity]
    if review.backend.watching:
        state.append(Chip([(" ● watching ", "good")], "watch"))
    return [Chip([(f" {text}", ink or "muted")])], state


def key_bar(review: "ReviewScreen") -> Sides:
    """The most needed keys come first, because a narrow terminal drops the last."""
    lists = review.backend.lists
    staging = review.showing == "staging"
    due = {"undo": lists.state.undo_stack, "triage": staging and lists.stale, "distill": staging, "note": staging}
    shown = [binding for binding in review.offered() if binding.show or due.get(binding.action)]
    shown.sort(key=lambda binding: binding not in review.pane.KEYS[:4] and binding.action not in _ALWAYS_IN_SIGHT)
    chips = [key_chip(review.key(b.action), b.description, f"press('{b.action}')") for b in shown]
    return chips, [key_chip(review.key(name), name.capitalize(), name) for name in ("help", "quit")]
