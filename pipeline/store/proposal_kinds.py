"""The kinds of proposal. Each plans and describes itself; to add one, write its class and name it in `AnyKind`."""

from typing import ClassVar, Literal, Protocol

from msgspec import Struct

from pipeline.text.invisible import without_invisible


class Files(Protocol):
    """The edits that a kind can plan. They happen in memory, and raise ForgeError if they no longer fit."""

    def literal(self, text: str, old: str = "") -> str: ...
    def insert(self, target: str, rule: str, heading: str = "", after: str = "") -> None: ...
    def replace(self, target: str, old: str, line: int, rule: str) -> None: ...
    def write(self, target: str, old: str, text: str) -> None: ...
    def deny(self, target: str, command: str) -> None: ...
    def turn_off(self, target: str, setting: str) -> None: ...


class Kind(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="action"):
    does: ClassVar[str]
    """What it does, up to the target's name."""
    noun: ClassVar[str] = "a rule"
    tone: ClassVar[Literal["good", "warn", "bad"]] = "warn"
    text_label: ClassVar[str] = "Rule"
    writes_text: ClassVar[bool] = True
    verbatim: ClassVar[bool] = False
    """Its text is lines to be written as they are, and is no single rule."""
    enforced: ClassVar[bool] = False
    """The client acts on it and the model never reads it, so it costs no tokens."""
    free_target: ClassVar[bool] = False
    """The person may choose another file."""
    endorses_lesson: ClassVar[bool] = False
    """Applying it accepts its lesson."""
    follows_lesson: ClassVar[bool] = False
    """It is on offer only while its lesson is wanted and no file says it."""

    def plan(self, files: Files, target: str, text: str) -> str:
        """Make the edit, and return the text as it is written."""
        raise NotImplementedError

    def gist(self, text: str, reason: str) -> str:
        """What stands for it in a list."""
        return self.wording(text)

    def own_lines(self) -> str:
        """The person's Markdown, to be written in place of the line that `plan` inserts."""
        return ""

    def wording(self, text: str) -> str:
        """The text that it is about."""
        return text


class Addition(Kind, frozen=True, kw_only=True, tag="add"):
    heading: str = ""
    """The section for the rule, which is made if the file has none that is open. Empty for the best fit."""
    after: str = ""
    """The list item or paragraph for it to follow. While the file has it, it comes before `heading`."""
    lines: str = ""
    """The person's own Markdown, which is written as it is in place of the rule's line."""

    does = "Adds a rule to"
    tone = "good"
    free_target = endorses_lesson = follows_lesson = True

    def plan(self, files: Files, target: str, text: str) -> str:
        rule = files.literal(text)
        files.insert(target, rule, self.heading, self.after)
        return rule

    def own_lines(self) -> str:
        return self.lines

    def gist(self, text: str, reason: str) -> str:
        return self.lines.lstrip("-*+ ") or text


class _OfWrittenRule(Kind, frozen=True, kw_only=True):
    old: str
    """The rule as the file has it."""
    line: int = 0
    """Where it stood, which decides between identical lines."""

    def wording(self, text: str) -> str:
        return text or self.old


class Rewrite(_OfWrittenRule, frozen=True, kw_only=True, tag="rewrite"):
    does = "Rewrites a rule in"
    endorses_lesson = True

    def plan(self, files: Files, target: str, text: str) -> str:
        rule = files.literal(text, self.old)
        files.replace(target, self.old, self.line, rule)
        return rule


class Sharpening(Rewrite, frozen=True, kw_only=True, tag="sharpen"):
    """A lesson that takes the place of a written rule, where another would be added."""

    follows_lesson = True


class Move(_OfWrittenRule, frozen=True, kw_only=True, tag="move"):
    source: str
    """The file that has the rule now."""

    does = "Moves a rule to"
    free_target = True

    def plan(self, files: Files, target: str, text: str) -> str:
        rule = files.literal(text, self.old) or without_invisible(self.old)
        files.replace(self.source, self.old, self.line, "")
        files.insert(target, rule)
        return rule


class Removal(_OfWrittenRule, frozen=True, kw_only=True, tag="remove"):
    does = "Removes a rule from"
    tone = "bad"
    writes_text = False

    def plan(self, files: Files, target: str, text: str) -> str:
        files.replace(target, self.old, self.line, "")
        return ""


class Verbatim(Kind, frozen=True, kw_only=True, tag="write"):
    old: str = ""
    """The lines that the text replaces. Without any, it goes at the end."""

    does = "Writes"
    noun = "text"
    text_label = "Text"
    verbatim = True

    def plan(self, files: Files, target: str, text: str) -> str:
        text = without_invisible(text)
        files.write(target, self.old, text)
        return text

    def gist(self, text: str, reason: str) -> str:
        return reason or text


class SectionMove(Verbatim, frozen=True, kw_only=True, tag="move-section"):
    source: str
    """The file that has the lines `old` now."""

    does = "Moves a section to"

    def plan(self, files: Files, target: str, text: str) -> str:
        text = without_invisible(text)
        files.write(self.source, self.old, "")
        files.write(target, "", text)
        return text


class Denial(Kind, frozen=True, kw_only=True, tag="deny"):
    """Bans a command in an agent's settings."""

    does = "Bans a command in"
    noun = "a command"
    tone = "bad"
    text_label = "Ban commands that start with"
    enforced = True

    def plan(self, files: Files, target: str, text: str) -> str:
        command = without_invisible(text)
        files.deny(target, command)
        return command

    def gist(self, text: str, reason: str) -> str:
        return f"`{text}`"


class Setting(Kind, frozen=True, kw_only=True, tag="set"):
    """Turns off something that an agent does by itself. Its text names one of the few settings that we know."""

    does = "Changes a setting in"
    noun = "a setting"
    text_label = "Turn off"
    verbatim = enforced = True

    def plan(self, files: Files, target: str, text: str) -> str:
        files.turn_off(target, text.strip())
        return text.strip()

    def gist(self, text: str, reason: str) -> str:
        return f"Turn off `{text}`"


AnyKind = Addition | Rewrite | Sharpening | Move | Removal | Verbatim | SectionMove | Denial | Setting
