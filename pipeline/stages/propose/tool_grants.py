"""Skills, commands and agents can grant themselves tools and hooks. No proposal may change such a grant."""

import re

from pipeline.errors import ForgeError
from pipeline.instructions.loading import decode
from pipeline.store.change import FileEdit

_FRONT_MATTER = re.compile(r"\A[\s\ufeff]*---(.*?)(?:^---[ \t\r]*$|\Z)", re.DOTALL | re.MULTILINE)
_HARMLESS = re.compile(
    r"(?:name|description|paths|argument-hint|model):(?:\s|$)|(?:disable-model-invocation|alwaysApply): true\s*$"
)
_LIST_ITEM = re.compile(r"\s+- ")
_INLINE_SHELL = re.compile(r"(?<!\w)!`.*|```!.*")
_DEFINITIONS = frozenset({"skills", "commands", "agents"})


def require_same_grants(edit: FileEdit) -> None:
    shell = bool(_DEFINITIONS.intersection(edit.path.parts))
    before, after = (_grants(decode(content or b""), shell=shell) for content in (edit.before, edit.after))
    if edit.before is None:  # a new agent has every tool unless it lists some
        after = [line for line in after if not line.startswith("tools: ")]
    if before != after:
        raise ForgeError(
            f"This would change what {edit.path.name} lets an agent run. Reject it, and make such a change by hand."
        )


def _grants(text: str, *, shell: bool) -> list[str]:
    """Every line of front matter that is not known to be harmless, and every command that runs as the file loads."""
    found = _FRONT_MATTER.match(text)
    grants, harmless = [], False
    for line in found[1].splitlines() if found else []:
        if not _LIST_ITEM.match(line):
            harmless = _HARMLESS.match(line) is not None
        if line.strip() and not harmless:
            grants.append(line)
    # Front matter that never closes is none.
    closed = found is not None and found.end() > found.end(1)
    return (grants if closed else []) + (_INLINE_SHELL.findall(text) if shell else [])
