"""Command bans in the agents' own permission rules. All that can be written here is a denial of plain words."""

import re
from pathlib import Path

from pipeline.agents.protocol import Agent
from pipeline.agents.registry import AGENTS, having
from pipeline.errors import ForgeError
from pipeline.project import Project
from pipeline.store.files import inside

_PLAIN_COMMAND = re.compile(r"[\w./][\w./+-]*(?: [\w./:=@+-]+){0,7}", re.ASCII)
_SAME_COMMAND = ({"git push --force", "git push -f"}, {"git add --all", "git add -A"}, {"rm -rf", "rm -fr"})


def agent_of_settings(target: str) -> Agent:
    agents = [AGENTS[name] for name in having("permissions")]
    if agent := next((agent for agent in agents if target in agent.permissions.files), None):
        return agent
    *others, last = (name for agent in agents for name in agent.permissions.files)
    raise ForgeError(f"A command ban goes into {', '.join(others)} or {last}. Reject this one.")


def settings_path(project: Project, target: str) -> Path:
    agent_of_settings(target)
    return inside(project.root, target)


def stops(target: str, text: str, call: str) -> bool:
    """Whether the file's denials surely stop this command line, as the agent gave it to a POSIX shell."""
    rules = agent_of_settings(target).permissions
    return any(rules.forbids(target, text, command) for command in rules.checked(call))


def gaps(target: str, command: str) -> str:
    """What a denial of the command lets through, for the person who decides on it."""
    rules, (head, _, flag) = agent_of_settings(target).permissions, command.partition(" -")
    spread, unseen = rules.gaps(head, flag)
    apart = f"`{spread}`, with other words in between, " if spread != command else ""
    return f"It does not stop {apart}{unseen}, or a script that runs the command."


def with_denial(target: str, text: str, command: str) -> str:
    """The file's text with one insertion, which forbids the command in each form that the agent can match."""
    if not _PLAIN_COMMAND.fullmatch(command):
        raise ForgeError("A command ban is a program and up to seven plain words, such as `git push --force`. Edit it.")
    rules = agent_of_settings(target).permissions
    spellings = [command, *(other for same in _SAME_COMMAND if command in same for other in same - {command})]
    forms = [form for spelling in spellings for form in rules.forms(spelling)]
    missing = [form for form in forms if not rules.forbids(target, text, form.replace(":*", " *"))]
    if not missing:
        raise ForgeError(f"{target} already forbids `{command}`. Reject the diff.")
    return rules.with_rules(text, missing, "\r\n" if "\r\n" in text else "\n")


def without_denial(text: str, after: str, before: str) -> str | None:
    """Take what a splice added out of settings that have been rewritten since. None if it is not there."""
    return next(
        filter(None, (AGENTS[a].permissions.without_rules(text, after, before) for a in having("permissions"))), None
    )
