"""A one-shot call that fires no hook, starts no MCP server, loads no project instructions and leaves no transcript."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from pipeline.agents.registry import AGENTS, having
from pipeline.clients.answers import Request, Schema, without_mentions
from pipeline.clients.process import Finished, find_program, run_program, trusted_folders
from pipeline.errors import ForgeError
from pipeline.project import Project

CLIENTS = having("call")
DEFAULT_TIMEOUT = 900.0


def installed_clients(project: Project) -> list[str]:
    folders = trusted_folders(project)
    return [name for name in CLIENTS if find_program(name, folders)]


@dataclass(frozen=True)
class Client:
    name: str
    program: Path
    path: list[Path]
    timeout: float = DEFAULT_TIMEOUT
    model: str = ""
    stop: Event = field(default_factory=Event)
    """Set it from any thread to end the calls under way."""

    @classmethod
    def find(cls, name: str, project: Project, *, timeout: float = DEFAULT_TIMEOUT, model: str = "") -> "Client":
        folders = trusted_folders(project)
        program = find_program(name, folders) if name in CLIENTS else None
        if program is None:
            raise ForgeError(
                f"{name} was not found on PATH, leaving aside the project's own folders. Install it, or omit --with."
            )
        return cls(name, program, folders, timeout, model)

    def ask(self, prompt: str, schema: Schema) -> dict[str, Any]:
        prompt = without_mentions(prompt)
        # In an empty folder, the client finds no project settings to obey.
        with tempfile.TemporaryDirectory(prefix="insight-forge-", ignore_cleanup_errors=True) as folder:
            scratch = Path(folder)

            def run(flags: list[str]) -> Finished:
                command = [str(self.program), *flags]
                return run_program(command, prompt, cwd=scratch, path=self.path, timeout=self.timeout, stop=self.stop)

            model_flags = [f"--model={self.model}"] if self.model else []
            return AGENTS[self.name].call(Request(prompt, schema, model_flags, scratch, run))
