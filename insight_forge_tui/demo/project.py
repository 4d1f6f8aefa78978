"""Lays out the demo in a temporary folder. Its transcripts then go through the real pipeline."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from insight_forge_tui.demo.transcripts import ClaudeScript, CodexScript
from pipeline import clock
from pipeline.places import claude_home, codex_home
from pipeline.project import Project


@contextmanager
def demo_project() -> Iterator[Project]:
    """For the rest of the process, the agents' homes and our private folder are temporary too."""
    with tempfile.TemporaryDirectory(prefix="insight-forge-demo-") as scratch:
        folder = Path(scratch).resolve()
        for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "INSIGHT_FORGE_HOME"):
            os.environ[variable] = str(folder / variable.lower())
        yield write_demo(folder / "crumb", reviewed=True)


def write_demo(root: Path, *, reviewed: bool = False) -> Project:
    """With `reviewed`, a rule was written half-way through the history, so that it has a receipt."""
    import yaml

    demo = yaml.safe_load(Path(__file__).with_name("history.yaml").read_bytes())
    root.mkdir(parents=True, exist_ok=True)
    for name, text in demo["files"].items():
        (root / name).write_bytes(text.encode())
    for session in demo["sessions"]:
        start = (clock.now() - timedelta(days=session["days_ago"])).replace(hour=9, minute=0, second=0)
        kind, home = (ClaudeScript, claude_home()) if session["agent"] == "claude" else (CodexScript, codex_home())
        script = kind(home, f"demo-{session['days_ago']}", root, start)
        for step in session["steps"]:
            ((method, given),) = step.items()
            getattr(script, method)(*given if isinstance(given, list) else [given])
        if reviewed and "then_adopt" in session:
            _adopt(Project.locate(root), session["then_adopt"], clock.stamp(start + timedelta(hours=1)))
    written = (clock.now() - timedelta(days=demo["sessions"][0]["days_ago"] + 1)).timestamp()
    for name in demo["files"]:
        os.utime(root / name, (written, written))
    return Project.locate(root)


def _adopt(project: Project, words: str, when: str) -> None:
    from msgspec import structs

    from pipeline.propose.plan import plan
    from pipeline.review.apply import apply_proposal
    from pipeline.review.verdicts import accept_lesson
    from pipeline.run import RunOptions, run
    from pipeline.store.base import KnowledgeBase

    run(base := KnowledgeBase(project), RunOptions())
    lesson = next(lesson for lesson in base.state.observations.values() if words in lesson.rule)
    for key in accept_lesson(base, lesson.id).proposals:
        apply_proposal(base, key, plan(project, base.state, base.state.proposals[key]).seal)
        with base.change("run") as change:
            change.put(structs.replace(change.state.proposals[key], decided=when))
