"""Reads many transcripts, on several processes when there is enough to repay starting them."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError
from pipeline.processes import can_fork, start_worker, usable_cores
from pipeline.store.events import Batch, Progress
from pipeline.text.redact import remembering_secrets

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
        yield from _read_in_pool(deque(chunks), workers, method, meanwhile)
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


def _read_as_lines(jobs: bytes) -> Read:
    return _read(msgspec.json.decode(jobs, type=list[Job]))._replace(batches=[])


def _read_in_pool(
    chunks: deque[list[Job]], workers: int, method: str, meanwhile: Callable[[], object]
) -> Iterator[Read]:
    import multiprocessing
    from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait

    # A spawned Python would otherwise import from the working folder, which is somebody's repository.
    os.environ["PYTHONSAFEPATH"] = "1"
    decoder = msgspec.json.Decoder(Batch)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context(method), start_worker)
    given: dict[Future[Read], int] = {}
    left, share = sum(map(_size, chunks)), workers / (workers + 2)

    def hand_out() -> None:
        """Workers get a stock for when this process is busy. It shrinks with what is left, so that all end together."""
        while chunks and (len(given) < workers or sum(given.values()) + _size(chunks[0]) <= left * share):
            chunk = chunks.popleft()
            given[pool.submit(_read_as_lines, msgspec.json.encode(chunk))] = _size(chunk)

    try:
        hand_out()
        meanwhile()
        while given:
            if chunks:
                left -= _size(chunks[0])
                yield _read(chunks.popleft())
            for future in wait(given, 0 if chunks else None, FIRST_COMPLETED).done:
                left -= given.pop(future)
                read = future.result()
                yield read._replace(batches=list(map(decoder.decode, read.lines)))
            hand_out()
    except BrokenExecutor:
        raise ForgeError("A reading process was killed, perhaps for lack of memory. Run again.") from None
    except BaseException:
        for worker in multiprocessing.active_children():  # or Ctrl-C would wait for the files in hand
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
