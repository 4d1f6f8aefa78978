"""Picks the few lines of a command's output that say what went wrong."""

import re
from itertools import islice

from pipeline.store.events import HOOK_REFUSAL
from pipeline.text.redact import clip
from pipeline.text.scan import Literals

_LIMIT = 360
_HEAD, _TAIL = 700, 900
_HOOK_LINES = 5
# Signs that the invocation itself was wrong. They count even after exit status 0, which a pipe often forces.
_INVOCATION_SIGNS = (
    "not found",
    "no such",
    "unknown ",
    "unrecognized",
    "illegal option",
    "invalid option",
    "unexpected argument",
    "not permitted",
    "permission denied",
    "could not ",
    "missing script",
    "no matches found",
    "no tests found",
    "no module named",
    "no rule to make",
    "fatal:",
    "eperm",
    "not recognized",
    "not defined: -",
    "no library targets",
    "read-only ",
    "unsupported engine",
    "externally-managed",
    "paths are ignored by",
    "no projects matched",
    "no test files found",
    "no test target",
    "no bin target",
    "error no task",
    "did not match any",
    "build constraints exclude",
    "none of the selected packages",
    "configured to use",
    "requires go >",
    "graphql: ",
    "(http 4",
    "must be set",
    "script failed",
    "protected branch",
    "docker daemon",
    "introuvable",
    "未找到命令",
    "找不到命令",
    "見つかりません",
)
_FAILURE_SIGNS = (
    "error",
    "fail",
    "denied",
    "abort",
    "cannot",
    "can't",
    "not a ",
    "not in ",
    "not allowed",
    "blocked",
    "panic",
)
_HINTS = ("please run", "try running", "run `", "run '", 'run "', "run: ", "did you mean", "did you forget")
_has_hint = Literals(_HINTS).occur_in
_has_sign = Literals(_INVOCATION_SIGNS).occur_in
_has_failure = Literals(_FAILURE_SIGNS).occur_in
_FAILED_CHECK = re.compile(  # the look-ahead spares most places the alternatives
    r"(?=[F1-9eCc\]])"
    r"(?:\bFAIL(?:ED)?\b|\b[1-9]\d* (?:fail|error)|\berror(?:\[|:| TS)|\] Error \d|[Cc]ommand failed)"
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Claude Code's two wordings, the first with the hook's command line, and Codex's.
_HOOK_REFUSAL = re.compile(
    r"(?:<tool_use_error>|Script error:|Error:|\s)*"
    r"(?:PreToolUse:\w+ hook (?:blocking )?error:(?: \[.{0,500}?\]:)?|Hook PreToolUse:\w+ denied this tool"
    r"|(?:Command|Tool call) blocked by PreToolUse hook:)"
)


def hook_reason(output: str) -> str | None:
    """Why a hook refused the call, which may be "". None if no hook did."""
    found = _HOOK_REFUSAL.match(output)
    return output[found.end() :].removesuffix("</tool_use_error>").strip() if found else None


def error_lines(output: str, *, failed: bool) -> str:
    if failed and (reason := hook_reason(output)) is not None:
        return clip(f"{HOOK_REFUSAL} {reason}".strip(), _LIMIT)
    window = output if len(output) <= _HEAD + _TAIL else _ends(output)
    signs = _has_sign(window)
    if not signs and not failed:
        return ""
    if "PRIVATE KEY" in window:  # picking lines would part the key's body from the header that identifies it
        window = clip(window, len(window))
    lines = [line for raw in _COLOUR.sub("", window).splitlines() if (line := raw.strip())]
    chosen = list(islice(filter(_has_sign, lines), 3)) if signs else []
    if chosen and "are ignored by" in chosen[-1]:  # git names the path on the next line
        chosen += lines[lines.index(chosen[-1]) + 1 :][:1]
    if failed:
        chosen += list(islice((line for line in lines if _has_failure(line) and line not in chosen), 3))
        if chosen and all("script failed" in line for line in chosen):  # a git hook, whose own words give the cause
            chosen = [line for line in lines[:_HOOK_LINES] if line not in chosen] + chosen[:1]
        chosen = chosen or lines[-2:]
        if _has_hint(window):  # what the tool says to do about it; third, so that the limit does not cut it off
            chosen[2:2] = islice((line for line in lines if _has_hint(line) and line not in chosen), 1)
    return clip("\n".join(chosen), _LIMIT)


def _ends(output: str) -> str:
    """The first and last lines. Words cut in two are left out: half a secret cannot be recognised."""
    head, tail = output[:_HEAD], output[-_TAIL:]
    return head[: max(head.rfind("\n"), head.rfind(" "), 0)] + "\n" + tail.partition("\n")[2]


def may_hide_failure(command: str) -> bool:
    return "|" in command or ";" in command or "\n" in command


def ends_in_failure(output: str) -> bool:
    end = output[-400:]
    return ("rror" in end or "fail" in end or "FAIL" in end) and bool(_FAILED_CHECK.search(end))
