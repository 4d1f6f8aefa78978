"""A made-up agent. It keeps all sessions in one SQLite file, updates rows in place, and exports a session as JSON."""

import sqlite3
from contextlib import closing
from pathlib import Path

from pipeline.agents.protocol import Agent, file_of, key_in, session_of


def query(file, statement, *values):
    try:
        with closing(sqlite3.connect(f"{Path(file).as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(statement, values).fetchall()
    except sqlite3.Error as error:
        raise OSError(str(error)) from None


class Quill(Agent):
    name = "quill"
    title = "Quill"
    home_variable = "QUILL_HOME"
    default_home = "~/.quill"
    transcript_start = r'SQLite format|\{"quill":'
    shell_variables = ("QUILL_SHELL",)
    instruction_names = ("QUILL.md",)

    def transcript_folders(self):
        return [self.home() / "data"]

    def transcript_file(self, path):
        return path.removesuffix("-wal") if path.endswith((".db", ".db-wal", ".json")) else ""

    def keys(self, file):
        if file.endswith(".json"):
            return [file]
        return [key_in(file, session) for (session,) in query(file, "SELECT DISTINCT session FROM rows")]

    def stamp(self, key):
        if key == file_of(key):
            return super().stamp(key)
        return query(file_of(key), "SELECT count(*), max(changed) FROM rows WHERE session = ?", session_of(key))[0]
