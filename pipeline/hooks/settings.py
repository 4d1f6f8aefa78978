"""Puts our hooks into the agents' settings and takes them out, changing no other byte."""

import json
import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from pipeline.agents.registry import AGENTS, having
from pipeline.errors import BrokenFile
from pipeline.hooks.setup import SetupStep, location_options, place, program, quoted, remove_if_empty
from pipeline.instructions.loading import decode, encode
from pipeline.places import data_home
from pipeline.project import Project
from pipeline.state_folder import state_folder
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import read_if_present, write_whole
from pipeline.text.json_text import Value, appended, children, member, removed, value_at

EVENTS = ("SessionStart", "Stop", "SubagentStop", "PreCompact")
_GUARD_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
_TIMEOUT_SECONDS = 30
_OUR_COMMAND = re.compile(
    r"""(?:& )?(?:'.*|"[^"]*|\S*)insight-forge(?:\.exe)?['"]? hook --agent \w+(?: --(forge-dir|guards) .+)?""", re.I
)


class _Before(msgspec.Struct):
    """What a file no longer tells once our hooks are in it. Settings may hold secrets, so they are not copied."""

    had_folder: bool = True
    blank: str | None = None
    """The text of a file that held no setting at all; None if there was no such file."""
    empty: list[str] = []
    """`hooks`, or the events, that were there with nothing in them."""


class _Ours(NamedTuple):
    event: str
    groups: Value
    group: Value
    hooks: Value
    hook: Value
    position: tuple[int, int]


def settings_path(project: Project, agent: str, everywhere: bool) -> Path:
    hooks = AGENTS[agent].hooks
    if everywhere:
        return place(agent, None, hooks.home_file)
    return place(agent, project.main if hooks.in_main_checkout else project.root, hooks.project_file)


def install(base: KnowledgeBase, agents: Sequence[str], *, everywhere: bool) -> list[SetupStep]:
    steps = []
    for agent, path, text in _read_all(base.project, agents, everywhere):
        command = f"{program(agent)} hook --agent {agent}{location_options(base.project, agent, everywhere)}"
        steps.append(_save(agent, path, text, _with_hooks(text, command, dict.fromkeys(EVENTS, ""))))
    if not everywhere:
        with base.locked():  # creates the knowledge base, which a hook never does
            pass
    return steps


def uninstall(project: Project, agents: Sequence[str], *, everywhere: bool) -> list[SetupStep]:
    return [_remove(agent, path, text) for agent, path, text in _read_all(project, agents, everywhere)]


def lacking_guard_hook(project: Project, agents: Sequence[str]) -> list[Path]:
    return [path for agent, path, text in _read_all(project, agents, False) if _with_guard_hook(agent, text) != text]


def without_guard_hook(project: Project, agents: Sequence[str]) -> list[Path]:
    """Unlike `lacking_guard_hook`, it leaves out files whose hook is merely another copy's."""
    return [path for _, path, text in _read_all(project, agents, False) if not any(_ours(text, guards=True))]


def install_guard_hook(project: Project, agents: Sequence[str]) -> list[SetupStep]:
    """Its entries are apart from the other hooks', so that either can come and go alone."""
    found = (
        (agent, path, text, _with_guard_hook(agent, text)) for agent, path, text in _read_all(project, agents, False)
    )
    return [_save(agent, path, text, new, guards=True) for agent, path, text, new in found if new != text]


def uninstall_guard_hook(project: Project) -> list[SetupStep]:
    found = _read_all(project, having("hooks"), False)
    return [_remove(agent, path, text, guards=True) for agent, path, text in found if any(_ours(text, guards=True))]


def _with_guard_hook(agent: str, text: str) -> str:
    command = f"{program(agent)} hook --agent {agent} --guards {quoted(agent, Path(state_folder('guards')))}"
    return _with_hooks(text, command, dict(AGENTS[agent].hooks.guard_events), guards=True)


def _save(agent: str, path: Path, text: str, new: str, *, guards: bool = False) -> SetupStep:
    if new == text:
        return SetupStep(agent, path, "already installed")
    if not _has_any_of_ours(text):
        write_whole(_receipt(path), msgspec.json.encode(_note_before(path, text)))
    write_whole(path, encode(new), durable=True)
    added = ", ".join(ours.event for ours in _ours(new, guards=guards))
    return SetupStep(agent, path, "updated" if any(_ours(text, guards=guards)) else f"added {added}")


def _remove(agent: str, path: Path, text: str, *, guards: bool = False) -> SetupStep:
    if not any(_ours(text, guards=guards)):
        return SetupStep(agent, path, "not installed")
    before = msgspec.json.decode(read_if_present(_receipt(path)) or b"{}", type=_Before)
    new = _without_hooks(text, before.empty, guards=guards)
    if value_at(new).value or before.blank is not None:
        write_whole(path, encode(new if value_at(new).value else before.blank or ""), durable=True)
    else:
        path.unlink()
        remove_if_empty([] if before.had_folder else [path.parent])
    if not _has_any_of_ours(new):
        _receipt(path).unlink(missing_ok=True)
    return SetupStep(agent, path, "removed")


def _has_any_of_ours(text: str) -> bool:
    return any(_ours(text)) or any(_ours(text, guards=True))


def status(project: Project) -> list[SetupStep]:
    return [
        SetupStep(agent, path, _state(agent, path, text))
        for everywhere in (False, True)
        for agent, path, text in _read_all(project, having("hooks"), everywhere)
    ]


def _state(agent: str, path: Path, text: str) -> str:
    own = list(_ours(text))
    if not own:
        return "not installed"
    if missing := [event for event in EVENTS if event not in {ours.event for ours in own}]:
        return f"lacks {', '.join(missing)}; install again"
    if not all(ours.hook.value["command"].startswith(f"{program(agent)} ") for ours in own):
        return "runs another copy of insight-forge; install again"
    trusted = AGENTS[agent].hooks.trusts(path, [(ours.event, *ours.position) for ours in own])
    return "installed" if trusted else f"installed, but not yet trusted in {AGENTS[agent].title}"


def _read_all(project: Project, agents: Sequence[str], everywhere: bool) -> list[tuple[str, Path, str]]:
    """Every file is checked before any is written."""
    paths = [(agent, settings_path(project, agent, everywhere)) for agent in agents]
    return [(agent, path, _read(path)) for agent, path in paths]


def _read(path: Path) -> str:
    text = decode(read_if_present(path) or b"")
    if _is_blank(text):
        return text
    if "\0" in text:
        raise BrokenFile(path, 1, "not UTF-8 text")
    try:
        settings = json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise BrokenFile(path, error.lineno, f"not valid JSON ({error.msg})") from None
    except RecursionError:
        raise BrokenFile(path, 1, "nested too deeply") from None
    if not isinstance(settings, dict):
        raise BrokenFile(path, 1, "expected a JSON object")
    if hooks := member(text, value_at(text), "hooks"):
        if not isinstance(hooks.value, dict):
            raise BrokenFile(path, text.count("\n", 0, hooks.start) + 1, "`hooks` is not an object")
        for event in (*_GUARD_EVENTS, *EVENTS):
            if (groups := member(text, hooks, event)) and not isinstance(groups.value, list):
                raise BrokenFile(path, text.count("\n", 0, groups.start) + 1, f"`hooks.{event}` is not a list")
    return text


def _is_blank(text: str) -> bool:
    return "".join(text.removeprefix("\ufeff").split()) in ("", "{}")


def _receipt(path: Path) -> Path:
    data_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    return data_home() / "installs" / sha256(bytes(path)).hexdigest()[:16]


def _note_before(path: Path, text: str) -> _Before:
    if _is_blank(text):
        return _Before(path.parent.exists(), text if path.exists() else None)
    hooks = value_at(text).value.get("hooks")
    return _Before(empty=["hooks"] if hooks == {} else [event for event, own in (hooks or {}).items() if own == []])


def _ours(text: str, *, guards: bool = False) -> Iterator[_Ours]:
    events = None if _is_blank(text) else member(text, value_at(text), "hooks")
    for event in (*_GUARD_EVENTS, *EVENTS):
        groups = member(text, events, event) if events else None
        for number, group in enumerate(children(text, groups)) if groups else ():
            hooks = member(text, group, "hooks")
            if groups and hooks and isinstance(hooks.value, list):
                for index, hook in enumerate(children(text, hooks)):
                    found = isinstance(hook.value, dict) and _OUR_COMMAND.fullmatch(str(hook.value.get("command")))
                    if found and (found[1] == "guards") == guards:
                        yield _Ours(event, groups, group, hooks, hook, (number, index))


def _with_hooks(text: str, command: str, matchers: dict[str, str], *, guards: bool = False) -> str:
    """Ours go last, because Codex ties its trust in the others to their positions."""
    hooks = {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}]}
    wanted = {event: {"matcher": matcher, **hooks} if matcher else hooks for event, matcher in matchers.items()}
    if _is_blank(text):
        return json.dumps({"hooks": {event: [group] for event, group in wanted.items()}}, indent=2) + "\n"
    present = list(_ours(text, guards=guards))
    for ours in sorted(present, key=lambda ours: -ours.hook.start):
        if (old := member(text, ours.hook, "command")) and old.value != command:
            text = text[: old.start] + json.dumps(command) + text[old.end :]
    missing = {event: group for event, group in wanted.items() if event not in {ours.event for ours in present}}
    for event, group in missing.items():
        root = value_at(text)
        if (events := member(text, root, "hooks")) is None:
            text = appended(text, root, {"hooks": {event: [group]}})
        elif groups := member(text, events, event):
            text = appended(text, groups, [group])
        else:
            text = appended(text, events, {event: [group]})
    return text


def _without_hooks(text: str, kept_empty: list[str], *, guards: bool) -> str:
    while ours := next(_ours(text, guards=guards), None):
        root = value_at(text)
        events = member(text, root, "hooks") or root
        if len(ours.hooks.value) > 1:
            text = removed(text, ours.hooks, ours.hook)
        elif len(ours.groups.value) > 1 or ours.event in kept_empty:
            text = removed(text, ours.groups, ours.group)
        elif len(events.value) > 1 or "hooks" in kept_empty:
            text = removed(text, events, ours.groups)
        else:
            text = removed(text, root, events)
    return text
