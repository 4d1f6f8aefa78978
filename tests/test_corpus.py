"""Checks on real transcripts, which are not distributed here: `make test ARGS="--corpus FOLDER"`."""

import json
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from pipeline.stages.review.verdicts import snooze
from pipeline.text.redact import MASK


def pytest_generate_tests(metafunc):
    corpus = metafunc.config.getoption("corpus")
    projects = sorted(path for path in Path(corpus).iterdir() if path.is_dir()) if corpus else []
    metafunc.parametrize("folder", projects or [pytest.param(None, marks=pytest.mark.skip(reason="needs --corpus"))])


def strings_in(value):
    if isinstance(value, str):
        yield value
        if value.startswith("{"):  # Codex nests JSON in strings
            try:
                yield from strings_in(json.loads(value))
            except ValueError:
                return
        elif "exec_command(" in value:  # and string literals in scripts
            yield re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def test_every_quote_is_at_its_line_and_a_second_run_adds_nothing(world, folder):
    world.run(folders=(folder,))
    lines = {path.name: path.read_bytes().split(b"\n") for path in folder.rglob("*.jsonl")}
    quotes = [cited for o in world.state.observations.values() for cited in (*o.evidence, *o.against, *o.remedies)]
    misplaced = []
    for cited in quotes:
        texts = list(strings_in(json.loads(lines[cited.file][cited.line - 1])))
        parts = cited.quote.removesuffix(cited.quote[cited.quote.rfind("[") :] if "[" in cited.quote[-10:] else "")
        if not any(all(part in text for part in parts.split(MASK)) for text in texts):
            misplaced.append(cited)
    assert world.state.nodes and misplaced == []

    nodes = world.state.nodes.values()
    TopologicalSorter({node.id: node.children + node.also_depends_on for node in nodes}).prepare()
    journal = world.base.journal.path.read_bytes()
    world.reopen()
    assert world.run(folders=(folder,)).summary() == "Nothing new."
    assert world.base.journal.path.read_bytes() == journal
    before = world.state
    world.claude().agent("Nothing of note.")
    world.run()
    assert world.state.observations.keys() == before.observations.keys()


def test_a_verdict_changes_no_lessons_evidence(world, folder):
    world.run(folders=(folder,))
    before = {key: lesson.evidence for key, lesson in world.state.observations.items()}
    for half in (world.queue()[::2], world.queue()[1::2]):
        if half:
            snooze(world.base, [lesson.id for lesson in half])
            world.run(folders=(folder,))
    assert [key for key, lesson in world.state.observations.items() if lesson.evidence != before.get(key)] == []
