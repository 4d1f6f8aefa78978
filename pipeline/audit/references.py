"""Dead references: a path, script or make target that a rule names and the project no longer has."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from pipeline.audit.findings import Finding, rewriting
from pipeline.audit.written import Written
from pipeline.instructions.loading import read_instructions
from pipeline.instructions.markdown import imports_in
from pipeline.instructions.tree import FileTree

_MENTION = re.compile(
    r"\[[^\[\]]*\]\((?P<link>[^()\s#]*)[^()]*\)|`(?P<code>[^`]+)`"
    r"|(?:(?<=[Rr]un )(?=make )|\b(?=(?:npm|pnpm|yarn|bun) run ))(?P<command>\w+ (?:run )?[\w:-]*\w)"
    r"|(?<![^\s(*])(?P<prose>[\w.-]+/[\w./-]*\.[a-z]{1,5})(?=[.,;:)*]*(?:\s|$))"
)
_TASK = re.compile(
    r"(make|just|(?:npm|pnpm|yarn|bun) run|(?:pnpm|yarn)(?= \w+:)) (\w[\w:-]*)(?: (?!-C|-f|-w|--(?:fil|work|pre)).*)?"
)
_SCRIPT = re.compile(
    r"(?:(?:uv run |poetry run )?(?:python3?|bash|sh|node|tsx|ruby|source|pytest) (\S+)|(\S*/\S+))(?: .*)?"
)
_PATH = re.compile(r"[\w.][\w.-]*(?:/[\w.-]+)*/?")
_EXTENSION = re.compile(
    r"\w\.(?:md|mdx|rst|txt|py|sh|bash|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|c|h|cpp|cs|php|json|ya?ml|toml|ini|cfg|sql"
    r"|s?css|html|vue|svelte|proto|graphqls?|prisma|tf|xml|example)$"
)
_PLACEHOLDER = re.compile(
    r"(?i:path/to/|(?<![a-z])(?:foo|bar|baz|xxx+|xyz|your|my|some|example(?![s/]|$)|name|filename)(?![a-z]))"
    r"|YYYY|NNN|\b[XN]\b|\.\.\.|(?:My|Your)[A-Z]|[a-z]Name\b|^(?:[\w-]+\.)+(?:com|org|net|io|dev|ai|in)/"
)
# Before a mention: it is an example, or something that is yet to be made or must not be.
_NOT_EXPECTED = re.compile(
    r"\b(?:e\.g|i\.e|examples?|for instance|such as|like|(?:single|specific|individual) (?:test|file)"
    r"|named|called|creat\w+|generat\w+|outputs?|produc\w+"
    r"|writes?|written"
    r"|sav(?:e|es|ed)|emits?|former\w*|old|removed|deleted|renamed|no|(?:not|never|don['’]t) (?:add|commit|use))\b",
    re.IGNORECASE,
)
_MAY_BE_ABSENT = re.compile(
    r"` files\b|\b(?:if (?:\S+ ){0,3}(?:exists?|present|missing)|optional|ignored|no longer"
    r"|(?:was|been) (?:removed|deleted)"
    r"|(?:is|are|be) (?:\w+ )?(?:created|generated|written)|(?:sibling|separate|other|another) repo\w*)\b",
    re.IGNORECASE,
)
_POINTS_AT = re.compile(
    r"\b(?:see|read|run|follow|consult|update|(?:described|documented|defined) in)\s$", re.IGNORECASE
)
_RECIPE = re.compile(r"^@?([^\s#:=][^#:=\n]*):(?!=)", re.MULTILINE)
_OPEN_ENDED = re.compile(r"^(?:-?include|import|mod)\b|^(?:%|\$\(\w+\)):", re.MULTILINE)


class _Dead(NamedTuple):
    name: str
    what: str
    successor: str = ""


def dead_references(tree: FileTree, written: list[Written]) -> Iterator[Finding]:
    checker = _Checker(tree)
    for sentence in written:
        # A person's global rules speak of other projects too.
        if sentence.source.audience == "global":
            continue
        for dead in dict.fromkeys(checker.dead_in(sentence)):
            detail = f"`{dead.name}` {dead.what}."
            mention = rf"(?<![\w-]){re.escape(dead.name)}(?![\w-])"
            new = re.sub(mention, dead.successor.replace("\\", r"\\"), sentence.text) if dead.successor else ""
            advice = f"Name `{dead.successor}` instead." if new else "Correct or remove it."
            fixes = rewriting(sentence, new, detail)
            yield Finding(
                "dead-reference",
                sentence.source.name,
                sentence.line_of(dead.name),
                detail,
                sentence.text,
                advice,
                fixes=fixes,
            )


class _Checker:
    def __init__(self, tree: FileTree) -> None:
        self._tree = tree

    def dead_in(self, sentence: Written) -> Iterator[_Dead]:
        text, file = sentence.text, sentence.source.file
        for name in imports_in(text):
            personal = name.startswith(("~", "/")) or self._tree.is_disposable(name)
            if name.endswith(".md") and name.isprintable() and not personal and not os.path.exists(file.imported(name)):
                yield _Dead(name, "is imported but does not exist", self._successor(sentence, name))
        if "example" in sentence.heading.lower() or _NOT_EXPECTED.search(sentence.lead) or _MAY_BE_ABSENT.search(text):
            return
        excuse = _NOT_EXPECTED.search(_MENTION.sub(lambda found: " " * len(found[0]), text))
        for found in _MENTION.finditer(text, 0, excuse.start() if excuse else len(text)):
            named = found[found.lastgroup or 0].strip()
            if task := _TASK.fullmatch(named):
                yield from self._dead_task(task[1], task[2]) if found["code"] or task[2] != "sure" else ()
                continue
            script = _SCRIPT.fullmatch(named)
            path = re.sub(r"(?::[\w:-]+|#.*)$", "", (script[1] or script[2]) if script else named)
            pointed = bool(found["link"] or (script and script[1]) or _POINTS_AT.search(text[: found.start()][-20:]))
            if self._is_gone(sentence, unquote(path), pointed=pointed):
                yield _Dead(path, "does not exist", self._successor(sentence, path))

    def _is_gone(self, sentence: Written, path: str, *, pointed: bool) -> bool:
        if not _PATH.fullmatch(path) or _PLACEHOLDER.search(path):
            return False
        folders = (sentence.source.file.path.parent, self._tree.root)
        bare = posixpath.normpath(path)
        if bare.startswith("..") and not (folders[0] / bare).resolve().is_relative_to(self._tree.root):
            return False
        if any(os.path.exists(folder / bare) for folder in folders) or self._tree.has_ending(bare):
            return False
        if self._tree.is_disposable(bare) or bare.startswith("build/"):
            return False
        if _EXTENSION.search(bare):
            # A name on its own may be a kind of file, and "Node.js/Next.js" is no path.
            return pointed or ("/" in path and not _EXTENSION.search(path.partition("/")[0]))
        # `origin/main` and `bin/app` have a slash too, and `src/lib/db` may be a module.
        if "/" not in bare or any(
            any((folder / bare).parent.glob(f"{posixpath.basename(bare)}.*")) for folder in folders
        ):
            return False
        anchored = any(os.path.isdir(folder / bare.partition("/")[0]) for folder in folders)
        return (anchored and "." not in posixpath.basename(bare)) or (path.endswith("/") and not path.startswith("."))

    def _successor(self, sentence: Written, path: str) -> str:
        """Where the file has moved to, if just one has its name."""
        moved = self._tree.named(posixpath.basename(path.rstrip("/")))
        if len(moved) != 1 or not os.path.exists(self._tree.root / moved[0]):
            return ""
        relative = f"@{path}" in sentence.text or f"]({path}" in sentence.text
        start = sentence.source.file.path.parent if relative else self._tree.root
        found = os.path.relpath(self._tree.root / moved[0], start).replace(os.sep, "/")
        return "./" * (path.startswith("./") and not found.startswith("..")) + found + "/" * path.endswith("/")

    def _dead_task(self, runner: str, name: str) -> Iterator[_Dead]:
        known, what = {
            "make": (self._make_targets, "is not a target of any Makefile"),
            "just": (self._just_recipes, "is not a recipe of any justfile"),
        }.get(runner, (self._scripts, "is not a script of any package.json"))
        if known is None or name in known or _PLACEHOLDER.search(name) or name in ("target", "script"):
            return
        # These also run the programs that packages install.
        if runner in ("bun run", "yarn run") and any(name in text for text in self._texts("package.json")):
            return
        close = get_close_matches(name, sorted(known), n=1, cutoff=0.8)
        yield _Dead(f"{runner} {name}", what, f"{runner} {close[0]}" if close else "")

    @cached_property
    def _make_targets(self) -> set[str] | None:
        if self._tree.named("CMakeLists.txt", "Makefile.am", "Makefile.in"):
            return None
        return self._recipes("Makefile", "makefile", "GNUmakefile")

    @cached_property
    def _just_recipes(self) -> set[str] | None:
        return self._recipes("justfile", "Justfile", ".justfile") or None

    def _recipes(self, *names: str) -> set[str] | None:
        """None if they cannot all be known without running something."""
        texts = self._texts(*names)
        if any(map(_OPEN_ENDED.search, texts)):
            return None
        return {name for text in texts for head in _RECIPE.findall(text) for name in head.split()}

    @cached_property
    def _scripts(self) -> set[str] | None:
        try:
            return {name for text in self._texts("package.json") for name in json.loads(text).get("scripts", ())}
        except (ValueError, AttributeError, TypeError):
            return None

    def _texts(self, *names: str) -> list[str]:
        files = (read_instructions(self._tree.root / path) for path in self._tree.named(*names))
        return [file.text.removeprefix("\ufeff") for file in files if file]
