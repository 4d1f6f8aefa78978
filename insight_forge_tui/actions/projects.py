"""Choosing another project."""

from collections.abc import Callable

from insight_forge_tui.backend import Backend, describe_failure, in_thread
from insight_forge_tui.messages import ChoiceRequested, ProblemFound, StatusRequested
from pipeline.errors import ForgeError
from pipeline.extras.projects.listing import Listed, list_projects
from pipeline.extras.projects.wording import rows

_WIDEST_DIALOG = 96
_FRAME = 5


async def offer_projects(backend: Backend, width: int, leave: Callable[[Listed], object]) -> None:
    """Lists the projects. `leave` is called with the chosen one, unless that is open already or cannot be opened."""
    current = backend.base.project.main

    def choose(project: Listed) -> None:
        if project.problem:
            backend.post(ProblemFound(project.problem, failed=True))
        elif project.path != current and backend.client:
            from insight_forge_tui.actions.models import offer_to_stop

            offer_to_stop(backend, "Stop it and switch", lambda: leave(project))
        elif project.path != current:
            leave(project)

    try:
        projects = (await in_thread(list_projects)).projects
    except (ForgeError, OSError) as error:
        backend.post(ProblemFound(describe_failure(error), failed=True))
        return
    if projects:
        backend.post(project_choice(projects, width, choose, str(current)))
    else:
        backend.post(StatusRequested("No project has transcripts yet."))


def project_choice(
    projects: list[Listed], width: int, then: Callable[[Listed], object], current: str = ""
) -> ChoiceRequested:
    """`width` is the terminal's."""
    by_path = {str(project.path): project for project in projects}
    labels = rows(projects, min(_WIDEST_DIALOG, width) - _FRAME)
    return ChoiceRequested("Projects", dict(zip(by_path, labels, strict=True)), lambda p: then(by_path[p]), current)
