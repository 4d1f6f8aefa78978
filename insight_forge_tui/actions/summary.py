"""Showing and copying the summary of a review."""

from collections.abc import Callable

from insight_forge_tui.backend import Backend
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.messages import Changed, ConfirmationRequested, Preview
from pipeline.stages.review.summary import summarize


def offer_summary(backend: Backend, to_clipboard: Callable[[str], object]) -> None:
    def prepare(_: str) -> Preview:
        text = summarize(backend.base.project, backend.base.state)
        if not text:
            return Preview(lambda page: page.text("No accepted diff to a shared file awaits a commit.", "muted"))

        def write(page: Page) -> None:
            for line in text.splitlines():
                indent = len(line) - len(line.lstrip("- "))
                page.text(line[indent:], lead=[(line[:indent], "faint")])

        def copy() -> None:
            to_clipboard(text)
            backend.post(Changed("Sent to the terminal's clipboard. `insight-forge summary` prints it too."))

        return Preview(write, "Copy", copy)

    backend.post(ConfirmationRequested("Summary for a commit or pull request", prepare))
