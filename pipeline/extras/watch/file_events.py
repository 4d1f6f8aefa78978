"""One thread that reports file events in a fixed set of folders."""

import threading
from collections.abc import Callable
from pathlib import Path

import watchfiles

_QUIET_MS = 25
_LONGEST_BURST_MS = 150
_ARMED_AFTER_MS = 250


class FileEvents:
    """Calls `report` with changed paths, and once with None when it is sure to miss nothing from then on."""

    def __init__(
        self, folders: frozenset[Path], report: Callable[[set[str] | Exception | None], None], *, recursive: bool
    ) -> None:
        self.folders = folders
        self._report = report
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=(recursive,), daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive() or not self.folders

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self, recursive: bool) -> None:
        if not self.folders:
            return
        events = watchfiles.watch(
            *self.folders,
            watch_filter=None,
            step=_QUIET_MS,
            debounce=_LONGEST_BURST_MS,
            rust_timeout=_ARMED_AFTER_MS,
            yield_on_timeout=True,
            stop_event=self._stop,
            recursive=recursive,
            ignore_permission_denied=True,
        )
        try:
            for count, changes in enumerate(events):
                if not count:
                    self._report(None)
                if any(kind is watchfiles.Change.deleted and Path(path) in self.folders for kind, path in changes):
                    raise FileNotFoundError  # a new folder of the same name would go unwatched
                if changes:
                    self._report({path for _, path in changes})
        except Exception as error:
            self._report(error)
