"""Notices that guards are on while their hook is gone, as after `git clean` or in a new worktree."""

from pipeline.errors import ForgeError
from pipeline.project import Project
from pipeline.stages.guards.enforced import enforced_path, read_enforced


def unhooked_notices(project: Project) -> list[str]:
    """Only the person may put the hook back, so each notice says how."""
    guards = read_enforced(enforced_path(project.main))
    if not guards:
        return []
    from pipeline.hooks.settings import without_guard_hook
    from pipeline.hooks.setup import agents_present

    try:
        paths = without_guard_hook(project, agents_present("hooks"))
    except ForgeError as error:
        return [f"Guards may not be enforced. {error}"]
    fix = f"`insight-forge guards enforce {next(iter(guards))}` puts it there, for all guards."
    return [f"No guard is enforced by {path}, which lacks the hook. {fix}" for path in paths]
