"""How far the hooks have looked into a session. It holds no text of the session, and losing it only costs time."""

import json
import os
import time

from pipeline.state_folder import file_name, state_folder

_KEPT_SECONDS = 90 * 86400


def session_file(key: str) -> str:
    return os.path.join(_folder(), file_name(key))


def claim(key: str) -> bool:
    """True once for each key, even when two hooks race."""
    if not os.path.isdir(_folder()):
        make_room()
    try:
        os.close(os.open(session_file(key), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        return False
    return True


def _folder() -> str:
    return state_folder("bookmarks")


class Bookmark:
    """A plain class, because `dataclasses` is slow to import too."""

    def __init__(self, key: str) -> None:
        self._path = session_file(key)
        self.offset = 0
        self.seal = 0
        """Checksum of the bytes just before `offset`."""
        self.tool_turns = 0
        self.user_messages = 0
        self.captured = False
        """The session has a marker or a note."""
        self.unstored = False
        """A marker was seen that the knowledge base has not got yet."""
        self.config_file = ""
        self.config_time = 0
        self.least_tool_turns = 0
        self.least_user_messages = 0
        self.root = ""
        self.forge = ""
        """With `root`, the session's project. The folder need not exist."""
        self.size_at_run = 0
        """The transcript's size when a background run was last asked for."""
        self._saved = self._load()

    def _fields(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _load(self) -> dict[str, object]:
        try:
            with open(self._path, "rb") as file:
                saved = json.load(file)
        except (OSError, ValueError):
            return {}
        if not isinstance(saved, dict) or any(type(saved.get(n)) is not type(v) for n, v in self._fields().items()):
            return {}
        vars(self).update({name: saved[name] for name in self._fields()})
        return self._fields()

    def save(self) -> None:
        if self._fields() == self._saved:
            return
        if not self._saved:
            make_room()
        # A torn write reads as no bookmark.
        with open(self._path, "w", encoding="ascii") as file:
            file.write(json.dumps(self._fields()))
        self._saved = self._fields()

    @property
    def substantial(self) -> bool:
        return self.tool_turns >= self.least_tool_turns and self.user_messages >= self.least_user_messages

    def claim_reflection(self) -> bool:
        return claim(f"{self._path} asked")


def make_room() -> None:
    os.makedirs(os.path.dirname(_folder()), mode=0o700, exist_ok=True)
    os.makedirs(_folder(), mode=0o700, exist_ok=True)
    for entry in os.scandir(_folder()):
        try:
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry.path)
        except FileNotFoundError:
            continue
