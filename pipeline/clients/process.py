"""Runs a client program to its end, or until it is stopped."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import NamedTuple

from pipeline.errors import ForgeError

_POLL_SECONDS = 0.1


class Finished(NamedTuple):
    code: int
    output: str
    errors: str


def run_program(
    command: list[str], prompt: str, *, cwd: Path, path: list[Path], timeout: float, stop: Event
) -> Finished:
    name = Path(command[0]).stem
    deadline = time.monotonic() + timeout
    # Files rather than pipes: a child that the client leaves behind cannot keep us waiting.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        given.write(prompt.encode(errors="replace"))
        given.seek(0)
        environment = os.environ | {"PATH": os.pathsep.join(map(str, path)), "PWD": str(cwd)}
        process = subprocess.Popen(
            command, stdin=given, stdout=output, stderr=errors, cwd=cwd, env=environment, start_new_session=True
        )
        try:
            while process.poll() is None:
                if stop.wait(_POLL_SECONDS):
                    raise ForgeError(f"Stopped {name} before it answered.")
                if time.monotonic() > deadline:
                    raise ForgeError(f"{name} gave no answer in {timeout:g} seconds. Try again, or raise --timeout.")
        finally:
            if process.poll() is None:
                _kill_with_children(process)
        output.seek(0)
        errors.seek(0)
        return Finished(process.returncode, *(file.read().decode(errors="replace") for file in (output, errors)))


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """A client is often a wrapper around the program that makes the call."""
    if sys.platform == "win32":
        taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        subprocess.run([taskkill, "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
