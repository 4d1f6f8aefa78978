"""Adding, editing, enforcing and removing a guard."""

import json
from typing import Any

from insight_forge_tui.backend import Backend
from insight_forge_tui.drawing.lesson import draw_rule
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.messages import (
    ChoiceRequested,
    ConfirmationRequested,
    FormRequested,
    Preview,
    ProblemFound,
    VerdictRequested,
)
from pipeline.hooks import enforcing
from pipeline.hooks.setup import left_to_do
from pipeline.stages.audit.scorecards import Scorecard
from pipeline.stages.guards import library
from pipeline.stages.guards.outcomes import Replay
from pipeline.stages.guards.syntax import described, guard_yaml
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Evidence
from pipeline.text.brief import brief_command
from pipeline.text.literal import one_line

_SHAPES = {
    "Never run a command": {
        "never.command": "the banned command, such as npm",
        "never.instead": "what to run in its place, if anything",
    },
    "Never edit some files": {"never.edit": "a path or glob, such as gen/**"},
    "Before a command, run another": {
        "before.command": "the command that must wait, such as git push",
        "before.needs.command": "what must succeed first, such as make check",
    },
    "Before a command, edit a file": {
        "before.command": "the command that must wait, such as git commit",
        "before.needs.edit": "the file to edit first, such as CHANGELOG.md",
    },
    "After editing some files, run a command": {
        "after.edit": "a path or glob, such as src/**",
        "after.needs.command": "what must run in the same turn, such as make test",
    },
    "After editing some files, edit another": {
        "after.edit": "a path or glob, such as src/**",
        "after.needs.edit": "what must change in the same turn, such as docs/**",
    },
    "On an error, remind the agent": {"on_error.text": "words of the error, such as no matches found"},
}
_MOST_QUOTES = 50


def add(backend: Backend, card: Scorecard) -> None:
    """Asks for the kind of guard, then for its fields."""

    def fill_in(shape: str) -> None:
        def save(base: KnowledgeBase, *texts: str) -> Outcome:
            fields: dict[str, Any] = {"rule": card.rule}
            for path, text in zip(_SHAPES[shape], texts, strict=True):
                *parents, name = path.split(".")
                inner = fields
                for parent in parents:
                    inner = inner.setdefault(parent, {})
                inner[name] = (
                    [own for own in text.splitlines() if own.strip()] if "\n" in text.strip() else text.strip()
                )
            guard = library.add_guard(base, json.dumps(fields, ensure_ascii=False), card.line)
            return Outcome(f"Added guard {guard.id}: {described(guard.check)}.")

        labels = {f"{path}: {hint}": "" for path, hint in _SHAPES[shape].items()}
        backend.post(FormRequested(f"Guard for: {one_line(card.rule, 56)}", labels, save, multiline=True))

    backend.post(ChoiceRequested("What does this rule ask for?", {shape: shape for shape in _SHAPES}, fill_in))


def edit(backend: Backend, card: Scorecard, guard: library.GuardInForce) -> None:
    def save(base: KnowledgeBase, text: str) -> Outcome:
        saved = library.add_guard(base, text, card.line, replacing=library.find_guard(base, guard.id))
        return Outcome(f"Saved guard {saved.id}: {described(saved.check)}.")

    label = "One of never, before, after or on_error. A command or edit may be a list."
    fields = {label: guard_yaml(guard.rule, guard.check).rstrip()}
    backend.post(FormRequested(f"Guard {guard.id}", fields, save, multiline=True))


def remove(base: KnowledgeBase, guard_id: str) -> Outcome:
    library.remove_guard(base, library.find_guard(base, guard_id))
    return Outcome(f"Removed guard {guard_id}. The rule stays.")


def turn_off(base: KnowledgeBase, guard_id: str) -> Outcome:
    enforcing.stop_enforcing(base, guard_id)
    return Outcome(f"Stopped enforcing {guard_id}. It is still counted.")


def offer_to_enforce(backend: Backend, guard: library.GuardInForce, replay: Replay) -> None:
    def enforce(base: KnowledgeBase) -> Outcome:
        steps = enforcing.enforce(base, library.find_guard(base, guard.id))
        for note in left_to_do(steps):
            backend.post(ProblemFound(note))
        return Outcome(f"Enforced {guard.id}.")

    def prepare(_option: str) -> Preview:
        files = [backend.label(path) for path in enforcing.files_to_write(backend.base)]
        return Preview(
            lambda page: _draw_preview(page, guard, replay, files),
            "Enforce",
            lambda: backend.post(VerdictRequested(enforce)),
        )

    backend.post(ConfirmationRequested(f"Enforce {guard.id}?", prepare))


def _draw_preview(page: Page, guard: library.GuardInForce, replay: Replay, files: list[str]) -> None:
    """All that the answer depends on comes first, since the lists may run off the screen."""
    stops = [case.cite() for case in replay.stops]
    asked = [case for case in replay.cases if case.request]
    would = enforcing.would_have(guard, len(stops))
    if asked:
        would += f", and let through {len(asked)} that you asked for"
    elif guard.check.kind != "on_error":
        would += ", none that you asked for"
    writes = "This guard into your own list, outside the repository."
    if files:
        writes += f" A hook into {' and '.join(files)}: keep it out of git."
    draw_rule(page, one_line(guard.rule, 150))
    page.fields({"Checks": described(guard.check), "Would have": would, "Writes": writes})
    page.warning(enforcing.NO_SANDBOX)
    if asked:
        page.heading("You had asked", "· it steps aside for these")
    for case in asked[: -_MOST_QUOTES - 1 : -1]:
        _draw_call(page, case.cite(), guard, "info")
        page.line([(" " * 12, ""), (f"“{one_line(case.request.quote if case.request else '', 200)}”", "muted")])
    if stops:
        page.heading("Would have stepped in", f"· the latest {_MOST_QUOTES}" if len(stops) > _MOST_QUOTES else "")
    for cited in stops[: -_MOST_QUOTES - 1 : -1]:
        _draw_call(page, cited, guard, "bad")


def _draw_call(page: Page, cited: Evidence, guard: library.GuardInForce, style: str) -> None:
    command = brief_command(cited.quote, "", *guard.check.on.command)
    page.line([(cited.timestamp[:10].ljust(11), "muted"), ("┃ ", style), (command, "")])
