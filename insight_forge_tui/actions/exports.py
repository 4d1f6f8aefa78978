"""Exports the evidence page, and a tree node as a bundle."""

import os
import sys
import webbrowser
from typing import TYPE_CHECKING

from insight_forge_tui.backend import Backend
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.messages import ConfirmationRequested, JobRequested, Preview
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Node
from pipeline.text.literal import plural

if TYPE_CHECKING:
    from pipeline.extras.bundles.model import Profile

_PROFILES: "dict[str, tuple[Profile, str]]" = {
    "default redaction": ("transcript_pii", "no secrets or personal details"),
    "full redaction": ("full", "no arguments, output or agent's words either"),
}


def evidence_page(backend: Backend, record_id: str) -> None:
    def write(base: KnowledgeBase) -> str:
        from pipeline.extras.evidence_page.page import write_page

        path = write_page(base, record_id)
        opened = _has_desktop() and webbrowser.open(path.as_uri())
        return f"{'Opened' if opened else 'Wrote'} {backend.label(path)}"

    backend.post(JobRequested("Writing the page…", write))


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser over the app."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def bundle(backend: Backend, node: Node) -> None:
    def prepare(option: str) -> Preview:
        from pipeline.extras.bundles.build import bundle_of_node
        from pipeline.extras.bundles.files import default_name, save_bundle
        from pipeline.extras.bundles.gates import verify

        profile, meaning = _PROFILES[option]
        made = bundle_of_node(backend.base, node, profile)
        result, path = verify(made), backend.base.project.root / default_name(made)

        def write(page: Page) -> None:
            page.line([(made.manifest.name, "strong")])
            needs = ", ".join(made.manifest.capabilities_required) or "nothing"
            page.line([(f"{plural(made.trace.step_count, 'step')} · needs {needs}", "muted")])
            page.gap()
            for verdict in result.gates:
                mark = ("✓ ", "good") if verdict.passed else ("✗ ", "bad")
                page.text(verdict.detail, "muted" if verdict.passed else "bad", lead=[mark, (f"{verdict.gate:22}", "")])
            page.gap()
            page.fields({"Redaction": f"{profile}: {meaning}", "File": path.name})

        def save(_: KnowledgeBase) -> str:
            save_bundle(made, path)
            return f"Wrote {path.name}"

        verb = "Save" if result.passed else "Save anyway"
        return Preview(write, verb, lambda: backend.post(JobRequested("Saving…", save)))

    backend.post(ConfirmationRequested(f"Export the turn of {node.id} as a bundle", prepare, list(_PROFILES)))
