"""Finds the command behind a prompt. OpenCode stores only its expansion, exactly like a typed prompt."""

import json
import os
import re
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from pipeline.agents.opencode import OPENCODE
from pipeline.agents.settings_files import commented_json, read_settings, value_of
from pipeline.agents.templates import Template, project_folders, templates_in, typed_command
from pipeline.agents.tools import follows_within

_SKILL = re.compile(r"^Base directory for this skill: (.*)\n(?:Relative paths in this skill .*)?", re.MULTILINE)
_BUILT_IN = (
    ("init", r"Create or update `AGENTS.md` for this repository\.\n\nThe goal .*?\(honor these\):\n(.*?)\n+## "),
    ("init", r"Please analyze this codebase and create an AGENTS.md file containing:()"),
    ("review", r"You are a code reviewer\. Your job is to review code changes .*?\nInput: (.*?)\n\n---"),
)
_LOGGED = re.compile(rb"timestamp=(\S+) .*? message=command session\.id=(\S+) command=(\S+)")
_EXPANSION_SECONDS = 10
_ENTERED = re.compile(r"/([\w:-]+)(?:\s+(.*))?", re.DOTALL)
_FEWEST_WORDS = 4
"""Fewer could tie a command in the prompt history to a message by chance."""


class Commands:
    """Those of one session."""

    def __init__(self, session: str, cwd: str) -> None:
        self._session, self._cwd = session, cwd
        self._last_time = self._last_typed = ""

    def behind(self, text: str, time: str) -> str:
        """`/name arguments`, or "" if the text was typed. Ask for each of the session's prompts in turn."""
        command = _marked(text) or typed_command(text, self._templates)
        if not command and text.strip():
            command = self._in_log(text, time) or self._in_history(text)
        self._last_time, self._last_typed = time, command or text.strip()
        return command

    def _was_entered(self, text: str) -> bool:
        """The history has a placeholder in brackets for a paste, so what surrounds those is compared."""
        own = ([piece.strip() for piece in re.split(r"\[Pasted [^\]]*\]", entry)] for entry in self._history)
        return any(
            pieces == [text.strip()] or (len(pieces) > 1 and any(pieces) and all(piece in text for piece in pieces))
            for pieces in own
        )

    def _in_log(self, text: str, time: str) -> str:
        """Version 1 logs a command's name just before it stores the expansion."""
        for logged, name in self._logged:
            seconds = 1 if self._was_entered(text) else _EXPANSION_SECONDS  # a command that fails stores nothing
            if self._last_time < logged and (logged == time or follows_within(seconds, logged, time)):
                given = (arguments for _, entered, arguments in self._entered(text) if entered == name)
                return f"/{name} {max(given, key=len, default='')}".strip()
        return ""

    def _in_history(self, text: str) -> str:
        """The history has no times, so an entry is placed by its arguments and by the entry before it."""
        for before, name, arguments in self._entered(text):
            shared = f"{before if before == self._last_typed else ''} {arguments}"
            if len(shared.split()) >= _FEWEST_WORDS and arguments != text.strip() and not self._was_entered(text):
                return f"/{name} {arguments}".strip()
        return ""

    def _entered(self, text: str) -> list[tuple[str, str, str]]:
        """The entry before, the name and the arguments of each command in the history that could have given `text`."""
        pairs = zip(["", *self._history], map(_ENTERED.fullmatch, self._history), strict=False)
        return [(before, found[1], found[2] or "") for before, found in pairs if found and (found[2] or "") in text]

    @cached_property
    def _history(self) -> list[str]:
        """The last 50 prompts that were entered at the terminal, in any session."""
        state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
        entries = []
        with suppress(OSError, ValueError, RecursionError):
            for line in (state / "opencode/prompt-history.jsonl").read_bytes().splitlines():
                entry = json.loads(line)
                entries.append(str(value_of(entry, "input") or value_of(entry, "text") or "").strip())
        return entries

    @cached_property
    def _logged(self) -> list[tuple[str, str]]:
        try:
            status = (log := OPENCODE.home() / "log/opencode.log").stat()
            return _commands_in(log, status.st_size, status.st_mtime_ns).get(self._session, [])
        except OSError:
            return []

    @cached_property
    def _templates(self) -> list[Template]:
        project = project_folders(self._cwd)
        folders = [*(folder / ".opencode" for folder in project), OPENCODE.settings_folder(), Path.home() / ".opencode"]
        found = list(templates_in(folder / name for folder in folders for name in ("command", "commands")))
        for path in (folder / name for folder in project + folders for name in ("opencode.json", "opencode.jsonc")):
            settings = read_settings(path, commented_json)
            commands = settings.get("command") or settings.get("commands")
            for name in commands if isinstance(commands, dict) else ():
                found.append(Template(name, str(value_of(commands, name, "template") or "")))
        return found


def _marked(text: str) -> str:
    """A skill or one of the client's own commands, which the text alone shows."""
    if skill := _SKILL.search(text):
        name = re.split(r"[/\\]", skill[1].rstrip("/\\ "))[-1]
        return f"/{name} {text[skill.end() :].strip()}"
    for name, pattern in _BUILT_IN:
        if found := re.match(pattern, text.replace("\r\n", "\n"), re.DOTALL):
            return f"/{name} {found[1]}".strip()
    return ""


@lru_cache(maxsize=1)
def _commands_in(log: Path, size: int, changed: int) -> dict[str, list[tuple[str, str]]]:
    """The time and name of each command, by session."""
    commands: dict[str, list[tuple[str, str]]] = {}
    with log.open("rb") as lines:
        for found in filter(None, (_LOGGED.match(line) for line in lines if b"message=command " in line)):
            time, session, name = (field.decode(errors="replace") for field in found.groups())
            commands.setdefault(session, []).append((time, name))
    return commands
