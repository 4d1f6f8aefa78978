"""A one-shot call that fires no hook, starts no MCP server, loads no project instructions and leaves no transcript."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from pipeline.agents.registry import AGENTS
from pipeline.clients.answers import Exchange, Request, Schema, without_mentions
from pipeline.clients.command import ask_command, model_command
from pipeline.clients.finding import CLIENTS, COMMAND, find_program, label_of, trusted_folders
from pipeline.clients.process import Finished, run_program
from pipeline.errors import ForgeError
from pipeline.project import Project

DEFAULT_TIMEOUT = 900.0


@dataclass(frozen=True)
class Client:
    name: str
    command: list[str]
    path: list[Path]
    timeout: float = DEFAULT_TIMEOUT
    model: str = ""
    stop: Event = field(default_factory=Event)
    """Set it from any thread to end the calls under way."""
    exchanges: list[Exchange] = field(default_factory=list)
    """One for each call so far."""

    @classmethod
    def find(
        cls, name: str, project: Project, *, timeout: float = DEFAULT_TIMEOUT, model: str = "", line: str = ""
    ) -> "Client":
        """`line` is the `model_command` setting."""
        folders = trusted_folders(project)
        if name == COMMAND:
            if model:
                raise ForgeError("--model does not apply to `model_command`. Name the model in that command.")
            return cls(name, model_command(line, folders), folders, timeout)
        program = find_program(name, folders) if name in CLIENTS else None
        if program is None:
            raise ForgeError(
                f"{name} was not found on PATH, leaving aside the project's own folders. Install it, or omit --with."
            )
        return cls(name, [str(program)], folders, timeout, model)

    def ask(self, prompt: str, schema: Schema) -> dict[str, Any]:
        prompt = without_mentions(prompt)
        self.exchanges.append(exchange := Exchange())
        # In an empty folder, the client finds no project settings to obey.
        with tempfile.TemporaryDirectory(prefix="insight-forge-", ignore_cleanup_errors=True) as folder:
            scratch = Path(folder)

            def run(flags: list[str], given: str = prompt) -> Finished:
                command = [*self.command, *flags]
                return run_program(command, given, cwd=scratch, path=self.path, timeout=self.timeout, stop=self.stop)

            if self.name == COMMAND:
                return ask_command(prompt, schema, lambda given: run([], given), exchange)
            model_flags = [f"--model={self.model}"] if self.model else []
            return AGENTS[self.name].call(Request(prompt, schema, model_flags, scratch, run, exchange))

    def cost(self) -> str:
        """What the calls so far have used, in a sentence."""
        tokens = [exchange.tokens for exchange in self.exchanges if exchange.tokens is not None]
        dollars = sum(exchange.dollars or 0 for exchange in self.exchanges)
        if not tokens:
            return f"{label_of(self.name)} did not report its cost."
        price = f", ${dollars:.2f} at list prices" if dollars >= 0.005 else ""
        return f"{label_of(self.name)} reports {sum(tokens):,} tokens{price}."
