"""Transcript folders beyond the agents' homes, and where the folders of another machine are on this one."""

import os
from dataclasses import dataclass
from pathlib import Path

from pipeline.agents.dashed import folders_below, words_of
from pipeline.agents.registry import AGENTS
from pipeline.config import config_path, load_config
from pipeline.errors import ForgeError
from pipeline.project import real_path
from pipeline.store.files import read_if_present


@dataclass(frozen=True)
class Further:
    folders: tuple[Path, ...] = ()
    mapping: tuple[tuple[str, Path], ...] = ()
    """A folder as transcripts name it, and the folder here; the longest names first."""

    @classmethod
    def load(cls) -> "Further":
        text = read_if_present(config_path()) or b""
        if b"transcript_folders" not in text and b"folder_map" not in text:  # spares most runs the YAML parser
            return cls()
        config = load_config()
        mapping = [(_plain(there), _local(here, "folder_map")) for there, here in config.folder_map.items()]
        folders = (_local(folder, "transcript_folders") for folder in config.transcript_folders)
        return cls(tuple(dict.fromkeys(folders)), tuple(sorted(mapping, key=lambda pair: -len(pair[0]))))

    def places(self) -> list[Path]:
        """What to search. Of an agent's home only the transcripts count, since it also holds logins and logs."""
        if not self.folders:
            return []
        usual = [(agent.home(), folder) for agent in AGENTS.values() for folder in agent.transcript_folders()]
        tops = [(top, folder) for home, folder in usual for top in (home, Path.home())]
        names = sorted({folder.relative_to(top) for top, folder in tops if folder.is_relative_to(top)})
        places = []
        for folder in self.folders:
            homes = [folder, *sorted(folder.glob("*/"))]
            inner = [home / name for home in homes for name in names if os.path.exists(home / name)]
            places += inner if any(os.path.exists(folder / name) for name in names) else [folder]
        searched = [real_path(folder) for _, folder in usual]
        return [place for place in dict.fromkeys(places) if not any(map(real_path(place).is_relative_to, searched))]

    def mapped(self, cwd: str) -> str:
        """The folder here for one that a transcript names, or "" if the person has given none."""
        plain = _plain(cwd)
        for there, here in self.mapping:
            if plain == there or plain.startswith(f"{there}/"):
                return f"{here}{plain[len(there) :]}"
        return self._undashed(plain)

    def _undashed(self, plain: str) -> str:
        """Some transcripts give their folder only as one name with dashes, which the reader puts at the root."""
        if not self.mapping or plain.count("/") != 1 or os.path.isdir(plain):
            return ""
        words = words_of(plain.partition("/")[2])
        for there, here in self.mapping:
            start = words_of(there)
            if [word.lower() for word in words[: len(start)]] == [word.lower() for word in start]:
                found = folders_below(str(here), words[len(start) :])
                return found.pop() if len(found) == 1 else ""
        return ""


def _plain(folder: str) -> str:
    """The other machine may run Windows, whose clients differ in the case of the drive letter."""
    folder = os.path.expanduser(folder) if folder.startswith("~/") else folder
    folder = folder.replace("\\", "/").rstrip("/")
    return folder[0].upper() + folder[1:] if folder[1:2] == ":" else folder


def _local(folder: str, setting: str) -> Path:
    if "\0" in folder or not os.path.isabs(os.path.expanduser(folder)):
        raise ForgeError(f"{config_path()}: under `{setting}`, {folder!r} must be a full path or begin with ~/.")
    return real_path(Path(folder))
