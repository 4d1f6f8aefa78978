"""The projects that this person has run in. The list holds their names and paths, and no lessons."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from pipeline.project import Project
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import identity, write_whole
from pipeline.store.identity import projects_folder
from pipeline.text.redact import redact

_CARD = "project.json"


class KnownProject(msgspec.Struct, frozen=True):
    id: str
    name: str
    root: str
    remote: str


def identify(project: Project) -> KnownProject:
    """Clones of one remote share an id; without a remote, the id follows from the folder."""
    remote = redact(project.remote())
    root = bytes(project.main).decode(errors="replace")
    name = (remote or root).replace("\\", "/").rpartition("/")[2]
    return KnownProject(sha256((remote or root).encode()).hexdigest()[:12], name, root, remote)


def register(base: KnowledgeBase) -> None:
    """Add the project to the list, if it has a knowledge base. Cheap enough for every run."""
    if base.journal.backup.exists():
        card = msgspec.json.encode(identify(base.project)) + b"\n"
        if not (path := base.private / _CARD).exists() or path.read_bytes() != card:
            with base.locked():
                write_whole(path, card)


def registered() -> dict[Path, KnownProject]:
    """Each checkout, by its private folder. A damaged card is written again by that project's next run."""
    found = {}
    for path in sorted(projects_folder().glob(f"*/{_CARD}")):
        with suppress(ValueError):
            found[path.parent] = msgspec.json.decode(path.read_bytes(), type=KnownProject)
    return found


def others_stamp(base: KnowledgeBase) -> str:
    """Changes with the journal of any other project. Empty if there is none."""
    others = [card.parent for card in sorted(projects_folder().glob(f"*/{_CARD}")) if card.parent != base.private]
    stamps = [(folder.name, identity(folder / "journal.jsonl")) for folder in others]
    return sha256(ascii(stamps).encode()).hexdigest()[:16] if stamps else ""


def unregister(project_id: str) -> list[KnownProject]:
    """Stop counting a project until its next run. Its knowledge base and backup stay."""
    dropped = {folder: card for folder, card in registered().items() if card.id == project_id}
    for folder in dropped:
        (folder / _CARD).unlink()
    return list(dropped.values())
