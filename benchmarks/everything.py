"""Times every command and every pane on one history."""

import json
import os
from pathlib import Path
from unittest import mock

from benchmarks.app import Terminal
from benchmarks.measure import PROGRAM, Scratch, scratch, seconds, warm

_INSTRUCTIONS = "# Project\n\n## Git\n\n- Never force-push.\n- Run `make test` before you commit.\n"
_QUIET_SECONDS = 0.4


def time_everything(folder: Path) -> dict[str, float]:
    warm(folder)
    with scratch() as place:
        for name in ("CLAUDE.md", "AGENTS.md"):
            (place.project / name).write_text(_INSTRUCTIONS, encoding="utf-8")
        times = {"run, first": place.time("run", "--from", folder)}
        times["run, nothing new"] = place.time("run", "--from", folder)
        return times | _panes(place) | _commands(place, folder)


def _commands(place: Scratch, folder: Path) -> dict[str, float]:
    times: dict[str, float] = {}

    def timed(name: str, *args: object) -> None:
        times[name] = place.time(*name.split(), *args)

    for name in ("queue", "queue --all --json", "proposals", "conflicts", "status", "doctor", "briefing", "ideas"):
        timed(name)
    usable = [item for item in json.loads(place.output("queue", "--json")) if not item["needs_edit"]]
    first, second = usable[0]["id"], usable[1]["id"]
    timed("show", first)
    timed("edit", first, "--rule", "Keep the harbour lights on.")
    timed("accept", first)
    entry = json.loads(place.output("show", first, "--json"))["entry"]
    proposal = next(item["id"] for item in json.loads(place.output("proposals", "--json")) if item["entry"] == entry)
    times["accept, a proposal"] = place.time("accept", proposal)
    timed("summary")
    timed("search", "test")
    timed("snooze", second)
    timed("reject", second)
    timed("undo")
    timed("note", "The staging database is reset every night.")
    for name in ("audit", "guards", "challenge", "evidence", "distill --prepare", "rules check", "rules propose"):
        timed(name)
    timed("council", entry)
    for name in (
        "instincts status",
        "instincts promote --dry-run",
        "instincts evolve",
        "hooks install",
        "skill install",
    ):
        timed(name)
    largest = max(folder.rglob("*.jsonl"), key=lambda path: path.stat().st_size)
    timed("bundle list", largest)
    timed("bundle create", largest, "--segment", 1, "-o", "bundle.json")
    timed("bundle verify", "bundle.json")
    timed("run --rebuild", "--yes", "--from", folder)
    timed("forget", largest.stem[-36:])
    return times


def _panes(place: Scratch) -> dict[str, float]:
    """From the launch or the key until the screen has stopped changing."""
    with mock.patch.dict(os.environ, place.env, clear=True), Terminal([PROGRAM, "tui"], place.project) as app:
        times = {"tui, start": app.until("Evidence", app.started)}
        app.settle(3)
        for key, pane in (("2", "tree"), ("3", "entries"), ("4", "conflicts"), ("5", "proposals"), ("1", "staging")):
            times[f"tui, {pane}"] = (
                app.press(key.encode(), "\x1b") + seconds(lambda: app.settle(_QUIET_SECONDS)) - _QUIET_SECONDS
            )
    return times
