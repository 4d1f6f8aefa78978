"""The run that hooks start, so that the next briefing is current. It is detached, and never calls a model.

A project has one such process running at most, and one waiting. The hook imports this module, so it starts light.
"""

import os
import sys
import time

from pipeline.state_folder import file_name, state_folder

OFF_VARIABLE = "INSIGHT_FORGE_NO_BACKGROUND"
_PAUSE_SECONDS = 30
_GIVEN_UP_SECONDS = 600
_NICENESS = 10


def start_run(root: str, forge: str) -> None:
    """Returns at once. Nothing is started without a knowledge base, or while a run waits that will read the same."""
    if os.environ.get(OFF_VARIABLE) or not os.path.isdir(forge) or not _claim(_file(forge, "waiting")):
        return
    # -E and -P keep the project's own modules, and PYTHONPATH, from standing in for ours.
    command = [sys.executable, "-E", "-P", "-m", "pipeline.hooks.background", root, forge]
    if sys.platform == "win32":
        import subprocess

        flags, null = subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS, subprocess.DEVNULL
        subprocess.Popen(command, stdin=null, stdout=null, stderr=null, creationflags=flags)
    else:  # importing subprocess takes longer than a hook may
        silent = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        os.posix_spawn(sys.executable, command, os.environ, file_actions=silent, setsid=True)


def last_failure(forge: str) -> str:
    """Why the latest background run failed, if it did."""
    try:
        with open(_file(forge, "ended"), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def run_in_turn(root: str, forge: str) -> None:
    """Wait for the run before, and for a pause after it, so that quick turns share one run."""
    from pathlib import Path

    from pipeline.errors import ForgeError, explain
    from pipeline.project import Project
    from pipeline.run import RunOptions, run
    from pipeline.store.base import KnowledgeBase
    from pipeline.store.files import lock_on

    ended, failure = Path(_file(forge, "ended")), ""
    with lock_on(Path(_file(forge, "lock"))):
        time.sleep(max(0, _PAUSE_SECONDS - _age(str(ended))))
        Path(_file(forge, "waiting")).unlink(missing_ok=True)
        if not os.path.isdir(forge):  # a run would bring back what the person has just removed
            return
        try:
            run(KnowledgeBase(Project.locate(Path(root), Path(forge))), RunOptions(unattended=True))
        except Exception as error:
            failure = explain(error) if isinstance(error, ForgeError | OSError) else type(error).__name__
        ended.write_text(failure, encoding="utf-8", errors="replace")


def _file(forge: str, kind: str) -> str:
    return os.path.join(state_folder("background"), f"{file_name(forge)}.{kind}")


def _age(path: str) -> float:
    try:
        return abs(time.time() - os.stat(path).st_mtime)
    except FileNotFoundError:
        return float("inf")


def _claim(path: str) -> bool:
    """True for one of several hooks that race. A claim whose process was killed runs out."""
    if _age(path) < _GIVEN_UP_SECONDS:
        return False
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    try:
        if os.path.exists(path) and _age(path) >= _GIVEN_UP_SECONDS:
            os.unlink(path)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except (FileExistsError, FileNotFoundError):
        return False
    return True


if __name__ == "__main__":
    if sys.platform != "win32":
        os.closerange(3, 256)  # a client may wait until every pipe that it gave the hook is closed
        os.nice(_NICENESS)
    run_in_turn(*sys.argv[1:])
