"""Makes a fault strike at a chosen file operation."""

import os
import sys

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
WRITING_CALLS = {"write", "writelines", "flush", "fsync", "replace", "unlink", "truncate", "open", "mkdir", "__exit__"}


def strike(action, at, fault):
    """Perform an action, with `fault` striking at its `at`th file operation. Returns how many there were."""
    count = 0

    def watch(frame, event, function):
        nonlocal count
        if event == "c_call" and function.__name__ in WRITING_CALLS:
            count += 1
            if count == at:
                fault(function.__name__)

    sys.setprofile(watch)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


def count_writes(action):
    return strike(action, 0, None)
