"""Hostile sizes and shapes end quickly, with a clear word, in little memory."""

import subprocess
import sys

import pytest

from pipeline.text.literal import markdown_literal
from tests.world import COMMAND

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a memory cap")
MEMORY = 600 << 20
CPU_SECONDS = 20
"""Far above what any case needs, and far below what a quadratic one would."""


def capped(command, folder):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    return subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=cap)


def huge(path):
    """A sparse file of one line, larger than the memory cap."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.truncate(MEMORY + (100 << 20))
    return path


@pytest.mark.parametrize(
    "name",
    [
        "CLAUDE.md",
        "import.md",
        ".insight-forge/rules.yaml",
        ".insight-forge/logic/claims.md",
        ".insight-forge/INSIGHTS.md",
        ".insight-forge/trace/journal.jsonl",
        ".insight-forge/evidence/ledger.jsonl",
    ],
)
def test_a_huge_file_is_refused_by_name(world, name):
    world.claude().user("never push to main")
    path = huge(world.root / name)
    done = capped([*COMMAND, *(["instincts", "import", name] if name == "import.md" else ["run"])], world.root)
    assert done.returncode == 1 and path.name in done.stderr, done.stderr


@pytest.mark.parametrize("kind", ["long", "nested"])
def test_a_transcript_line_past_a_limit_is_skipped(world, kind):
    session = world.claude().user("the first request")
    if kind == "long":
        huge(session.path)
    with session.path.open("ab") as file:
        file.write(b'{"type": "user", "message": {"content": ' + b"[" * 1_000_000 + b"\n")
    session.user("the second request")
    assert "Skipped 1" in capped([*COMMAND, "run"], world.root).stderr
    assert world.turns() == ["the first request", "the second request"]


def test_a_decompression_bomb_is_named_and_skipped(world):
    import zstandard

    world.write("in/rollout-bomb.jsonl.zst", zstandard.compress(b"a" * (20 << 20)) * 1000)
    assert "once decompressed" in capped([*COMMAND, "run", "--from", "in"], world.root).stderr


MERGES = "".join(f"    a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 30))


@pytest.mark.parametrize("name", ["rules.yaml", "staging/observations.yaml"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [("[" * 100_000, "nest"), ("- " * 101, "nested more than"), ("rules:\n  - a0: &a0 {b: c}\n" + MERGES, "alias")],
    ids=["very-deep", "deep", "aliases"],
)
def test_yaml_that_would_explode_is_refused(world, name, text, cause):
    world.claude().user("never push to main")
    world.write(f".insight-forge/{name}", text)
    done = capped([*COMMAND, "run"], world.root)
    assert done.returncode == 1 and cause in done.stderr


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(a|a)+$x", "too slow"),
        ("((a{999}){999}){99}", "too large"),
        ("(" * 40 + "a" + ")+" * 40, "too large"),
        ("(" * 5000, "rules.yaml:2"),
    ],
    ids=["slow", "large", "nested", "deep"],
)
def test_a_pattern_that_would_never_end_is_refused(world, pattern, cause):
    world.claude().user("never push to main " + "a" * 80)
    rule = f"id: mine, role: lesson, pattern: '{pattern}', must_fire_on: [], must_not_fire_on: []"
    world.write(".insight-forge/rules.yaml", f"rules:\n  - {{{rule}}}\n")
    done = capped([*COMMAND, "run"], world.root)
    assert done.returncode == 1 and cause in done.stderr, done.stderr


def test_no_text_function_is_quadratic(world):
    script = """
from pipeline.stages.harvest.typed import typed_words
from pipeline.instructions.markdown import outline
from pipeline.text.literal import markdown_literal
from pipeline.text.redact import redact
for unit in ("a", "`", "[", "<", "<ide_a>", "@.", "&a", " ", "eyJ-", "mysql", "token=", "-----BEGIN "):
    for function in (typed_words, markdown_literal, redact):
        function(unit * (300_000 // len(unit)))
outline("@a " + "`" * 300_000).imports
outline("a\\n" * 1_000_000)
"""
    assert capped([sys.executable, "-P", "-c", script], world.root).returncode == 0


def test_a_link_with_brackets_in_its_text_stays_text():
    assert markdown_literal("see [a[b]c](http://example.com)") == "see [a[b]c`](http://example.com)`"
