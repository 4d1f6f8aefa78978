"""Recognizes the message with which a stop hook makes Cursor go on. It is stored exactly like a typed prompt."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.agents.settings_files import commented_json, read_settings, value_of
from pipeline.agents.templates import project_folders

_LARGEST = 1 << 20
_FEWEST_WORDS = 8
"""A person might well type a shorter message of a hook's, such as "run the tests"."""
_SHARE_IN_SCRIPT = 0.8
_SETTINGS = (".cursor/hooks.json", ".claude/settings.json", ".claude/settings.local.json")
_STOP_EVENTS = ("stop", "subagentStop", "Stop", "SubagentStop")
_WORD = re.compile(r"[^\W\d_]+")
_VARYING = re.compile(r"[/\\\d]|\w\.\w")
_ARGUMENT = re.compile(r"""[^\s;&|<>()]+""")
_PROJECT_VARIABLE = re.compile(r"\$\{?\w+_PROJECT_DIR\}?")

Phrase = tuple[str, ...]


def fixed_words(message: str) -> Phrase:
    """Without paths and numbers, which a hook fills in anew each time."""
    return tuple(_WORD.findall(" ".join(token for token in message.split() if not _VARYING.search(token))))


def hook_phrases(cwd: str) -> set[Phrase]:
    """Every three words in a row in the stop hooks' commands and the scripts that those name."""
    phrases: set[Phrase] = set()
    for folder in (*project_folders(cwd), Path.home()):
        for command in _stop_commands(folder):
            for text in (command, *_scripts(command, folder)):
                spaced = re.sub(r"""\\[nt]|\$\{?\w+\}?|\{\w*\}|%[sd]|["'`]""", " ", text)
                phrases.update(_phrases(fixed_words(spaced)))
    return phrases


def is_made_of(words: Phrase, phrases: set[Phrase]) -> bool:
    known = {at + step for at, phrase in enumerate(_phrases(words)) if phrase in phrases for step in range(3)}
    return len(known) >= max(_FEWEST_WORDS, _SHARE_IN_SCRIPT * len(words))


def _phrases(words: Phrase) -> Iterator[Phrase]:
    return zip(words, words[1:], words[2:], strict=False)


def _stop_commands(folder: Path) -> Iterator[str]:
    """Cursor also runs Claude Code's hooks, which stand in groups."""
    for name in _SETTINGS:
        events = read_settings(folder / name, commented_json).get("hooks")
        for entry in (entry for event in _STOP_EVENTS for entry in _listed(value_of(events, event))):
            for hook in (entry, *_listed(value_of(entry, "hooks"))):
                if isinstance(command := value_of(hook, "command"), str):
                    yield command


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _scripts(command: str, folder: Path) -> Iterator[str]:
    for argument in _ARGUMENT.findall(_PROJECT_VARIABLE.sub(".", re.sub("[\"']", "", command))):
        name = os.path.expandvars(argument)
        for start in (folder, folder / ".cursor"):
            with suppress(OSError, ValueError):
                if (path := start / os.path.expanduser(name)).is_file() and 0 < path.stat().st_size <= _LARGEST:
                    yield path.read_text("utf-8-sig", "replace")
