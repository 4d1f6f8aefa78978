"""The hook's first look at a call: could an enforced guard apply? Mostly none can, so this imports nothing slow."""

from __future__ import annotations

import json
import os
import re

from pipeline.hooks.bookmark import claim, make_room, session_file
from pipeline.stages.guards.hints import has_words, may_write
from pipeline.state_folder import project_key, state_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pipeline.hooks.respond import HookCall

    Hint = tuple[str, list[list[str]], list[str], str]

_MOST_SCANNED = 2 << 20


def guard(call: HookCall) -> str:
    """What to print: a refusal, a rule or a reason to go on working, and mostly nothing."""
    event = call.text("hook_event_name")
    checkout, path = _find_enforced(call.project or call.text("cwd"), call.guards or state_folder("guards"))
    if not path or (event == "Stop" and call.continued):
        return ""
    with open(path, "rb") as file:
        hints: list[Hint] = json.load(file)["hints"]
    if event == "PreToolUse":
        likely = _before_call(call, hints, checkout)
    elif event == "Stop":
        likely = _at_stop(call, hints)
    else:
        output = " ".join(call.hooks.outcome(call.fields)[1].lower().split())
        likely = [at for at, (kind, _, _, text) in enumerate(hints) if kind == "on_error" and text in output]
    if not likely:
        return ""
    from pipeline.hooks.judging import judge

    return judge(call, checkout, path, likely)


def _find_enforced(cwd: str, folder: str) -> tuple[str, str]:
    """The checkout that holds `cwd`, and the file of the guards that are enforced in its project."""
    checkout = os.path.realpath(cwd) if cwd and os.path.isdir(folder) else ""
    while checkout:
        for root in (checkout, main_checkout(checkout)):
            if root and os.path.isfile(path := os.path.join(folder, project_key(root))):
                return checkout, path
        checkout = parent if (parent := os.path.dirname(checkout)) != checkout else ""
    return "", ""


def main_checkout(worktree: str) -> str:
    """Empty if the folder is no worktree."""
    link = os.path.join(worktree, ".git")
    if not os.path.isfile(link):
        return ""
    with open(link, encoding="utf-8", errors="replace") as file:
        named = file.read(4096).removeprefix("gitdir:").strip().replace("\\", "/")
    main, found, _ = named.rpartition(".git/worktrees/")
    return os.path.realpath(os.path.join(worktree, main)) if found else ""


def _before_call(call: HookCall, hints: list[Hint], checkout: str) -> list[int]:
    command, paths, _ = call.hooks.attempt(call.fields)
    command = command.lower()
    written = "\n".join(paths).lower() or (command if may_write(command) else "")
    if written:
        written = f"{call.text('cwd').lower()}/\n{written}".replace(checkout.lower(), "")
    likely = []
    for at, (kind, commands, names, _) in enumerate(hints):
        edits = bool(written) and any(name in written for name in names)
        if edits and kind == "after":
            claim(_edit_mark(call))
        elif edits or any(has_words(command, words) for words in commands):
            likely.append(at)
    return likely


def _at_stop(call: HookCall, hints: list[Hint]) -> list[int]:
    after = [at for at, hint in enumerate(hints) if hint[0] == "after"]
    if not after:
        return []
    names = {name.encode() for at in after for name in hints[at][2]}
    seen = any(name in line for line in _new_edits(call) for name in names)
    try:
        os.unlink(session_file(_edit_mark(call)))
    except FileNotFoundError:
        return after if seen else []
    return after


def _edit_mark(call: HookCall) -> str:
    return f"{call.text('session_id')} edited"


def _new_edits(call: HookCall) -> list[bytes]:
    """The transcript's lines since the last stop that tell of an edit, for one made before its guard was enforced."""
    path, key = os.path.expanduser(call.text("transcript_path")), f"{call.text('session_id')} stopped"
    if not os.path.isfile(path):
        return []
    if claim(key):
        make_room()
    with open(path, "rb") as transcript, open(session_file(key), "r+b") as note:
        size, seen = os.fstat(transcript.fileno()).st_size, int(note.read() or 0)
        transcript.seek(max(seen if seen <= size else 0, size - _MOST_SCANNED))
        text = transcript.read(_MOST_SCANNED)
        note.seek(0)
        note.write(b"%20d" % size)
    found = (own.start() for own in re.finditer(call.hooks.edit_sign, text))
    return [text[at : text.find(b"\n", at)].lower() for at in found]
