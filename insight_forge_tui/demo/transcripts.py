"""Writes transcripts in the shapes that Claude Code and Codex use."""

import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self
from uuid import NAMESPACE_URL, uuid5


class Script:
    """A session, built step by step. Each step is appended to the file at once, as a running agent would."""

    path: Path

    def __init__(self, name: str, cwd: Path, start: datetime) -> None:
        self.session = str(uuid5(NAMESPACE_URL, name))
        self.cwd = str(cwd)
        self._time = start
        self._count = 0

    def _next_id(self) -> str:
        self._count += 1
        return str(uuid5(NAMESPACE_URL, f"{self.session}/{self._count}"))

    def write(self, row: dict[str, Any]) -> Self:
        self._time += timedelta(seconds=20)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps({"timestamp": self._time.strftime("%Y-%m-%dT%H:%M:%S.000Z"), **row}) + "\n")
        return self


class ClaudeScript(Script):
    def __init__(self, home: Path, name: str, cwd: Path, start: datetime) -> None:
        super().__init__(name, cwd, start)
        folder = "".join(char if char.isascii() and char.isalnum() else "-" for char in self.cwd)[:200]
        self.path = home / "projects" / folder / f"{self.session}.jsonl"
        self._parent: str | None = None

    def row(self, role: str, content: object, **extra: object) -> Self:
        parent, self._parent = self._parent, self._next_id()
        where = {"uuid": self._parent, "parentUuid": parent, "sessionId": self.session, "cwd": self.cwd}
        return self.write({"type": role, **where, "message": {"role": role, "content": content}, **extra})

    def tool(self, name: str, given: object, output: str, *, error: bool = False, **extra: object) -> Self:
        call = self._next_id()
        self.row("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}])
        return self.row(
            "user", [{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": error}], **extra
        )

    def user(self, text: str) -> Self:
        return self.row("user", text)

    def agent(self, text: str) -> Self:
        return self.row("assistant", [{"type": "text", "text": text}])

    def ran(self, command: str, output: str = "", code: int = 0) -> Self:
        return self.tool(
            "Bash", {"command": command}, f"Exit code {code}\n{output}" if code else output, error=bool(code)
        )

    def edited(self, path: str) -> Self:
        return self.tool("Edit", {"file_path": f"{self.cwd}/{path}"}, "updated")

    def declined(self, command: str, feedback: str) -> Self:
        return self.tool("Bash", {"command": command}, "Rejected", error=True, userFeedback=feedback)

    def refused(self, command: str, reason: str) -> Self:
        return self.tool("Bash", {"command": command}, f"PreToolUse:Bash hook error: {reason}", error=True)

    def refused_edit(self, path: str, reason: str) -> Self:
        return self.tool(
            "Edit", {"file_path": f"{self.cwd}/{path}"}, f"PreToolUse:Edit hook error: {reason}", error=True
        )

    def sent_back(self, reason: str) -> Self:
        return self.row("user", f"Stop hook feedback:\n{reason}", isMeta=True)

    def asked(self, question: str, options: list[str], answer: str) -> Self:
        questions = [{"question": question, "options": [{"label": option} for option in options]}]
        result = {"questions": questions, "answers": {question: answer}}
        return self.tool("AskUserQuestion", {"questions": questions}, "Answered", toolUseResult=result)


class CodexScript(Script):
    def __init__(self, home: Path, name: str, cwd: Path, start: datetime) -> None:
        super().__init__(name, cwd, start)
        self.path = home / f"sessions/{start:%Y/%m/%d}/rollout-{start:%Y-%m-%dT%H-%M-%S}-{self.session}.jsonl"
        header = {"id": self.session, "cwd": self.cwd, "source": "cli", "history_mode": "paginated"}
        self.write({"type": "session_meta", "payload": header})

    def item(self, kind: str, **fields: object) -> Self:
        item = {"type": kind, "id": self._next_id(), **fields}
        return self.write({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})

    def user(self, text: str) -> Self:
        self.write({"type": "event_msg", "payload": {"type": "task_started", "turn_id": self._next_id()}})
        return self.item("UserMessage", content=[{"type": "text", "text": text}])

    def agent(self, text: str) -> Self:
        message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        return self.write({"type": "response_item", "payload": message})

    def ran(self, command: str, output: str = "", code: int = 0) -> Self:
        outcome = {"status": "failed" if code else "completed", "exit_code": code, "aggregated_output": output}
        return self.item("CommandExecution", command=["bash", "-lc", command], cwd=f"file://{self.cwd}", **outcome)

    def edited(self, path: str) -> Self:
        return self.item("FileChange", changes={f"{self.cwd}/{path}": {"type": "update"}}, status="completed")

    def refused(self, command: str, reason: str) -> Self:
        return self._blocked(f"await tools.exec_command({json.dumps({'cmd': command})});", reason)

    def refused_edit(self, path: str, reason: str) -> Self:
        return self._blocked(f"*** Begin Patch\n*** Update File: {path}\n*** End Patch", reason)

    def sent_back(self, reason: str) -> Self:
        content = [{"type": "input_text", "text": f'<hook_prompt hook_run_id="stop">{reason}</hook_prompt>'}]
        return self.write({"type": "response_item", "payload": {"type": "message", "role": "user", "content": content}})

    def _blocked(self, script: str, reason: str) -> Self:
        call = self._next_id()
        output = f"Script failed\nOutput:\nScript error:\nCommand blocked by PreToolUse hook: {reason}"
        for fields in (
            {"type": "custom_tool_call", "input": script},
            {"type": "custom_tool_call_output", "output": output},
        ):
            self.write({"type": "response_item", "payload": {"call_id": call, **fields}})
        return self


SCRIPTS: dict[str, type[ClaudeScript | CodexScript]] = {"claude": ClaudeScript, "codex": CodexScript}
