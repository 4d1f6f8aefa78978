"""Recognises a value that was a secret somewhere, without keeping the value.

For each one, a file in the private folder has a line with a random key, the value's hash under that key, and its
outline: which of its characters are letters and which digits. Only text with that outline needs hashing.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path

from pipeline.places import data_home
from pipeline.text.scan import searcher
from pipeline.text.secret_values import is_distinctive

_OUTLINE = bytes(ord("0" if (c := bytes([code])).isdigit() else "a" if c.isalpha() else ".") for code in range(256))
_PIECE = 1 << 20
"""Searched at once, so that a huge transcript is not copied whole."""


class KnownSecrets:
    def __init__(self, lines: bytes) -> None:
        self.size = len(lines)
        """Grows with every value that becomes known."""
        self._hashes: defaultdict[bytes, list[tuple[bytes, bytes]]] = defaultdict(list)
        for fields in map(bytes.split, lines.splitlines()):
            if len(fields) == 3 and len(fields[0]) == 16 and len(fields[2]) >= 8:  # a crash can tear a line
                self._hashes[fields[2]].append((fields[0], fields[1]))
        self._outlines = list(self._hashes)
        self._longest = max(map(len, self._outlines), default=0)
        self._find = searcher(self._outlines)

    def values_in(self, content: bytes) -> set[str]:
        if not self._outlines:
            return set()
        pieces = (content[at : at + _PIECE + self._longest] for at in range(0, len(content), _PIECE))
        fitting = {(index, p[start:end]) for p in pieces for index, start, end in self._find(p.translate(_OUTLINE))}
        return {
            value.decode()
            for index, value in fitting
            if any(_hash(value, key) == known for key, known in self._hashes[self._outlines[index]])
        }


def known_secrets() -> KnownSecrets:
    path = _file()
    try:
        status = path.stat()
    except OSError:
        return _NONE
    return _load(path, status.st_size, status.st_mtime_ns)


def remember(values: Iterable[str]) -> None:
    """Several processes may call this at once: each only appends."""
    lines = []
    for value in filter(is_distinctive, values):
        content, key = value.encode(), os.urandom(8).hex().encode()
        if value not in known_secrets().values_in(content):
            lines.append(b"\n%s %s %s" % (key, _hash(content, key), content.translate(_OUTLINE)))
    if lines:
        data_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(_file(), "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(b"".join(lines))
            os.fsync(file.fileno())


def _file() -> Path:
    return data_home() / "secret-hashes"


@lru_cache(maxsize=1)
def _load(path: Path, size: int, modified: int) -> KnownSecrets:
    return KnownSecrets(path.read_bytes())


def _hash(value: bytes, key: bytes) -> bytes:
    return blake2b(value, key=key, digest_size=8).hexdigest().encode()


_NONE = KnownSecrets(b"")
