import click

from insight_forge_tui.cli.options import json_option, with_project
from insight_forge_tui.cli.output import pick, say, say_json, warn
from pipeline.extras.projects.listing import list_projects
from pipeline.extras.projects.wording import rows
from pipeline.project import Project
from pipeline.text.literal import plural

_FOLDERS_NAMED = 3


@click.command("projects")
@json_option
@with_project
def command(project: Project, as_json: bool) -> None:
    """List your projects, with what awaits review in each. It creates nothing.

    \b
    Examples:
      insight-forge projects
      insight-forge projects --json
    """
    listing = list_projects()
    if as_json:
        say_json(
            [
                {"path": str(listed.path), "sessions": len(listed.sessions)}
                | pick(listed, "waiting", "proposals", "conflicts", "last_activity")
                | {"read": listed.forge is not None, "problem": listed.problem or None}
                for listed in listing.projects
            ]
        )
    else:
        for row in rows(listing.projects):
            say(row)
        if not listing.projects:
            warn("No project has transcripts. `insight-forge doctor` says where we looked.")
    for listed in listing.projects:
        if listed.problem:
            warn(listed.problem)
    for path, cause in listing.unreadable.items():
        warn(f"Could not read {path}: {cause}.")
    if listing.gone:
        folders = ", ".join(folder for folder, _ in listing.gone.most_common(_FOLDERS_NAMED))
        warn(
            f"Left out {plural(listing.gone.total(), 'transcript')} from folders that are not here, such as {folders}. "
            "The setting `folder_map` joins them to a project."
        )
