"""Worker processes for large jobs. Each exits with its parent."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

Result = TypeVar("Result")
SECOND_CORE_FROM_SESSIONS = 150
"""Work on fewer does not repay a fork."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork() -> bool:
    """Forking is much quicker than spawning, but safe only on Linux and only while no other thread runs."""
    return sys.platform == "linux" and threading.active_count() == 1


def return_freed_memory() -> None:
    """glibc keeps memory that was freed in small pieces, although large buffers cannot use it."""
    if sys.platform == "linux":
        with suppress(ImportError, AttributeError):  # a Python without ctypes, or another C library
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)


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
def running(worker: "BaseProcess") -> Iterator[None]:
    """The worker is killed when the block ends, or else Ctrl-C would wait for its work."""
    worker.start()
    try:
        yield
    finally:
        worker.kill()
        worker.join()


class Task(Generic[Result]):
    """Pure work. It is done when its result is asked for, unless `on_second_core` has taken it."""

    def __init__(self, work: Callable[[], Result], kind: type[Result]) -> None:
        self.work, self._kind = work, kind
        self.receiver: Connection | None = None

    def result(self) -> Result:
        if self.receiver:
            with suppress(EOFError, OSError):  # the worker was killed
                return msgspec.msgpack.decode(self.receiver.recv_bytes(), type=self._kind)
        return self.work()


@contextmanager
def on_second_core(*tasks: Task[Any], worthwhile: bool) -> Iterator[None]:
    """Do the tasks in order while the block runs, if that is cheap here.

    Give it all of them at once: after each fork, both processes pay for every page of memory that they touch.
    """
    if not (worthwhile and can_fork() and usable_cores() > 1):
        yield
        return
    import multiprocessing

    context = multiprocessing.get_context("fork")
    pipes = [context.Pipe() for _ in tasks]

    def serve() -> None:
        start_worker()
        for task, (_, sender) in zip(tasks, pipes, strict=True):
            # Sending waits for the receiver, and the next task must not.
            threading.Thread(target=sender.send_bytes, args=[msgspec.msgpack.encode(task.work())]).start()

    with ExitStack() as stack, running(context.Process(target=serve)):
        for task, (receiver, sender) in zip(tasks, pipes, strict=True):
            task.receiver = stack.enter_context(receiver)
            sender.close()
        yield


@contextmanager
def beside(work: Callable[[], Result], kind: type[Result], *, worthwhile: bool) -> Iterator[Callable[[], Result]]:
    """`on_second_core` for one task. It gives the function that returns the result."""
    task = Task(work, kind)
    with on_second_core(task, worthwhile=worthwhile):
        yield task.result
