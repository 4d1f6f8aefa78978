"""Which files of the knowledge base git tracks."""

from pathlib import Path

from pipeline.project import enclosing_checkout, git_folder
from pipeline.store.cache import Cache
from pipeline.store.files import identity

_JOURNAL = "trace/journal.jsonl"


def shared_files(forge: Path, cache: Cache) -> frozenset[str]:
    """The tracked files, unless the journal is one: then everyone has the same ids, and nothing needs merging."""
    checkout = enclosing_checkout(forge)
    index = identity(git_folder(checkout) / "index") if checkout and forge.is_dir() else None
    if index is None:
        return frozenset()
    known = cache.load("tracked", tuple[tuple[int, int], frozenset[str]])
    if known is None or known[0] != index:
        from pipeline.git import git

        known = index, frozenset(filter(None, (git(forge, "ls-files", "-z") or "").split("\0")))
        if (forge / _JOURNAL).exists():
            cache.save("tracked", (index, [name for name in known[1] if name.isprintable()]))
    return frozenset() if _JOURNAL in known[1] else known[1]
