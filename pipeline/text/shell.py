"""Splits a shell script into its simple commands."""

from functools import cache, lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING

from pipeline.text.lazy import regex

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

Words = tuple[str, ...]

# A here-document's body is data, and the ledger may have cut it short.
_HEREDOC = regex(r"""(?:"?\$\(cat\s*)?<<-?\s*['"]?\w[\s\S]*""")
_PLAIN = regex(r"[\w ./=:@%+,~*-]+")
_SHELLS = frozenset({"bash", "sh", "zsh"})
_SUBCOMMAND = regex(r"[a-z][\w:-]*")
_SELECTORS = frozenset({"-C", "-F", "--filter", "--prefix", "--dir", "--cwd", "--workspace"})
_NO_SUBCOMMANDS = frozenset(
    {"cat", "cd", "cp", "echo", "find", "grep", "ls", "mkdir", "mv", "pytest", "rg", "rm", "sed", "which"}
)
_ONE_SUBCOMMAND = frozenset({"cargo", "git", "go", "just", "make", "pip", "pip3"})


@cache
def bash_parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


@lru_cache(maxsize=16384)
def simple_commands(script: str) -> tuple[Words, ...]:
    """Each command as its words, variable assignments included. A script that does not parse gives none."""
    if _PLAIN.fullmatch(script) and script.strip():
        return (tuple(script.split()),)
    root = bash_parser().parse(_HEREDOC.sub("", script).encode(errors="replace")).root_node
    if root.has_error:
        return ()
    commands: list[Words] = []
    pending: list[Node] = [root]
    while pending:
        node = pending.pop()
        if node.type != "command":
            pending += reversed(node.named_children)
            continue
        words = tuple((child.text or b"").decode().strip("\"'") for child in node.named_children)
        if len(words) == 3 and words[0].rpartition("/")[2] in _SHELLS and words[1] in ("-c", "-lc"):
            commands += simple_commands(words[2])
        elif words:
            commands.append(words)
    return tuple(commands)


def without_environment(words: Words) -> Words:
    """The command without a leading `env` and its `NAME=value` and `-u NAME` words."""
    start = 0
    while start < len(words) and (words[start] in ("env", "-u") or "=" in words[start]):
        start += 2 if words[start] == "-u" else 1
    return words[start:]


@lru_cache(maxsize=16384)
def program(words: Words) -> str:
    bare = without_environment(words)
    return bare[0].rpartition("/")[2] if bare else ""


@lru_cache(maxsize=16384)
def command_head(words: Words) -> str:
    """The program and its subcommands, such as `gh pr diff`."""
    name, rest = program(words), without_environment(words)[1:]
    if rest and rest[0] in _SELECTORS:
        rest = rest[2:]
    if rest[:1] == ("-m",) and name.startswith("py"):
        return " ".join([name, *rest[:2]])
    depth = 0 if name in _NO_SUBCOMMANDS else 1 if name in _ONE_SUBCOMMAND else 2
    return " ".join([name, *takewhile(_SUBCOMMAND.fullmatch, rest[:depth])])
