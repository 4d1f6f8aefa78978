"""Dead references: a path, script or make target that a rule names and the project no longer has."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.git import ignored_paths
from pipeline.instructions.sentences import RuleSentence
from pipeline.instructions.tree import FileTree, is_built
from pipeline.stages.audit.excluded import Excluded
from pipeline.stages.audit.findings import Finding, rewriting
from pipeline.stages.audit.git_history import GitHistory
from pipeline.stages.audit.mentions import Reference, count_named, mentions
from pipeline.stages.audit.tasks import DefinedTasks

_EXTENSION = re.compile(
    r"\w\.(?:md|mdx|rst|txt|py|sh|bash|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|c|h|cpp|cs|php|json|ya?ml|toml|ini|cfg|sql"
    r"|s?css|html|vue|svelte|proto|graphqls?|prisma|tf|xml|example)$"
)
_PERSONAL = re.compile(r"[./_-]local\.\w+$|\.local$|(?:^|/)\.env|secrets?\.|credentials\.")
_COMMON_NAME = re.compile("index|main|mod|lib|readme|__init__|config|types|utils|page|skill")
# A file may be made from one of these, or imported under the ending that it is compiled to.
_SOURCE_ENDINGS = (".example", ".sample", ".template", ".tmpl", ".dist", ".in", ".j2")
_COMPILED_FROM = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",), ".css": (".scss",)}


class _DeadReference(NamedTuple):
    mention: Reference
    what: str
    existed: bool
    successor: str


def dead_references(tree: FileTree, written: list[RuleSentence], excluded: Excluded) -> Iterator[Finding]:
    checker = _Checker(tree)
    # A person's global rules speak of other projects too.
    own = (sentence for sentence in written if sentence.source.audience != "global")
    named = [(sentence, mention) for sentence in own for mention in dict.fromkeys(mentions(sentence))]
    missing = {(s, mention): checker.missing_places(s, mention) for s, mention in named if not mention.runner}
    asked = {path + end for places in missing.values() for path in places for end in ("", "/")}
    ignored = {path.rstrip("/") for path in ignored_paths(tree.root, asked, even_without_repository=True)}
    found: defaultdict[RuleSentence, list[_DeadReference]] = defaultdict(list)
    for sentence, mention in named:
        if mention.runner:
            found[sentence] += checker.dead_task(mention)
        elif (places := missing[sentence, mention]) and not any(p in ignored or p in excluded for p in places):
            found[sentence] += checker.dead_path(sentence, mention, places)
    return (_finding(sentence, dead) for sentence, dead in found.items() if dead)


def _finding(sentence: RuleSentence, dead: list[_DeadReference]) -> Finding:
    """The sentence goes only if git shows that all it names existed, and nothing has taken their place."""
    detail = " ".join(dict.fromkeys(f"`{own.mention}` {own.what}." for own in dead))
    new = sentence.text
    moved = {str(own.mention): own.successor for own in dead if own.successor}
    for name, successor in moved.items():
        new = re.sub(rf"(?<![\w/.-]){re.escape(name)}(?![\w/-]|\.\w)", successor.replace("\\", r"\\"), new)
        shown, label = (re.sub(r"^(?:\.\.?/)+", "", path) for path in (name, successor))
        new = new.replace(f"[{shown}]({successor}", f"[{label}]({successor}")  # a link's text often repeats its path
    if new != sentence.text:
        advice = f"Name {' and '.join(f'`{name}`' for name in moved.values())} instead."
        fixes = rewriting(sentence, new, detail)
    else:
        advice = "Correct or remove it."
        can_go = all(own.existed and not own.successor for own in dead) and len(dead) >= count_named(sentence.text)
        fixes = rewriting(sentence, "", detail) if can_go and not sentence.is_needed_by_what_follows else ()
    line = sentence.line_of(str(dead[0].mention))
    return Finding("dead-reference", sentence.source.name, line, detail, sentence.text, advice, fixes=fixes)


class _Checker:
    def __init__(self, tree: FileTree) -> None:
        self._tree, self._root = tree, tree.root
        self._history = GitHistory(tree.root)
        self._tasks: dict[str, DefinedTasks] = {}

    def dead_task(self, mention: Reference) -> Iterator[_DeadReference]:
        if mention.runner not in self._tasks:
            self._tasks[mention.runner] = DefinedTasks(mention.runner, self._tree, self._history)
        tasks = self._tasks[mention.runner]
        if tasks.is_gone(mention.name):
            respelled = tasks.respelled(mention.name)
            successor = f"{mention.runner} {respelled}" if respelled else ""
            yield _DeadReference(mention, tasks.lacking, tasks.existed(mention.name), successor)

    def missing_places(self, sentence: RuleSentence, mention: Reference) -> list[str]:
        """Where the path would be, from the root. None at all if it is there, or need not be."""
        bare = posixpath.normpath(mention.name)
        if not (mention.imported or "/" in mention.name or _EXTENSION.search(bare)):
            return []
        folder = self._folder(sentence)
        starts = [folder] if mention.imported or bare.startswith("..") else [folder, ""]
        places = list(dict.fromkeys(posixpath.normpath(posixpath.join(start, bare)) for start in starts))
        if any(place.startswith("..") or is_built(place) for place in places) or _PERSONAL.search(bare):
            return []
        if any(os.path.exists(self._root / place) or self._is_in_submodule_or_link(place) for place in places):
            return []
        if mention.imported:
            return places
        stem, ending = posixpath.splitext(bare)
        sources = [bare + own for own in _SOURCE_ENDINGS] + [stem + own for own in _COMPILED_FROM.get(ending, ())]
        sources += [stem + own + ending for own in _SOURCE_ENDINGS]
        # `src/lib/db` may be a module.
        modules = (any((self._root / p).parent.glob(f"{posixpath.basename(p)}.*")) for p in places if not ending)
        return [] if any(map(self._tree.has_ending, [bare, *sources])) or any(modules) else places

    def dead_path(self, sentence: RuleSentence, mention: Reference, places: list[str]) -> Iterator[_DeadReference]:
        if any(map(self._history.left_out_of_checkout, places)):
            return
        former = next(filter(self._history.had, places), "")
        recased = [own for place in places for own in self._tree.ending_in_any_case(place) if len(own) == len(place)]
        if len(recased) == 1 and ("/" in mention.name or mention.pointed):
            yield _DeadReference(
                mention, "differs from the real name in letter case", False, _respell(mention.name, recased[0])
            )
        # A name on its own may be a kind of file.
        elif (former and "/" in mention.name) or self._is_surely_a_path(mention, places):
            what = "no longer exists" if former else "does not exist"
            what = f"is imported but {what}" if mention.imported else what
            yield _DeadReference(mention, what, bool(former), self._successor(sentence, mention, former))

    def _folder(self, sentence: RuleSentence) -> str:
        return os.path.relpath(sentence.source.file.path.parent, self._root).replace(os.sep, "/")

    def _is_in_submodule_or_link(self, place: str) -> bool:
        """An empty folder counts as a submodule that has not been fetched."""
        path = self._root / place
        above = next(folder for folder in path.parents if os.path.lexists(folder))
        if above == self._root:
            return False
        between = above.relative_to(self._root)
        folders = [self._root / folder for folder in (between, *between.parents[:-1])]
        nested = any(os.path.islink(folder) or os.path.lexists(folder / ".git") for folder in folders)
        return nested or not any(above.glob("*"))

    def _is_surely_a_path(self, mention: Reference, places: list[str]) -> bool:
        """History does not show it, so it may be a branch, a route, or a file that some program makes."""
        bare = posixpath.normpath(mention.name)
        top = bare.partition("/")[0]
        if mention.imported:
            return True
        if not (_EXTENSION.search(bare) or mention.name.endswith("/")):
            return False
        anchored = "/" in bare and any(os.path.isdir(self._root / p.removesuffix(bare) / top) for p in places)
        if mention.pointed:
            return anchored or top == ".." or not top.startswith(".")
        return anchored and not top.startswith(".") and not self._history.is_complete

    def _successor(self, sentence: RuleSentence, mention: Reference, former: str) -> str:
        """Where git saw it move to, or else the one thing that has its name."""
        path = mention.name
        moved = [renamed] if (renamed := self._history.renamed_to(former)) else []
        moved = moved or [
            own for own in self._tree.named(posixpath.basename(path.rstrip("/"))) if _has_distinct_name(own)
        ]
        if len(moved) != 1 or not os.path.exists(self._root / moved[0]) or self._tree.is_foreign(moved[0]):
            return ""
        relative = mention.imported or f"]({path}" in sentence.text
        found = posixpath.relpath(moved[0], self._folder(sentence)) if relative else moved[0]
        if path.startswith("./") and not found.startswith(".."):
            found = f"./{found}"
        return f"{found}/" if path.endswith("/") else found


def _has_distinct_name(path: str) -> bool:
    """Unlike `index.ts`, which a file in any folder may be called."""
    return not _COMMON_NAME.fullmatch(posixpath.basename(path).partition(".")[0].lower())


def _respell(written: str, real: str) -> str:
    """The path as it is written, in the letter case of the real one."""
    spelling = {part.lower(): part for part in real.split("/")}
    return "/".join(spelling.get(part.lower(), part) for part in written.split("/"))
