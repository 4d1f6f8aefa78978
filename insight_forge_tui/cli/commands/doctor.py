import click

from insight_forge_tui.cli.options import with_base, with_selection
from insight_forge_tui.cli.output import say, say_fields
from pipeline.instructions.loading import label
from pipeline.run import left_out, nothing_found
from pipeline.stages.harvest.discover import Selection
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.review.status import diagnose
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import estimate_tokens, plural

_FILES_NAMED = 5


@click.command("doctor")
@with_base
@with_selection
def command(base: KnowledgeBase, selection: Selection) -> int:
    """Say where we looked, and what was read, skipped or unknown.

    \b
    Examples:
      insight-forge doctor
      insight-forge doctor --fuzzy-cwd
    """
    result = diagnose(base, selection)
    say("Places", bold=True)
    say_fields({"project": base.project.root, "knowledge base": base.project.forge, "backup": base.private})
    for folder in result.folders:
        say(f"  looked in {folder}{'' if folder.exists() else ' (does not exist)'}")
    say("Transcripts", bold=True)
    say_fields(
        {
            "of this project": len(result.found.paths),
            "of other folders": result.found.elsewhere,
            "read": result.read,
            "not read yet, or empty": len(result.unread),
            "now only in the ledger": result.gone,
        }
    )
    if not result.found.paths and not result.read:
        say(f"  {nothing_found(base, selection, result.found.elsewhere)}")
    if result.found.likely:
        say(f"  {left_out(result.found)}")
    for cwd, count in result.found.unmapped.most_common():
        say(f"  not mapped: {cwd} ({count}) is not on this machine; `folder_map` can join it to a project")
    for path, cause in result.found.unreadable.items():
        say(f"  unreadable: {path}: {cause}", fg="red")
    for path in result.drifted:
        say(f"  format drift: {path} is large but yielded no message", fg="red")
    for reason, files in result.skipped.items():
        named = ", ".join(f"{name} ({count})" for name, count in files.most_common(_FILES_NAMED))
        say(f"  skipped {plural(files.total(), 'line')}, {reason}: {named}{', …' if len(files) > _FILES_NAMED else ''}")
    say("Instruction files", bold=True)
    for agent, loaded in result.instructions.items():
        if not loaded:
            say(f"  {agent}: none yet")
        for file in loaded:
            cut = f", cut after {file.cut} bytes" if file.cut else ""
            say(f"  {agent}: {label(base.project, file.path)} ({estimate_tokens(file.text)} tokens{cut})")
    Rulebook.load(base.project.forge)
    return 1 if base.problems or result.drifted or result.found.unreadable else 0
