"""The part of a hook that opens the knowledge base. Where a project has none, it creates none."""

import json
import os
from pathlib import Path

from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError, explain
from pipeline.hooks.background import start_run
from pipeline.hooks.respond import HookCall, project_of
from pipeline.store.base import KnowledgeBase

_LOCK_WAIT_SECONDS = 0.5


def greet(call: HookCall) -> str:
    base = _existing_base(call, call.text("cwd"))
    if base is None:
        return ""
    from pipeline.hooks.briefing import brief, model_context

    try:
        base.refresh()
    except ForgeError as error:  # what is committed has been read, and will do
        call.problems.append(str(error))
    answer: dict[str, object] = {}
    if call.text("source") != "compact" and (briefing := brief(base).text()):
        answer["systemMessage"] = briefing
    if context := model_context(base, call.agent):
        answer["hookSpecificOutput"] = {"hookEventName": "SessionStart", "additionalContext": context}
    try:  # for sessions that no hook saw, such as another agent's
        start_run(str(base.project.root), str(base.project.forge))
    except OSError as error:
        call.problems.append(f"no run was started: {error}")
    return json.dumps(answer) if answer else ""


def store_markers(call: HookCall, transcript: str) -> bool:
    """False if it is worth trying again at the next call. Either way, the next run reads the transcript."""
    from pipeline.hooks.capture import capture
    from pipeline.stages.harvest.discover import Selection

    try:
        # A session belongs to the folder that it started in, wherever the agent has gone since.
        started_in = AGENTS[call.agent].reading.header(transcript).cwd
        if base := _existing_base(call, started_in if os.path.isdir(started_in) else call.text("cwd")):
            capture(base, Selection(folders=(Path(transcript),)))
    except (ForgeError, OSError) as error:
        call.problems.append(explain(error))
        return False
    return True


def _existing_base(call: HookCall, cwd: str) -> KnowledgeBase | None:
    project = project_of(call, cwd)
    return KnowledgeBase(project, lock_wait=_LOCK_WAIT_SECONDS) if project.forge.is_dir() else None
