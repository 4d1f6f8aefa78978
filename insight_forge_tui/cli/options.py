"""Options and set-up that commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

from insight_forge_tui.cli.agent_shell import refuse_agents
from insight_forge_tui.cli.output import warn
from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError
from pipeline.project import Project
from pipeline.stages.harvest.discover import Selection
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import visible

Callback = Callable[..., Any]
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
_FOLDER = click.Path(file_okay=False, path_type=Path)


def with_project(callback: Callback) -> Callback:
    """Adds --project and --forge-dir, and passes the project first. The caller is checked here."""

    @click.option("--project", type=_FOLDER, metavar="DIR", help="Default: the enclosing git root, else this folder.")
    @click.option("--forge-dir", type=_FOLDER, metavar="DIR", help="Default: .insight-forge/ in the main checkout.")
    @wraps(callback)
    def located(project: Path | None, forge_dir: Path | None, **arguments: Any) -> Any:
        refuse_agents(click.get_current_context())
        return callback(Project.locate(project, forge_dir), **arguments)

    return located


@contextmanager
def open_base(project: Project) -> Iterator[KnowledgeBase]:
    """Open the knowledge base. Afterwards, update its files if it has changed, and print its notices."""
    base = KnowledgeBase.open(project)
    before = base.state.seq
    yield base
    if base.state.seq != before:
        from pipeline.stages.propose.patches import publish

        publish(base)
    for notice in base.take_notices() + base.problems:
        warn(notice)


def with_base(callback: Callback) -> Callback:
    """Like `with_project`, but passes the open knowledge base."""

    @with_project
    @wraps(callback)
    def opened(project: Project, **arguments: Any) -> Any:
        with open_base(project) as base:
            return callback(base, **arguments)

    return opened


def with_selection(callback: Callback) -> Callback:
    """Adds the options that choose transcripts, and passes them as `selection`."""

    @click.option("--from", "folders", multiple=True, type=click.Path(path_type=Path), metavar="PATH",
                  help="Read just the transcripts under PATH, as this project's. Repeatable.")  # fmt: skip
    @click.option("--agent", type=click.Choice(list(AGENTS)), help="Read only this agent's sessions.")
    @click.option("--since", type=moment, metavar="DATE", help="Read only sessions active since this ISO date or time.")
    @click.option("--fuzzy-cwd", is_flag=True, help="Also read sessions started in a parent folder.")
    @click.option("--exclude-session", "excluded", multiple=True, metavar="ID",
                  help="Skip sessions whose id starts with ID. Repeatable.")  # fmt: skip
    @wraps(callback)
    def selected(*positional: Any, **arguments: Any) -> Any:
        chosen = {name: arguments.pop(name) for name in ("folders", "agent", "since", "fuzzy_cwd", "excluded")}
        return callback(*positional, selection=Selection(**chosen), **arguments)

    return selected


def moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a date such as 2027-01-31 or 2027-01-31T09:00.") from None


def confirm(question: str, yes: bool) -> None:
    """Ask before something that cannot be undone."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise ForgeError(f"{question} There is no terminal to ask in; pass --yes.")
    click.confirm(visible(question), abort=True, err=True)
