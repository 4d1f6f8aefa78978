"""A one-shot call that fires no hook, loads no project instructions and leaves no transcript."""

import json
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from pipeline.clients.process import Finished, find_program, run_program, trusted_folders
from pipeline.errors import ForgeError
from pipeline.project import Project
from pipeline.text.literal import one_line
from pipeline.text.redact import redact

CLIENTS = ("claude", "codex")
DEFAULT_TIMEOUT = 900.0
Schema = dict[str, Any]

_SYSTEM_PROMPT = "You analyse the records that you are given, and answer in the JSON form asked for."
_CLAUDE_FLAGS = ("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence")
_CODEX_FEATURES_OFF = ("hooks", "shell_tool", "multi_agent", "goals", "view_image", "sleep_tool")
_CODEX_SETTINGS = ("agents.enabled=false", "project_doc_max_bytes=0", 'web_search="disabled"')
_FENCED = re.compile(r"^```(?:json)?[ \t\r]*\n(.*)^```", re.DOTALL | re.MULTILINE)
_MENTION = re.compile(r"(?<![A-Za-z0-9])@|\$(?=[\w:-])")
_STAND_INS = {"@": "＠", "$": "＄"}
_ORIGINALS = str.maketrans({stand_in: sign for sign, stand_in in _STAND_INS.items()})


def without_mentions(text: str) -> str:
    """Even with every tool off, Claude Code attaches the file behind `@path`, and Codex the skill behind `$name`."""
    return _MENTION.sub(lambda found: _STAND_INS[found[0]], text)


def _with_mentions(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value.translate(_ORIGINALS) if isinstance(value, str) else value for name, value in fields.items()}


def strict_object(**properties: Schema) -> Schema:
    """An object's schema in the strict form that Codex demands."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def parse_answer(text: str, source: str) -> dict[str, Any]:
    """A model's JSON object, which it may have put in a code fence."""
    fenced = _FENCED.search(text)
    try:
        answer = json.loads(fenced[1] if fenced else text, object_hook=_with_mentions)
    except (ValueError, RecursionError) as error:
        raise ForgeError(f"{source} is not valid JSON ({error}). Ask the model again, or correct it.") from None
    if not isinstance(answer, dict):
        raise ForgeError(f"{source} is not a JSON object. Ask the model again, or correct it.")
    return answer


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
        # In an empty folder, the client finds no project settings to obey.
        with tempfile.TemporaryDirectory(prefix="insight-forge-", ignore_cleanup_errors=True) as scratch:
            ask = self._ask_claude if self.name == "claude" else self._ask_codex
            return ask(without_mentions(prompt), schema, Path(scratch))

    def _ask_claude(self, prompt: str, schema: Schema, scratch: Path) -> dict[str, Any]:
        form = ["--system-prompt", _SYSTEM_PROMPT, "--output-format", "json", "--json-schema", json.dumps(schema)]
        done = self._run([*_CLAUDE_FLAGS, *form, *self._model_flag()], prompt, scratch)
        if done.code and not done.output.startswith("{"):
            raise self._failure(done.errors or done.output, done.code)
        result = parse_answer(done.output, "The output of claude")
        if done.code or result.get("is_error"):
            raise self._failure(str(result.get("result") or result.get("subtype") or done.errors), done.code)
        if isinstance(answer := result.get("structured_output"), dict):
            return answer
        return parse_answer(str(result.get("result", "")), "The answer of claude")

    def _ask_codex(self, prompt: str, schema: Schema, scratch: Path) -> dict[str, Any]:
        schema_file, answer_file = scratch / "schema.json", scratch / "answer.json"
        schema_file.write_text(json.dumps(schema), encoding="utf-8")
        flags = ["exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", *self._model_flag()]
        flags += [word for feature in _CODEX_FEATURES_OFF for word in ("--disable", feature)]
        flags += [word for setting in _CODEX_SETTINGS for word in ("-c", setting)]
        done = self._run([*flags, "--output-schema", str(schema_file), "-o", str(answer_file), "-"], prompt, scratch)
        if done.code:
            raise self._failure(done.errors or done.output, done.code)
        text = answer_file.read_text(encoding="utf-8", errors="replace") if answer_file.exists() else done.output
        return parse_answer(text, "The answer of codex")

    def _model_flag(self) -> list[str]:
        return [f"--model={self.model}"] if self.model else []

    def _run(self, flags: list[str], prompt: str, scratch: Path) -> Finished:
        command = [str(self.program), *flags]
        return run_program(command, prompt, cwd=scratch, path=self.path, timeout=self.timeout, stop=self.stop)

    def _failure(self, said: str, code: int) -> ForgeError:
        lines = redact(said).strip().splitlines() or [f"exit status {code}"]
        cause = next((line for line in reversed(lines) if line.lower().startswith("error")), lines[-1])
        return ForgeError(
            f"{self.name} failed: {one_line(cause, 240).rstrip('.')}. Check that it is up to date and logged in."
        )
