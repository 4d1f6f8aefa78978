"""Reads many transcripts, on several processes when there is enough to repay starting them."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import msgspec

from pipeline.agents.registry import AGENTS
from pipeline.processes import can_fork, running, start_worker, usable_cores
from pipeline.store.events import Batch, Progress
from pipeline.text.redact import remembering_secrets

if TYPE_CHECKING:
    from ctypes import Array, c_bool, c_char
    from multiprocessing.connection import Connection

POOL_FROM_BYTES = {"fork": 16 << 20, "spawn": 96 << 20}
_CHUNK_BYTES = 4 << 20
_HUGE_BYTES = 512 << 20
_MOST_READERS = 8


class Job(msgspec.Struct):
    path: str
    agent: str
    known: Progress | None
    unread: int


class Read(NamedTuple):
    """What a group of files gave."""

    size: int
    batches: list[Batch]
    lines: list[bytes]
    """Each batch as JSON. It is made once, and serves both the way to the main process and the ledger."""
    failures: dict[str, str]
    """The cause, for each file that could not be read."""


def read_all(jobs: list[Job], meanwhile: Callable[[], object]) -> Iterator[Read]:
    """If other processes help, `meanwhile` is called once they have work."""
    for agent in {job.agent for job in jobs}:
        _ = AGENTS[agent].reading  # imported once, before any fork
    # A huge file is read here, after the others: handing its events over would hold them in memory twice.
    huge = [[job] for job in jobs if job.unread >= _HUGE_BYTES]
    chunks = _chunks([job for job in jobs if job.unread < _HUGE_BYTES])
    workers = min(usable_cores(), len(chunks), _MOST_READERS) - 1  # this process reads too
    method = "fork" if can_fork() else "spawn"
    if workers > 0 and sum(map(_size, chunks)) >= POOL_FROM_BYTES[method]:
        yield from _read_in_pool(chunks, workers, method, meanwhile)
        chunks = []
    for chunk in chunks + huge:
        yield _read(chunk)


def _size(jobs: list[Job]) -> int:
    return sum(job.unread for job in jobs)


def _chunks(jobs: list[Job]) -> list[list[Job]]:
    """Largest files first, so that no worker is left with a big one at the end."""
    chunks: list[list[Job]] = []
    filled = _CHUNK_BYTES
    for job in sorted(jobs, key=lambda job: -job.unread):
        if filled >= _CHUNK_BYTES:
            chunks.append([])
            filled = 0
        chunks[-1].append(job)
        filled += job.unread
    return chunks


def _read(jobs: list[Job]) -> Read:
    batches, failures = [], {}
    with remembering_secrets():
        for job in jobs:
            known = job.known if job.known and job.known.source.agent == job.agent else None
            try:
                batches.append(AGENTS[job.agent].reading.read_new(job.path, known))
            except FileNotFoundError:
                continue  # deleted or compressed since it was listed
            except OSError as error:
                failures[job.path] = error.strerror or str(error)
    return Read(_size(jobs), batches, list(map(msgspec.json.encode, batches)), failures)


def _untaken(taken: "Array[c_bool]") -> Iterator[int]:
    """Claims chunks one by one. There is no lock that a killed process could keep, so two may claim the same."""
    for number in range(len(taken)):
        if not taken[number]:
            taken[number] = True
            yield number


def _help(encoded_chunks: "Array[c_char]", taken: "Array[c_bool]", sender: "Connection") -> None:
    start_worker()
    chunks = msgspec.json.decode(encoded_chunks.raw, type=list[list[Job]])
    done: SimpleQueue[tuple[int, Read] | None] = SimpleQueue()

    def send() -> None:  # it waits for the main process, and reading must not
        with suppress(OSError):
            while item := done.get():
                sender.send(item)

    sending = Thread(target=send, daemon=True)
    sending.start()
    for number in _untaken(taken):
        done.put((number, _read(chunks[number])._replace(batches=[])))
    done.put(None)
    sending.join()


def _read_in_pool(
    chunks: list[list[Job]], workers: int, method: str, meanwhile: Callable[[], object]
) -> Iterator[Read]:
    import multiprocessing
    from ctypes import c_bool, c_char
    from multiprocessing.connection import wait

    # A spawned Python would otherwise import from the working folder, which is somebody's repository.
    os.environ["PYTHONSAFEPATH"] = "1"
    context: Any = multiprocessing.get_context(method)
    # In shared memory, since starting a process would wait until it has read large arguments.
    encoded = context.RawArray(c_char, len(content := msgspec.json.encode(chunks)))
    encoded.raw = content
    taken, left = context.RawArray(c_bool, len(chunks)), dict(enumerate(chunks))
    decode = msgspec.json.Decoder(Batch).decode
    receivers: list[Any] = []

    def received(timeout: float | None) -> Iterator[Read]:
        while left and receivers and (ready := wait(receivers, timeout)):
            try:
                number, read = cast("Connection", ready[0]).recv()
            except (EOFError, OSError):
                receivers.remove(ready[0])
                continue
            if left.pop(number, None):
                yield read._replace(batches=list(map(decode, read.lines)))

    with ExitStack() as stack:
        for _ in range(workers):
            receiver, sender = context.Pipe()
            receivers.append(stack.enter_context(receiver))
            with sender:
                stack.enter_context(running(context.Process(target=_help, args=(encoded, taken, sender))))
        meanwhile()
        for number in _untaken(taken):
            if chunk := left.pop(number, None):
                yield _read(chunk)
            yield from received(0)
        yield from received(None)
    yield from map(_read, left.values())  # what a killed worker had claimed
