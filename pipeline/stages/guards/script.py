"""Everything that a command line runs and writes: through pipes, subshells, substitutions and wrappers."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from pipeline.stages.guards.wrappers import (
    LOOKED_INTO,
    POWERSHELLS,
    Command,
    command_of,
    program_name,
    script_given_to,
    unwrapped,
    written_by,
)
from pipeline.text.lazy import regex
from pipeline.text.shell import Words, bash_parser

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST = 4
_PLAIN = re.compile(r"[\w ./=:@%+,~*-]+")
# Most lines are a list of simple commands. Splitting those takes a fifth of the time of walking the grammar's tree.
_MESSAGE = r""""\$\(cat <<'EOF'\n(?>(?:(?![ \t]*EOF)[^\n\r]*+\n)+)EOF\n *\)\""""
_WORD = rf"""(?>(?:[\w./=:@%+,~*^-]++|'[^'\r]*+'|"(?>(?:[^"\\$`\r]++|\\[^\r\n])*)"|{_MESSAGE})+)"""
_KEYWORDS = "if|then|elif|else|fi|for|select|while|until|do|done|case|esac|function|export|unset|declare|typeset|local"
_REDIRECTS = r"(?>(?: +[12]?>(?:&[12]|>? *[\w./~-]++))*)"
_SIMPLE = rf"(?!(?:{_KEYWORDS}|readonly)\b)((?>(?: *+(?![12]>){_WORD})+))({_REDIRECTS})"
_COMMANDS = regex(rf" *+{_SIMPLE} *(?:(?:&&|\|\|?|[;\n])[ \n]*+(?!\Z)|\n*\Z)|[\s\S]+")
"""Each simple command with its redirects. Anything else ends the list with an empty one."""
_WORDS, _TARGETS = regex(_WORD), regex(r">>? *([^ &>]+)")
_QUOTING = re.compile(r"""\$?'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)
_POWERSHELL = regex(
    r"""@'\r?\n.*?\n'@|@"\r?\n.*?\n"@|<#.*?#>|'(?:[^']|'')*'|"(?:[^"`]|`.)*"|`\r?\n|`.|\$\{[^}]*\}|[@$]?[(){}]|\\"""
    r"|(?<![&>])&(?!&)|\$[\w:]+\s*=|\*>|\b(?:if|elseif|else|foreach|for|while|do|switch|function)\b(?=\s*[({])",
    re.DOTALL | re.IGNORECASE,
)


class Step(Struct, frozen=True, gc=False):
    """One simple command."""

    commands: tuple[Command, ...]
    """As written, then what each wrapper runs."""
    folder: str = ""
    """Where `cd` has led, from the call's own folder."""
    writes: Words = ()
    """The files that it surely writes, from `folder`."""


class Script(Struct, frozen=True, gc=False):
    steps: tuple[Step, ...]
    whole: bool = True
    """False if it could not be parsed, or its end is missing."""


@lru_cache(maxsize=16384)
def parse_script(text: str, powershell: bool = False, cut: bool = False, depth: int = 0) -> Script:
    """With `cut`, the text is only the start of a command, and what it surely runs is returned."""
    if powershell:
        text = _POWERSHELL.sub(_in_bash, text)
    if cut:
        text = re.split(r"""['"]|<<|\$\(|\S*\Z""", text, maxsplit=1)[0].rstrip("&|;(<> \n")
    if depth > _DEEPEST:
        return Script((), False)
    if _PLAIN.fullmatch(text):
        return Script(tuple(_steps(tuple(text.split()), "", (), "", depth)), not cut)
    walk = _Walk(depth)
    if (commands := _COMMANDS.findall(text)) and commands[-1][0]:
        walk.take_list(commands)
        return Script(tuple(walk.steps), not cut)
    root = bash_parser().parse(text.replace("\r\n", "\n").encode(errors="replace")).root_node
    if root.has_error:
        return Script((), False)
    try:
        walk.visit(root)
    except RecursionError:
        return Script((), False)
    return Script(tuple(walk.steps), not cut)


def _in_bash(found: re.Match[str]) -> str:
    """A piece of PowerShell, as bash that runs the same programs. Blocks and groups just part the commands."""
    text = found[0]
    if text[:2] in ("@'", '@"'):
        return "''"
    if text[0] in "'\"":
        return "'" + text[1:-1].replace("'", "").replace("\\", "/") + "'"
    if text[0] == "`":
        return " " if text[1].isspace() else f"\\{text[1]}"
    if text[-1] in "(){}" and not text.startswith("${"):
        return "\n:\n:" if text[-1] in ")}" else " :\n"
    return {"\\": "/", "*>": ">"}.get(text, "$x" if text.startswith("${") else " ")


class _Walk:
    def __init__(self, depth: int) -> None:
        self.steps: list[Step] = []
        self._depth, self._folder = depth, ""

    def take_list(self, commands: list[tuple[str, str]]) -> None:
        for command, redirects in commands:
            if "'" in command or '"' in command:
                given = _WORDS.findall(command)
                for _ in range(sum('"$(cat' in word and word[0] != "'" for word in given) if "$(" in command else 0):
                    self._add(["cat"], [], "")
                words = list(map(_unquoted, given))
            else:
                words = command.split()
            self._add(words, _TARGETS.findall(redirects) if redirects else [], "")

    def visit(self, node: "Node", redirects: "tuple[Node, ...]" = ()) -> None:
        """The grammar hangs a redirect on a whole list or pipeline, though it belongs to the last command."""
        kind, children = node.type, node.named_children
        if kind == "command":
            self._command(children, redirects)
        elif kind == "redirected_statement":
            own = tuple(child for child in children if child.type.endswith("_redirect"))
            if children[0] not in own:
                self.visit(children[0], own + redirects)
            for redirect in own:  # what follows a here-document's opening is parsed as part of it
                self.visit(redirect)
        else:
            before = self._folder
            for child in children:
                self.visit(child, redirects if child == children[-1] else ())
            if kind in ("subshell", "command_substitution"):
                self._folder = before

    def _command(self, children: "list[Node]", redirects: "tuple[Node, ...]") -> None:
        words, writes, given = [], [], ""
        for child in children:
            text = _text(child)
            if "(" in text or "`" in text:
                self.visit(child)
            if child.type.endswith("_redirect"):
                redirects += (child,)
            else:
                words.append(_unquoted(text))
        for redirect in redirects:
            for part in (redirect, *redirect.named_children):
                if part.type in ("heredoc_body", "herestring_redirect"):
                    given = _text(part) if part.type == "heredoc_body" else _unquoted(_text(part)[3:])
                elif part.type == "file_redirect":
                    # The grammar also takes the arguments that follow a redirect for its targets.
                    targets = [_unquoted(_text(own)) for own in part.children_by_field_name("destination")]
                    words += targets[1:]
                    writes += targets[:1] if re.match(r"[\d&]?>(?!&)", _text(part)) else []
        self._add(words, writes, given)

    def _add(self, words: list[str], writes: list[str], given: str) -> None:
        if words[:1] and words[0].lower() in ("cd", "pushd", "set-location"):
            target = next((word for word in words[1:] if not word.startswith("-")), "$OLDPWD")
            self._folder = _joined(self._folder, target)
        else:
            self.steps += _steps(tuple(words), self._folder, tuple(writes), given, self._depth)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    if word[0] in "'\"" and word.find(word[0], 1) == len(word) - 1 and "\\" not in word:
        return word[1:-1]
    return _QUOTING.sub(lambda found: found[1] or re.sub(r'\\(["\\$`])', r"\1", found[2] or "") or found[3] or "", word)


def _joined(folder: str, target: str) -> str:
    return target if re.match(r"[~$]|\w:", target) else posixpath.join(folder, target)


def _steps(words: Words, folder: str, writes: Words, given: str, depth: int) -> Iterator[Step]:
    if words and "=" not in words[0] and program_name(words[0]) not in LOOKED_INTO and words[1:2] != ("-C",):
        yield Step((command_of(words),), folder, writes)
        return
    commands = tuple(unwrapped(words))
    if not commands:
        return
    last = commands[-1]
    if last.program == "git" and last.words[1:2] == ("-C",) and last.words[2:]:
        folder = _joined(folder, last.words[2])
    yield Step(commands, folder, writes + written_by(last, given))
    if inner := script_given_to(last, given):
        for step in parse_script(inner, last.program in POWERSHELLS, False, depth + 1).steps:
            yield Step(step.commands, _joined(folder, step.folder), step.writes)
