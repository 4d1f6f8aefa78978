"""How Codex takes our skill."""

from pipeline.agents.parts import Skill

_POLICY = ("agents/openai.yaml", b"policy:\n  allow_implicit_invocation: false\n")
PART = Skill(".agents", "$insight-forge", "Their request is what follows the skill's name.", files=(_POLICY,))
