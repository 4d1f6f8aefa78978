"""Worker processes for large jobs. Each exits with its parent."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

Result = TypeVar("Result")
SECOND_CORE_FROM_SESSIONS = 150
"""Work on fewer does not repay a fork."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork() -> bool:
    """Forking is much quicker than spawning, but safe only on Linux and only while no other thread runs."""
    return sys.platform == "linux" and threading.active_count() == 1


def start_worker() -> None:
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def beside(work: Callable[[], Result], kind: type[Result], *, worthwhile: bool) -> Iterator[Callable[[], Result]]:
    """Do pure `work` on another core while the block runs, if that is cheap here; otherwise when it is asked for."""
    if not (worthwhile and can_fork() and usable_cores() > 1):
        yield work
        return
    import multiprocessing

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def serve() -> None:
        start_worker()
        sender.send_bytes(msgspec.msgpack.encode(work()))

    def result() -> Result:
        try:
            return msgspec.msgpack.decode(receiver.recv_bytes(), type=kind)
        except (EOFError, OSError):  # the worker was killed
            return work()

    worker = context.Process(target=serve)
    worker.start()
    sender.close()
    try:
        yield result
    finally:
        worker.kill()
        worker.join()
        receiver.close()
