"""How Claude Code takes our skill."""

from pipeline.agents.parts import Skill


def _front_matter(commands: list[str], hint: str) -> dict[str, object]:
    tools = [f"Bash({command}:*)" for command in commands]
    return {"argument-hint": hint, "disable-model-invocation": True, "allowed-tools": tools}


PART = Skill(".claude", "/insight-forge", "Their request: $ARGUMENTS", _front_matter)
