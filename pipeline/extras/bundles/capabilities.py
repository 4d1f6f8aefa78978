"""What a tool call needs of its host. It follows from names alone, so it can be checked with the arguments gone."""

import re
from functools import lru_cache

from pipeline.extras.bundles.model import ToolCall

_TOOLS = {
    "&host.shell": """Bash BashOutput KillBash KillShell Monitor PowerShell container.exec exec_command local_shell
        shell shell_command write_stdin""",
    "&host.fs_read": "Glob Grep LS LSP NotebookRead Read grep_files list_dir read_file view_image",
    "&host.fs_write": "Edit EnterWorktree ExitWorktree MultiEdit NotebookEdit Write apply_patch",
    "&host.script": "exec js_repl wait",
    "&net.fetch": "WebFetch",
    "&net.search": "WebSearch web_search",
    "&agent.delegate": """Agent SendMessage Task TaskOutput TaskStop TeamCreate TeamDelete close_agent list_agents
        resume_agent send_input send_message spawn_agent wait_agent""",
    "&agent.skill": "Skill SlashCommand",
    "&user.ask": "AskUserQuestion ExitPlanMode request_user_input request_user_input_async",
    "ambient": "EnterPlanMode TaskCreate TaskGet TaskList TaskUpdate TodoWrite ToolSearch tool_search update_plan",
}
_CAPABILITY = {tool: capability for capability, tools in _TOOLS.items() for tool in tools.split()}


def split_tool(name: str) -> tuple[str, str]:
    """The MCP server, or "", and the tool's own name."""
    if not name.startswith("mcp__"):
        return "", name
    server, _, tool = name.removeprefix("mcp__").rpartition("__")
    return server or tool, tool


@lru_cache(maxsize=1024)
def capability_of(server: str, tool: str) -> str:
    if server:
        return f"&mcp.{_word(server)}"
    return _CAPABILITY.get(tool) or f"&tool.{_word(tool)}"


def capabilities_of(call: ToolCall) -> set[str]:
    return {capability_of(*tool) for tool in [(call.server, call.name), *map(split_tool, call.nested)]}


def _word(name: str) -> str:
    return re.sub(r"[^a-z]+", "_", name.lower()).strip("_") or "unnamed"
