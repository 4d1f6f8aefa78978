"""Answers one hook call. Most calls have nothing to store, so everything slow is imported only where it is needed."""

import json
import os
import time

from pipeline.agents.registry import AGENTS
from pipeline.hooks.background import start_run
from pipeline.hooks.bookmark import Bookmark
from pipeline.hooks.guarding import guard
from pipeline.hooks.new_lines import scan_new_lines
from pipeline.text.markers import find_markers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pipeline.project import Project

PAYLOAD_LIMIT = 16 << 20
_LAG_POLLS = 10
_POLL_SECONDS = 0.05

# No line of these may start with a marker: an agent that repeated it would be captured.
REFLECTION = (
    "Insight Forge: this was a long session and nothing from it has been recorded. Look back over it. "
    "If it taught something that a later session in this project needs and could not read from the code, "
    "write each lesson as one self-contained sentence on a line of its own, outside code, starting with "
    "LEARNED:, PATTERN:, ANTIPATTERN: or DECISION:. Give three at most, with file:line where it helps, and no secrets. "
    "If nothing is worth keeping, say so in one line. Do no other work. You will not be asked again."
)
BEFORE_COMPACTION = (
    "Insight Forge: end the summary with any lasting lessons about this project that have not been recorded yet "
    "(surprises, approaches that failed, decisions and their reasons), and with a reminder to state each once "
    "in a later reply, on a line starting with LEARNED:, PATTERN:, ANTIPATTERN: or DECISION:."
)


class HookCall:
    """What the client sent, and what the hook's command line adds."""

    def __init__(self, payload: bytes, agent: str, project: str = "", forge: str = "", guards: str = "") -> None:
        if len(payload) > PAYLOAD_LIMIT:
            raise ValueError(f"the payload is over {PAYLOAD_LIMIT >> 20} MB")
        self.fields = json.loads(payload)
        if not isinstance(self.fields, dict):
            raise ValueError("the payload is not a JSON object")
        self.agent, self.project, self.forge = agent, project, forge
        self.guards = guards
        """Set for a hook that only enforces guards: the folder that lists them."""
        self.hooks = AGENTS[agent].hooks
        self.continued = bool(self.fields.get("stop_hook_active"))
        self.problems: list[str] = []

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""


def respond(call: HookCall) -> str:
    """What to print. Each client refuses output that it does not expect at that event, so "" is the usual answer."""
    event = call.text("hook_event_name")
    try:
        if event in dict(call.hooks.guard_events) and (answer := guard(call)):
            return answer
    except Exception as error:  # the call goes through, and markers are still captured
        call.problems.append(f"guards were not checked: {error!r}")
    if call.guards:
        return ""
    if event == "SessionStart":
        from pipeline.hooks.session import greet

        return greet(call)
    if event not in ("Stop", "SubagentStop", "PreCompact"):
        return ""
    delegated = call.text("agent_transcript_path") if event == "SubagentStop" else ""
    path = os.path.expanduser(delegated or call.text("transcript_path"))
    if os.path.isfile(path):
        bookmark = Bookmark(delegated or call.text("session_id") or path)
        if event != "SubagentStop":
            _read_thresholds(call, bookmark)
        _catch_up(call, path, bookmark)
        if event == "Stop":
            _keep_current(call, path, bookmark)
        bookmark.save()
        due = event == "Stop" and not call.continued and bookmark.substantial and not bookmark.captured
        if due and bookmark.claim_reflection():
            return json.dumps({"decision": "block", "reason": REFLECTION})
    return BEFORE_COMPACTION if event == "PreCompact" and call.hooks.guides_compaction else ""


def _catch_up(call: HookCall, path: str, bookmark: Bookmark) -> None:
    scan_new_lines(call.hooks, path, bookmark)
    if find_markers(call.text("last_assistant_message")):
        bookmark.captured = True
        for _ in range(_LAG_POLLS):  # the file can lag behind the payload
            if bookmark.unstored:
                break
            time.sleep(_POLL_SECONDS)
            scan_new_lines(call.hooks, path, bookmark)
    if bookmark.unstored:
        from pipeline.hooks.session import store_markers

        bookmark.unstored = not store_markers(call, path)


def _keep_current(call: HookCall, path: str, bookmark: Bookmark) -> None:
    """Start a run if the transcript has grown. The project is looked up once in a session, since that is slow."""
    if (size := os.path.getsize(path)) == bookmark.size_at_run:
        return
    try:
        if not bookmark.forge:
            project = project_of(call, call.text("cwd"))
            bookmark.root, bookmark.forge = str(project.root), str(project.forge)
        start_run(bookmark.root, bookmark.forge)
        bookmark.size_at_run = size
    except Exception as error:  # the hook's other work goes on
        call.problems.append(f"no run was started: {error}")


def project_of(call: HookCall, cwd: str) -> "Project":
    from pathlib import Path

    from pipeline.project import Project, enclosing_checkout, real_path

    folder = real_path(Path(call.project or cwd))
    root = folder if call.project else enclosing_checkout(folder) or folder
    return Project.locate(root, Path(call.forge) if call.forge else None)


def _read_thresholds(call: HookCall, bookmark: Bookmark) -> None:
    if bookmark.config_file and _modified(bookmark.config_file) == bookmark.config_time:
        return
    from pipeline.config import Config, config_path, load_config
    from pipeline.errors import ForgeError

    bookmark.config_file = str(config_path())
    bookmark.config_time = _modified(bookmark.config_file)
    try:
        config = load_config()
    except ForgeError as error:
        config = Config()
        call.problems.append(str(error))
    bookmark.least_tool_turns, bookmark.least_user_messages = config.reflect_tool_turns, config.reflect_user_messages
    # Counting stops at the thresholds, so new ones need a new count.
    bookmark.offset = bookmark.seal = bookmark.tool_turns = bookmark.user_messages = 0


def _modified(path: str) -> int:
    return os.stat(path).st_mtime_ns if os.path.exists(path) else 0
