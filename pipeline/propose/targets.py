"""Where a rule should go, and where we are allowed to write."""

import os
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.instructions.loading import CLAUDE_NAMES, agents_in_use, label, loaded_files
from pipeline.places import claude_home, codex_home
from pipeline.project import Project
from pipeline.route.rulebook import PROJECT_RULES
from pipeline.store.events import Agent
from pipeline.store.journal import State

PERSONAL = "personal"


def default_targets(project: Project, state: State, *, personal: bool = False) -> list[str]:
    """One file that every agent in use loads, or else one for each agent."""
    agents = agents_in_use(state)
    if personal:
        return [_personal_target(project, agent) for agent in agents]
    if len(agents) == 1:
        return [_own_target(project, agents[0], agents)]
    for_codex = _own_target(project, "codex", agents)
    claude_loads = {os.path.realpath(file.path) for file in loaded_files(project, "claude")}
    for_claude = _own_target(project, "claude", agents)
    return (
        [for_codex]
        if os.path.realpath(project.root / for_codex) in claude_loads
        else list(dict.fromkeys([for_claude, for_codex]))
    )


def target_choices(project: Project, state: State) -> list[str]:
    """Every file that it makes sense to offer."""
    loaded = [file.path for agent in agents_in_use(state) for file in loaded_files(project, agent)]
    existing = [label(project, path) for path in loaded if path.is_relative_to(project.root) and path.suffix == ".md"]
    personal = default_targets(project, state, personal=True)
    return list(dict.fromkeys(default_targets(project, state) + existing + personal))


def is_loaded(project: Project, state: State, target: str) -> bool:
    """Whether an agent in use loads the file, or would once it exists, at the start or for some paths."""
    path, agents = resolve_target(project, target), agents_in_use(state)
    known = [project.root / os.path.expanduser(name) for name in target_choices(project, state)]
    known += [file.path for agent in agents for file in loaded_files(project, agent)]
    if str(path) in map(os.path.realpath, known):
        return True
    if "claude" in agents:
        folders = (project.root / ".claude/rules", claude_home() / "rules")
        if path.name in CLAUDE_NAMES or any(path.is_relative_to(folder) for folder in folders):
            return True
    return "codex" in agents and path.name in ("AGENTS.md", "AGENTS.override.md")


def _own_target(project: Project, agent: Agent, agents: list[Agent]) -> str:
    loaded = [
        label(project, file.path) for file in loaded_files(project, agent) if file.path.is_relative_to(project.root)
    ]
    if agent == "codex":
        return next((name for name in loaded if "/" not in name), "AGENTS.md")
    main = next((name for name in ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md") if name in loaded), None)
    if main and "AGENTS.md" in loaded and _only_imports(project.root / main):
        return "AGENTS.md"
    hides_agents = any(
        os.path.basename(file.path) in CLAUDE_NAMES and not file.path.is_relative_to(claude_home())
        for file in loaded_files(project, agent)
    )
    return main or ("CLAUDE.md" if agents == ["claude"] or hides_agents else "AGENTS.md")


def _only_imports(path: Path) -> bool:
    return all(line.lstrip().startswith((b"@", b"#")) for line in path.read_bytes().splitlines() if line.strip())


def _personal_target(project: Project, agent: Agent) -> str:
    if agent == "claude":
        return "CLAUDE.local.md"
    override = codex_home() / "AGENTS.override.md"
    return label(project, override if override.is_file() else codex_home() / "AGENTS.md")


def resolve_target(project: Project, target: str) -> Path:
    """The real file behind a target. It is Markdown, and in the project or in an agent's home."""
    if not target.isprintable():
        raise ForgeError("The target's name holds control characters. Choose another target.")
    named = Path(os.path.abspath(project.root / os.path.expanduser(target)))
    real = Path(os.path.realpath(named))
    if real == project.forge / PROJECT_RULES:
        return real
    if real.suffix.lower() not in (".md", ".markdown", ".mdc") or ".git" in (part.lower() for part in real.parts):
        raise ForgeError(f"{target} leads to {real}, which is not a Markdown instruction file. Choose another target.")
    allowed = (project.root, claude_home(), codex_home(), Path.home() / ".agents")
    if not any(named.is_relative_to(folder) for folder in allowed):
        raise ForgeError(f"{target} is outside the project and the agents' own folders. Choose another target.")
    return real
