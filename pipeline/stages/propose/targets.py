"""Where a rule should go, and where we are allowed to write."""

import os
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.instructions.loading import (
    CLAUDE_NAMES,
    agents_in_use,
    claude_reads_agents_md,
    codex_choice,
    file_identity,
    hidden_by_claude_md,
    label,
    loaded_files,
    read_instructions,
)
from pipeline.instructions.managed import generated_notice, manual_span
from pipeline.instructions.pointers import behind_links, behind_pointers
from pipeline.places import claude_home, codex_home
from pipeline.project import Project
from pipeline.stages.mining.rulebook import PROJECT_RULES
from pipeline.store.events import Agent
from pipeline.store.journal import State
from pipeline.text.literal import visible

PERSONAL = "personal"
_BESIDE_GENERATED = ".claude/rules/conventions.md"


def default_targets(project: Project, state: State, *, personal: bool = False) -> list[str]:
    """One file that every agent in use loads, or else one for each agent."""
    agents = agents_in_use(state)
    if personal or project.root == Path.home():
        return [_personal_target(project, agent) for agent in agents]
    paths = [_claude_target(project, agents) if agent == "claude" else _codex_target(project) for agent in agents]
    if len(paths) > 1:
        for_claude = [paths[0], *(file.path for file in loaded_files(project, "claude"))]
        if file_identity(paths[-1]) in map(file_identity, for_claude) and not is_generated(paths[-1]):
            paths = paths[-1:]
    return [label(project, path) for path in paths]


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


def _claude_target(project: Project, agents: list[Agent]) -> Path:
    root, loaded = project.root, [file.path for file in loaded_files(project, "claude")]
    names = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", ".claude/AGENTS.md")
    if main := next((root / name for name in names if root / name in loaded), None):
        path = behind_pointers(root, main)
        return root / _BESIDE_GENERATED if is_generated(path) else path
    shares = "codex" in agents and claude_reads_agents_md(project)
    return root / ("AGENTS.md" if shares or hidden_by_claude_md(project) else "CLAUDE.md")


def _codex_target(project: Project) -> Path:
    chosen = codex_choice(project, project.root)
    return behind_pointers(project.root, chosen[0]) if chosen else project.root / "AGENTS.md"


def is_generated(path: Path) -> bool:
    """A tool writes all of it, and keeps no part for people."""
    if (file := read_instructions(path)) is None:
        return False
    count = file.text.count("\n") + 1
    return bool(generated_notice(file.outline, count)) and manual_span(file.outline, count) is None


def _personal_target(project: Project, agent: Agent) -> str:
    if agent == "claude":
        return label(project, claude_home() / "CLAUDE.md") if project.root == Path.home() else "CLAUDE.local.md"
    override = codex_home() / "AGENTS.override.md"
    return label(
        project, override if override.is_file() and override.read_bytes().strip() else codex_home() / "AGENTS.md"
    )


def resolve_target(project: Project, target: str) -> Path:
    """The real file behind a target. It is Markdown, and in the project or in an agent's home."""
    if not target.isprintable() or visible(target) != target:
        raise ForgeError("The target's name holds control characters or invisible ones. Choose another target.")
    named = behind_links(Path(os.path.abspath(project.root / os.path.expanduser(target))))
    real = Path(os.path.realpath(named))
    if real == project.forge / PROJECT_RULES:
        return real
    if real.suffix.lower() not in (".md", ".markdown", ".mdc") or ".git" in (part.lower() for part in real.parts):
        raise ForgeError(f"{target} leads to {real}, which is not a Markdown instruction file. Choose another target.")
    allowed = (project.root, claude_home(), codex_home(), Path.home() / ".agents")
    if not any(named.is_relative_to(folder) for folder in allowed):
        raise ForgeError(f"{target} is outside the project and the agents' own folders. Choose another target.")
    return real
