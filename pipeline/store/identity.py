"""Which private folder is this project's, and where the project has been.

A private folder is named after the path of its knowledge base, and its card (`identity.json`) says whose it is. When
the project has moved, the folder is renamed. When another repository has taken the path, the folder is moved aside.
"""

import os
import shutil
import time
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from pipeline.errors import BrokenFile
from pipeline.places import data_home
from pipeline.project import FORGE_FOLDER, Project
from pipeline.sampling import sample
from pipeline.state_folder import project_key, state_folder
from pipeline.store.events import Progress
from pipeline.store.files import lock_on, write_whole
from pipeline.store.log import Log, Position
from pipeline.store.repository import Repository, creation_time, folder_fingerprint

_CARD_FILE = "identity.json"
_LOGS = {"journal.jsonl": "trace/journal.jsonl", "ledger.jsonl": "evidence/ledger.jsonl"}


class Card(Struct, frozen=True, kw_only=True):
    root: str = ""
    forge: str = ""
    remote: str = ""
    token: str = ""
    place: str = ""
    """The knowledge base's path within the repository, which may have several."""
    mark: str = ""
    """The fingerprint of the project's folder. Empty if the private folder is older than cards."""
    key: str = ""
    """The name under which the hook looks for the enforced guards."""
    former: dict[str, int] = {}
    """Folders that the project has left, and the last moment at which it may still have been there."""
    copied_from: tuple[str, ...] = ()
    since: int = 0
    """Until this moment, another repository had the folder."""
    foreign: frozenset[str] = frozenset()
    """The transcripts that the earlier repository read."""


class Identity:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder = projects_folder() / sha256(bytes(project.forge)).hexdigest()[:16]
        self._card = Card()
        self.settle(create=False)

    @property
    def former_folders(self) -> list[Path]:
        return list(map(Path, self._card.former))

    def claims(self, transcript: str, cwd: str, written: int = 0) -> bool | None:
        """True if it is from a former folder, False if from an earlier repository at this path, else None.

        `written` is the time of a session that shares its file with others.
        """
        card = self._card
        if not (card.former or card.since):
            return None
        if transcript in card.foreign:
            return False
        try:
            changed, folder = written or os.stat(transcript).st_ctime_ns, Path(os.path.realpath(cwd))
        except (OSError, ValueError):
            return None
        if any(folder.is_relative_to(root) and changed <= until for root, until in card.former.items()):
            return self._project.owns(str(self.present_path(folder))) or None  # a nested repository moved along
        return False if folder.is_relative_to(card.root) and changed < card.since else None

    def present_path(self, path: Path) -> Path:
        """Where a file that the journal names is now."""
        roots = [self._card.root, *self._card.former, *self._card.copied_from]
        root = max(filter(path.is_relative_to, roots), key=len, default=None)
        return self._project.main / path.relative_to(root) if root else path

    def settle(self, *, create: bool) -> None:
        """Make `folder` this project's. Without `create`, a project that has none leaves no trace."""
        card = _read_card(self.folder)
        search = _FolderSearch(self._project, self.folder)
        if card and search.is_current(card):
            self._card = card
        elif create or projects_folder().is_dir():
            data_home().mkdir(mode=0o700, parents=True, exist_ok=True)
            with lock_on(data_home() / "projects.lock"):
                self._card = _FolderSearch(self._project, self.folder).settle(create=create)


def orphaned_folders() -> list[Path]:
    """Private folders whose knowledge base is not where it was last seen."""
    return [folder for folder, card in _cards().items() if not _same_journal(folder, Path(card.forge))]


def known_bases() -> list[tuple[Path, Path]]:
    """The project and the knowledge base of each private folder, where they were last seen."""
    return [(Path(card.root), Path(card.forge)) for card in _cards().values() if card.root and card.forge]


class _FolderSearch:
    def __init__(self, project: Project, folder: Path) -> None:
        self.project = project
        self.folder = folder
        self.repository = Repository.around(project.main)
        self.here = Card(
            root=str(project.main),
            forge=str(project.forge),
            remote=project.remote(),
            token=self.repository.token(),
            place=self.repository.relative(project.forge),
            key=project_key(str(project.main)),
        )

    @cached_property
    def cards(self) -> dict[Path, Card]:
        return _cards()

    def is_current(self, card: Card) -> bool:
        here = self.here
        if (card.root, card.remote, card.token, card.key) != (here.root, here.remote, here.token, here.key):
            return False
        if not card.mark:
            return False
        return bool(card.token) or (self.repository.git_dir is None and _same_journal(self.folder, self.project.forge))

    def settle(self, *, create: bool) -> Card:
        own = self._own_folders()
        if self.folder in self.cards and self.folder not in own:
            aside = self.folder.rename(self.folder.with_name(f"{self.folder.name}-{os.urandom(4).hex()}"))
            self.cards[aside] = self.cards.pop(self.folder)
        original = None if own else self._original()
        card = self._merged_card(own, original)
        if not (own or original or create):
            return card
        if own and not self.folder.exists():
            own[0].rename(self.folder)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        others = [folder for folder in own if folder != self.folder and folder.exists()]
        for source in [*others, *([original] if original else [])]:
            if (source / "edits").is_dir():
                shutil.copytree(source / "edits", self.folder / "edits", dirs_exist_ok=True)
        if not card.token or any(self._shares_token(other) for other in self.cards.values()):
            card = structs.replace(card, token=self.repository.new_token())
        card = structs.replace(card, mark=folder_fingerprint(self.project.main), key=project_key(card.root))
        for folder in own:
            _move_enforced(self.cards[folder].key, card.key)
        write_whole(self.folder / _CARD_FILE, msgspec.json.encode(card), durable=True)
        for folder in others:  # what they back up is in our own logs
            for kept in [*folder.glob("rebuilds/*"), *folder.glob("*.set-aside")]:
                with suppress(OSError):
                    os.renames(kept, self.folder / kept.relative_to(folder))
            shutil.rmtree(folder, ignore_errors=True)
        return card

    def _own_folders(self) -> list[Path]:
        """The project's private folder, then any that it left behind before there were cards."""
        here, at_path = self.here, self.cards.get(self.folder)
        by_token = [
            folder
            for folder, card in self.cards.items()
            if here.token
            and (card.token, card.place) == (here.token, here.place)
            and (folder == self.folder or not self._shares_token(card))
        ]
        if by_token:
            return [self.folder] if self.folder in by_token else by_token[:1]
        left = [
            folder
            for folder, card in self.cards.items()
            if folder != self.folder
            and card.token in ("", here.token)
            and self._contains_backup(folder)
            and not _same_journal(folder, Path(card.forge))
        ]
        return [self.folder, *left] if at_path and self._is_same_project(at_path) else left

    def _is_same_project(self, card: Card) -> bool:
        """Whether the card at this path is this project's, judged without a token."""
        if _same_journal(self.folder, self.project.forge) or (card.remote and card.remote == self.here.remote):
            return True
        if card.token:
            return False
        if card.mark:
            return card.mark == folder_fingerprint(self.project.main)
        other_remote = card.remote and self.here.remote
        return not other_remote and creation_time(self.project.main) <= _last_used(self.folder)

    def _shares_token(self, card: Card) -> bool:
        """Whether the card's project, in another repository, has our token: then ours is a copy of it."""
        if not card.token or card.token != self.here.token or not os.path.isdir(card.root):
            return False
        other = Repository.around(Path(card.root))
        if other.git_dir is None or self.repository.git_dir is None:
            return False
        return other.token() == card.token and not other.git_dir.samefile(self.repository.git_dir)

    def _contains_backup(self, folder: Path) -> bool:
        """Whether this project's logs start with everything that the folder backs up."""
        backups = [(folder / name, self.project.forge / log) for name, log in _LOGS.items() if (folder / name).exists()]
        return bool(backups) and all(_starts_with(log, backup) for backup, log in backups)

    def _original(self) -> Path | None:
        """The private folder of the project that this one is a copy of."""
        copied = (
            folder
            for folder, card in self.cards.items()
            if card.root and _same_journal(folder, self.project.forge)
            if (card.token == self.here.token if card.token else self._contains_backup(folder))
        )
        return next(copied, None)

    def _merged_card(self, own: list[Path], original: Path | None) -> Card:
        root, cards = self.here.root, [self.cards[folder] for folder in own]
        former = {place: until for card in cards for place, until in card.former.items()}
        copied_from = {place for card in cards for place in card.copied_from}
        for folder, card in zip(own, cards, strict=True):
            if card.root and card.root != root:
                taken = os.path.exists(card.root)
                former[card.root] = (
                    max(creation_time(Path(card.root)) - 1, _last_used(folder)) if taken else time.time_ns()
                )
        if original:
            source = self.cards[original]
            copied_from |= {source.root, *source.former, *source.copied_from}
        foreign = {path for card in cards for path in card.foreign}
        since = max((card.since for card in cards if card.root == root), default=0)
        if not any(card.root == root for card in cards):
            for folder, card in self.cards.items():
                if folder not in own and folder != original and self._is_earlier_repository(card):
                    since = max(since, creation_time(self.project.main), card.former.get(root) or _last_used(folder))
                    foreign |= _transcripts(folder)
        return structs.replace(
            self.here, former=former, copied_from=tuple(sorted(copied_from)), since=since, foreign=frozenset(foreign)
        )

    def _is_earlier_repository(self, card: Card) -> bool:
        """Whether the card is of another repository that had this folder."""
        here = self.here
        if (card.remote and card.remote == here.remote) or (card.token and card.token == here.token):
            return False
        if card.root == here.root:  # it may be a second knowledge base of this project
            return card.forge == here.forge or bool(card.token)
        return here.root in card.former


def _move_enforced(old_key: str, new_key: str) -> None:
    folder = Path(state_folder("guards"))
    if old_key and new_key:
        with suppress(FileNotFoundError):
            os.replace(folder / old_key, folder / new_key)
            os.utime(folder / new_key)  # a list that is older than its folder counts as another project's


def projects_folder() -> Path:
    return data_home().resolve() / "projects"


def _cards() -> dict[Path, Card]:
    return {folder: card for folder in sorted(projects_folder().glob("*")) if (card := _read_card(folder))}


def _read_card(folder: Path) -> Card | None:
    """None if the folder holds nothing of a project's. One that is older than cards is known by its registration."""
    with suppress(OSError, ValueError):
        return msgspec.json.decode((folder / _CARD_FILE).read_bytes(), type=Card)
    with suppress(OSError, ValueError):
        card = msgspec.json.decode((folder / "project.json").read_bytes(), type=Card)
        return structs.replace(card, forge=str(Path(card.root, FORGE_FOLDER)))
    return Card() if any((folder / name).exists() for name in _LOGS) else None


def _same_journal(folder: Path, forge: Path) -> bool:
    """Whether the folder backs up this knowledge base: each log begins with a random id."""
    return any((header := _header(folder / name)) and header == _header(forge / log) for name, log in _LOGS.items())


def _header(log: Path) -> bytes:
    if not (log.is_absolute() and os.path.isfile(log)):
        return b""
    with log.open("rb") as file:
        return file.readline(256).strip()


def _starts_with(log: Path, backup: Path) -> bool:
    if not os.path.isfile(log):
        return False
    size = backup.stat().st_size
    with log.open("rb") as file, backup.open("rb") as copy:
        return size > 0 and sample(file, size) == sample(copy, size)


def _last_used(folder: Path) -> int:
    return max(((folder / name).stat().st_mtime_ns for name in _LOGS if (folder / name).exists()), default=0)


def _transcripts(folder: Path) -> set[str]:
    backup = folder / "ledger.jsonl"
    with suppress(BrokenFile):
        return {read.path for read in Log(backup, backup).read(msgspec.json.Decoder(Progress), Position())[0]}
    return set()
