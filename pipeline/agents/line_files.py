"""Opens a file of lines, which may be compressed."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

LINE_LIMIT = 64 << 20
_HEADER_LINES = 200


def first_lines(path: str) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file, buffered(path, file, 1 << 14) as content:
        room = 2 * LINE_LIMIT
        for _ in range(_HEADER_LINES):
            if room <= 0 or not (line := content.readline(LINE_LIMIT)):
                return
            room -= len(line)
            yield line.removeprefix(codecs.BOM_UTF8)


@contextmanager
def buffered(path: str, file: BinaryIO, buffer: int) -> Iterator[BinaryIO]:
    """The file's content, decompressed if need be. The file itself stays open."""
    if not path.endswith(".zst"):
        with open(file.fileno(), "rb", buffering=buffer, closefd=False) as content:
            yield content
        return
    import zstandard

    stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
    try:
        yield io.BufferedReader(cast(io.RawIOBase, stream), buffer)
    except zstandard.ZstdError as error:
        raise OSError(f"damaged compressed data ({error})") from None
