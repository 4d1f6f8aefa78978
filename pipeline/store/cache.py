"""`.cache/`: whatever makes start-up fast. A missing or damaged file is simply worked out again."""

from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pipeline.store.files import checksum, inside, read_if_present, write_whole
from pipeline.text.invisible import escaped_pieces

Value = TypeVar("Value")


def _from_cache(kind: Any, stored: object) -> object:
    return kind.from_cache(stored)


class Cache:
    """Holds what msgspec can encode, and classes that have `to_cache` and `from_cache`."""

    def __init__(self, forge: Path) -> None:
        self._forge = forge

    def load(self, name: str, kind: type[Value]) -> Value | None:
        with suppress(OSError, ValueError):
            content = memoryview(read_if_present(inside(self._forge, f".cache/{name}")) or b"")
            if content[:4] == self._checksum(content[4:]):
                return msgspec.json.decode(content[4:], type=kind, dec_hook=_from_cache)
        return None

    def save(self, name: str, value: object) -> bool:
        content = escaped_pieces(msgspec.json.encode(value, enc_hook=lambda own: own.to_cache()))
        with suppress(OSError):
            self._forge.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not (ignore := inside(self._forge, ".cache/.gitignore")).exists():  # even if all else is versioned
                write_whole(ignore, b"*\n")
            return write_whole(inside(self._forge, f".cache/{name}"), self._checksum(*content), *content)
        return False

    def remove(self, pattern: str) -> None:
        for path in inside(self._forge, ".cache").glob(pattern):
            path.unlink(missing_ok=True)

    def _checksum(self, *content: bytes | memoryview) -> bytes:
        # Seeded with the folder, so that a cache that was copied or cloned along is not believed.
        return checksum([bytes(self._forge), *content]).to_bytes(4)
