"""OpenCode. It keeps sessions in a database, or before 1.2 in a tree of JSON files."""

from __future__ import annotations

import os

from pipeline.agents.protocol import SHARED_DEFINITIONS, Agent, file_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path


class OpenCode(Agent):
    name = "opencode"
    title = "OpenCode"
    home_variable = "XDG_DATA_HOME"
    default_home = "~/.local/share"
    folder_variables = ("OPENCODE_DB",)
    optional_parts = ("audit",)
    transcript_start = r'(?s)(?:Exporting session[^{]*)?\{\s*"info":\s*\{.*?"id":\s*"ses_'  # of an export
    shell_variables = ("OPENCODE",)
    session_variable = "OPENCODE_SESSION_ID"
    uses_database = True
    records_skills = True
    definitions = SHARED_DEFINITIONS

    def home(self) -> Path:
        return super().home() / "opencode"

    def settings_folder(self) -> Path:
        from pathlib import Path

        return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / "opencode"

    def writable_folders(self) -> list[Path]:
        from pathlib import Path

        return [self.settings_folder(), Path.home() / ".claude"]

    def transcript_folders(self) -> list[Path]:
        """Not its whole home, which also holds logins and worktrees."""
        home, named = self.home(), os.environ.get("OPENCODE_DB", "")
        places = [home / "opencode.db", *([home / named] if named not in ("", ":memory:") else [])]
        if home.is_dir():
            places += [*sorted(home.glob("opencode-*.db")), *filter(os.path.isdir, [home / "storage/session"])]
        return list(dict.fromkeys(places))

    def transcript_file(self, path: str) -> str:
        if path.endswith((".db", ".db-wal")):
            return path.removesuffix("-wal")
        if not path.endswith(".json") or path.endswith("auth.json"):
            return ""
        return "" if any(f"{os.sep}storage{os.sep}{kind}{os.sep}" in path for kind in ("message", "part")) else path

    def recognizes(self, file: str, start: str) -> bool:
        from pipeline.agents.opencode import database, storage

        if database.is_database(file):
            return os.path.basename(file).startswith("opencode") or database.holds_sessions(file)
        return storage.holds(file) or super().recognizes(file, start[:1024])

    def keys(self, file: str) -> list[str]:
        from pipeline.agents.opencode import database

        return database.keys(file) if database.is_database(file) else [file]

    def stamp(self, key: str) -> tuple[int, int]:
        from pipeline.agents.opencode import database, storage

        if key != file_of(key):
            return database.stamp(key)
        return storage.stamp(key) if storage.holds(key) else super().stamp(key)


OPENCODE = OpenCode()
