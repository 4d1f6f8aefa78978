import os

import pytest

from pipeline import processes
from pipeline.processes import Task, on_second_core


@pytest.fixture
def forking(monkeypatch):
    if not processes.can_fork():
        pytest.skip("tasks go to another process only where it can be forked")
    monkeypatch.setattr(processes, "usable_cores", lambda: 2)


def test_a_large_result_that_nobody_has_asked_for_does_not_hold_up_the_next_task(forking):
    large, small = Task(lambda: (os.getpid(), "x" * 5_000_000), tuple[int, str]), Task(os.getpid, int)
    with on_second_core(large, small, worthwhile=True):
        worker = small.result()
        assert worker != os.getpid() and large.result() == (worker, "x" * 5_000_000)


def test_the_tasks_of_a_worker_that_died_are_done_here(forking):
    here = os.getpid()
    fatal, after = Task(lambda: here if os.getpid() == here else os._exit(1), int), Task(os.getpid, int)
    with on_second_core(fatal, after, worthwhile=True):
        assert (fatal.result(), after.result()) == (here, here)
