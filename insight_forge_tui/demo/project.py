"""Lays out the demo in a temporary folder. Its transcripts then go through the real pipeline."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from msgspec import structs

from insight_forge_tui.demo.transcripts import SCRIPTS
from pipeline import clock
from pipeline.agents.registry import AGENTS
from pipeline.hooks.enforcing import enforce
from pipeline.project import Project
from pipeline.run import RunOptions, run
from pipeline.stages.guards.certain import certain_check
from pipeline.stages.guards.library import guards_in_force
from pipeline.stages.propose.plan import plan
from pipeline.stages.review.apply import apply_proposal
from pipeline.stages.review.verdicts import accept_lesson
from pipeline.store.base import KnowledgeBase
from pipeline.store.checks import notice_heading


@contextmanager
def demo_project() -> Iterator[Project]:
    """For the rest of the process, the agents' homes and our private folder are temporary too."""
    with tempfile.TemporaryDirectory(prefix="insight-forge-demo-") as scratch:
        folder = Path(scratch).resolve()
        for variable in (*(agent.home_variable for agent in AGENTS.values()), "INSIGHT_FORGE_HOME"):
            os.environ[variable] = str(folder / variable.lower())
        os.environ["HOME"] = os.environ["USERPROFILE"] = str(folder / "home")
        for variable in ("XDG_CONFIG_HOME", *(name for agent in AGENTS.values() for name in agent.folder_variables)):
            os.environ.pop(variable, None)
        yield write_demo(folder / "crumb", reviewed=True)


def write_demo(root: Path, *, reviewed: bool = False) -> Project:
    """With `reviewed`, it has been read, one rule was written half-way through, and another enforced."""
    import yaml

    demo = yaml.safe_load(Path(__file__).with_name("history.yaml").read_bytes())
    for name, text in demo["files"].items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
        os.utime(root / name, (clock.now().timestamp(),) * 2)
    for session in demo["sessions"]:
        start = (clock.now() - timedelta(days=session["days_ago"])).replace(hour=9, minute=0, second=0)
        kind, home = SCRIPTS[session["agent"]], AGENTS[session["agent"]].home()
        script = kind(home, f"demo-{session['days_ago']}", root, start)
        for step in session["steps"]:
            ((method, given),) = step.items()
            if method == "refused":
                given = [given[0], _refusal(given[1])]
            getattr(script, method)(*given if isinstance(given, list) else [given])
        if reviewed and "then_adopt" in session:
            _adopt(Project.locate(root), session["then_adopt"], start + timedelta(hours=1))
        if reviewed and "then_enforce" in session:
            _enforce(Project.locate(root), session["then_enforce"], start + timedelta(hours=1))
    if reviewed:
        run(KnowledgeBase(Project.locate(root)), RunOptions())
    return Project.locate(root)


def _refusal(rule: str) -> str:
    check = certain_check(rule)
    return f"{notice_heading([check.id] if check else [])} {rule}"


def _enforce(project: Project, rule: str, when: datetime) -> None:
    base = KnowledgeBase.open(project)
    enforce(base, next(guard for guard in guards_in_force(base) if guard.rule == rule), when)


def _adopt(project: Project, words: str, when: datetime) -> None:
    """Accept a lesson and write it, as if at that time."""
    run(base := KnowledgeBase(project), RunOptions())
    lesson = next(lesson for lesson in base.state.observations.values() if words in lesson.rule)
    for key in accept_lesson(base, lesson.id).proposals:
        planned = plan(project, base.state, base.state.proposals[key])
        apply_proposal(base, key, planned.seal)
        os.utime(planned.edits[0].path, (when.timestamp(), when.timestamp()))
        with base.change("run") as change:
            change.put(structs.replace(change.state.proposals[key], decided=clock.stamp(when)))
