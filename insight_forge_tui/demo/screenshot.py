"""Draws the README's pictures of the demo: `python -m insight_forge_tui.demo.screenshot docs`."""

import asyncio
import os
import re
import sys
from pathlib import Path

from insight_forge_tui.app import ForgeApp
from insight_forge_tui.demo.project import demo_project
from pipeline.config import Config
from pipeline.stages.harvest.discover import Selection
from pipeline.store.base import KnowledgeBase

SIZE = (140, 31)
PICTURES = {"model-pass.svg": ("D", "y", "g"), "rules.svg": ("6",)}


def picture_of(app: ForgeApp) -> str:
    """The screen as an SVG that fetches no font, and whose ids are the same every time."""
    svg = re.sub(r"\s*@font-face {.*?}", "", app.export_screenshot(simplify=True), flags=re.DOTALL)
    return re.sub(r"terminal-\d+", "terminal", svg)


async def screenshot(keys: tuple[str, ...]) -> str:
    with demo_project() as project:
        app = ForgeApp(KnowledgeBase.open(project), Selection(), Config(), demo=True)
        async with app.run_test(size=SIZE) as pilot:
            while app.backend.reading:
                await pilot.pause(0.05)
            await app.workers.wait_for_complete()
            for key in keys:
                await pilot.press(key)
                await pilot.pause(1)
                await app.workers.wait_for_complete()
            await pilot.pause()
            # Some viewers would otherwise drop the spaces that start a span.
            return picture_of(app).replace("<svg ", '<svg xml:space="preserve" ', 1)


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    for name, keys in PICTURES.items():
        Path(sys.argv[1], name).write_text(asyncio.run(screenshot(keys)), encoding="utf-8")
