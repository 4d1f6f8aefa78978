"""Which files of the knowledge base git tracks."""

from pathlib import Path

from pipeline.store.cache import Cache
from pipeline.store.files import identity

_JOURNAL = "trace/journal.jsonl"


def shared_files(forge: Path, cache: Cache) -> frozenset[str]:
    """The tracked files, unless the journal is one: then everyone has the same ids, and nothing needs merging."""
    git_entry = next((parent / ".git" for parent in (forge, *forge.parents) if (parent / ".git").exists()), None)
    if git_entry is None or not forge.is_dir():
        return frozenset()
    git_dir = git_entry
    if git_entry.is_file():
        git_dir = git_entry.parent / git_entry.read_text("utf-8", "replace").removeprefix("gitdir:").strip("\0\r\n ")
    index = identity(git_dir / "index")
    if index is None:
        return frozenset()
    known = cache.load("tracked", tuple[tuple[int, int], frozenset[str]])
    if known is None or known[0] != index:
        from pipeline.git import git

        known = index, frozenset(filter(None, (git(forge, "ls-files", "-z") or "").split("\0")))
        if (forge / _JOURNAL).exists():
            cache.save("tracked", (index, [name for name in known[1] if name.isprintable()]))
    return frozenset() if _JOURNAL in known[1] else known[1]
