"""What a guard checks. It is data: it runs nothing and holds no regular expression."""

import re
import zlib
from typing import Literal, NamedTuple

from msgspec import Struct, json

Kind = Literal["never", "before", "after", "on_error"]

_NOTICE = re.compile(r"Insight Forge \((G[0-9A-F]{6}(?:, G[0-9A-F]{6})*)\):")


class Act(Struct, frozen=True, omit_defaults=True):
    """Any one of these commands, or an edit to a path that matches any one of these globs."""

    command: tuple[str, ...] = ()
    edit: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    """Only in `needs`: the names of skills, subagents or slash commands."""

    def __bool__(self) -> bool:
        return bool(self.command or self.edit or self.use)


class Check(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    on: Act = Act()
    """What is banned, or what calls for `needs`. For `before`, `on.edit` limits the edits that count."""
    needs: Act = Act()
    instead: Act = Act()
    text: str = ""
    """For `on_error`."""
    bare: bool = False
    """For `never`: only a call that looks the program up on the usual PATH is banned."""

    @property
    def id(self) -> str:
        """It follows from what is checked, so it is the same on every machine and outlasts a rewording."""
        return f"G{zlib.crc32(json.encode(self)) >> 8:06X}"

    @property
    def commands(self) -> tuple[str, ...]:
        return self.on.command + self.needs.command + self.instead.command

    @property
    def globs(self) -> tuple[str, ...]:
        return self.on.edit + self.needs.edit + self.instead.edit


class Guarded(NamedTuple):
    """A rule with its check: all that the evaluator needs of a guard."""

    id: str
    rule: str
    check: Check


def notice_heading(guard_ids: list[str]) -> str:
    """Opens all that our hook says for a guard. By it, the readers count those words and the miner skips them."""
    return f"Insight Forge ({', '.join(guard_ids)}):"


def guards_named_in(text: str) -> str:
    return found[1] if (found := _NOTICE.search(text, 0, 600)) else ""
