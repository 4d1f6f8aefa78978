"""Where a rule should go, and where we are allowed to write."""

import os
from itertools import combinations
from pathlib import Path

from pipeline.agents.protocol import Agent
from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError
from pipeline.instructions.loading import SHARED_NAME, agents_in_use, file_identity, label, loaded_files
from pipeline.instructions.pointers import behind_links, behind_pointers, is_generated
from pipeline.project import Project
from pipeline.stages.mining.rulebook import PROJECT_RULES
from pipeline.store.journal import State
from pipeline.text.literal import visible

PERSONAL = "personal"
_SUFFIXES = (".md", ".markdown", ".mdc")


def default_targets(project: Project, state: State, *, personal: bool = False) -> list[str]:
    """The fewest files that reach every agent in use. Of equally few, those with AGENTS.md."""
    agents = [AGENTS[name] for name in agents_in_use(state)]
    if personal or project.root == Path.home():
        return list(dict.fromkeys(_personal_target(project, agent) for agent in agents))
    own = [agent.instructions.target(project) for agent in agents]
    if len(agents) == 1:
        return [label(project, own[0])]
    shared = behind_pointers(project.root, project.root / SHARED_NAME)
    reached = {
        path: {at for at, agent in enumerate(agents) if _reaches(project, path, agent, own[at])}
        for path in dict.fromkeys([shared, *reversed(own)])
    }
    choices = (paths for count in range(1, len(agents) + 1) for paths in combinations(reached, count))
    fewest = next(paths for paths in choices if len({at for path in paths for at in reached[path]}) == len(agents))
    return [label(project, path) for path in sorted(fewest, key=lambda path: min(reached[path]))]


def _reaches(project: Project, path: Path, agent: Agent, own: Path) -> bool:
    """A generated file is used only for an agent that has no other."""
    if path == own or is_generated(path):
        return path == own
    known = [own, *(file.path for file in loaded_files(project, agent.name))]
    return file_identity(path) in map(file_identity, known) or agent.instructions.would_load(project, path)


def habit_targets(project: Project, agents: list[str]) -> list[str]:
    """For each agent, the file that it loads in every project, or failing that its personal file in this one."""
    files = [(AGENTS[name], AGENTS[name].instructions.global_target()) for name in agents]
    return [label(project, path) if path else _personal_target(project, agent) for agent, path in files]


def _personal_target(project: Project, agent: Agent) -> str:
    everywhere = agent.instructions.global_target()
    if everywhere is None or (agent.private_names and project.root != Path.home()):
        return agent.private_names[0]
    return label(project, everywhere)


def target_choices(project: Project, state: State) -> list[str]:
    """Every file that it makes sense to offer."""
    loaded = [file.path for agent in agents_in_use(state) for file in loaded_files(project, agent)]
    existing = [
        label(project, path) for path in loaded if path.is_relative_to(project.root) and path.suffix in _SUFFIXES
    ]
    personal = default_targets(project, state, personal=True)
    return list(dict.fromkeys(default_targets(project, state) + existing + personal))


def nested_targets(project: Project, state: State) -> list[str]:
    """The instruction files in subfolders that an agent in use would load there. It walks the whole project."""
    from pipeline.instructions.tree import FileTree

    if project.root == Path.home():
        return []
    tree = FileTree(project.root)
    names = {name for agent in agents_in_use(state) for name in AGENTS[agent].instruction_names}
    found = (path for path in tree.named(*names) if "/" in path and path.endswith(_SUFFIXES))
    return [path for path in found if os.path.isfile(project.root / path) and not tree.is_foreign(path)]


def is_loaded(project: Project, state: State, target: str) -> bool:
    """Whether an agent in use loads the file, or would once it exists, at the start or for some paths."""
    path, agents = resolve_target(project, target), agents_in_use(state)
    known = [project.root / os.path.expanduser(name) for name in target_choices(project, state)]
    known += [file.path for agent in agents for file in loaded_files(project, agent)]
    if str(path) in map(os.path.realpath, known):
        return True
    own = [AGENTS[agent] for agent in agents]
    rules = [(agent, Path(agent.rules_folder)) for agent in own if agent.rules_folder]
    folders = [folder for agent, name in rules for folder in (project.root / name, agent.home() / name.name)]
    return any(path.name in agent.instruction_names for agent in own) or any(map(path.is_relative_to, folders))


def resolve_target(project: Project, target: str) -> Path:
    """The real file behind a target. It is Markdown, and in the project or in an agent's home."""
    if not target.isprintable() or visible(target) != target:
        raise ForgeError("The target's name holds control characters or invisible ones. Choose another target.")
    named = behind_links(Path(os.path.abspath(project.root / os.path.expanduser(target))))
    real = Path(os.path.realpath(named))
    if real == project.forge / PROJECT_RULES:
        return real
    if real.suffix.lower() not in _SUFFIXES or ".git" in (part.lower() for part in real.parts):
        raise ForgeError(f"{target} leads to {real}, which is not a Markdown instruction file. Choose another target.")
    homes = (folder for agent in AGENTS.values() for folder in agent.writable_folders())
    if not named.is_relative_to(project.root) and not any(map(named.is_relative_to, homes)):
        raise ForgeError(f"{target} is outside the project and the agents' own folders. Choose another target.")
    return real
