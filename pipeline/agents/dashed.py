"""Finds the folder behind a name that a client made of its path, with dashes for all punctuation."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

_WORD = re.compile(r"[A-Za-z0-9]+")


def words_of(name: str) -> list[str]:
    return _WORD.findall(os.path.normcase(name))


def folders_below(folder: str, words: list[str]) -> set[str]:
    """Those on this machine whose path from `folder` has these words."""
    return {os.path.realpath(path) for path in _below(folder, words)}


def _below(folder: str, words: list[str]) -> Iterator[str]:
    if not words:
        yield folder
        return
    with suppress(OSError):
        for name in os.listdir(folder):
            own, path = words_of(name), os.path.join(folder, name)
            if own and own == words[: len(own)] and os.path.isdir(path):
                yield from _below(path, words[len(own) :])
