"""What the three bars of the review screen say, each as its left and its right side."""

from collections.abc import Callable, Iterable
from typing import Any

from textual.binding import Binding

from insight_forge_tui import keys
from insight_forge_tui.drawing.lines import Span, width_of
from insight_forge_tui.panes.pane import Pane
from insight_forge_tui.widgets.bar import Chip, key_chip
from pipeline.stages.review.lists import ReviewLists
from pipeline.text.literal import one_line

Sides = tuple[list[Chip], list[Chip]]

TABS: dict[str, Callable[[ReviewLists], int]] = {
    "staging": lambda lists: len(lists.queue),
    "tree": lambda lists: len(lists.state.nodes),
    "entries": lambda lists: len(lists.entries),
    "conflicts": lambda lists: len(lists.conflicts),
    "proposals": lambda lists: len(lists.proposals),
}
PLACES = (*TABS, "rules")
"""Rules has no count, since that would mean reading the instruction files at start-up."""
_COUNT_STYLE = {"staging": "accent", "conflicts": "warn", "proposals": "accent"}
_ALWAYS_IN_SIGHT = ("back", "undo")


def tabs(lists: ReviewLists, active: str, key: Callable[[str], str], width: int) -> Sides:
    """As much as fits of the counts' brackets and the title."""
    for count_format in (" ({}) ", " {} ", " "):
        chips = []
        for name in PLACES:
            count = TABS[name](lists) if name in TABS else None
            count_style = _COUNT_STYLE.get(name, "muted") if count else "faint"
            styles = ["tab"] * 3 if name == active else ["faint", "", count_style]
            texts = [f" {key(name)} ", name.capitalize(), " " if count is None else count_format.format(count)]
            chips.append(Chip(list(zip(texts, styles, strict=True)), name))
        room = width - sum(width_of(chip.line) for chip in chips)
        if room >= 0:
            break
    title = Chip([("Insight Forge", "key"), (f" · {one_line(lists.project.root.name, 24)} ", "muted")])
    return chips, [title] if width_of(title.line) < room else []


def status(message: Span, activities: Iterable[str], watching: bool) -> Sides:
    text, style = message
    state = [Chip([(f" {activity} ", "accent")]) for activity in activities if activity]
    if watching:
        state.append(Chip([(" ● watching ", "good")], "watch"))
    return [Chip([(f" {text}", style or "muted")])], state


def offered(pane: Pane[Any]) -> list[Binding]:
    """The bindings that would do something now, the pane's own first."""
    own = [binding for binding in pane.KEYS + keys.LISTS if pane.check_action(binding.action, ())]
    return own + [binding for binding in keys.EVERYWHERE if not keys.gives_way(binding.action, pane.remapped)]


def key_bar(pane: Pane[Any], lists: ReviewLists) -> Sides:
    """The most needed keys come first, because a narrow terminal drops the last."""
    staging = pane.TITLE == "Staging"
    due = {"undo": lists.state.undo_stack, "triage": staging and lists.stale, "distill": staging, "note": staging}
    latest = next(reversed(lists.state.undo_stack.values()), None)
    due["summary"] = latest is not None and latest.action == "apply" and not pane.current
    shown = [binding for binding in offered(pane) if binding.show or due.get(binding.action)]
    shown.sort(key=lambda binding: binding not in pane.KEYS[:4] and binding.action not in _ALWAYS_IN_SIGHT)
    chips = [key_chip(pane.key(b.action), pane.label(b), f"press('{b.action}')") for b in shown]
    return chips, [key_chip(pane.key(name), name.capitalize(), name) for name in ("help", "quit")]
