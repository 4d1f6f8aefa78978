import click

from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import say, say_fields, say_json
from pipeline.stages.review.status import counts, marker_counts
from pipeline.store.base import KnowledgeBase

_LABELS = {
    "nodes": "tree nodes",
    "observations": "lessons",
    "queue": "to review",
    "entries": "rules",
    "proposals": "diffs waiting",
    "applied": "diffs written",
}


@click.command("status")
@json_option
@with_base
def command(base: KnowledgeBase, as_json: bool) -> None:
    """Count what the knowledge base holds and what awaits you.

    \b
    Examples:
      insight-forge status
      insight-forge status --json
    """
    markers = marker_counts(base.state)
    if as_json:
        places = {"project": str(base.project.root), "forge_dir": str(base.project.forge)}
        say_json({**places, **counts(base), "markers": markers})
    else:
        say(str(base.project.root), bold=True)
        named = {_LABELS.get(name, name): count for name, count in counts(base).items()}
        say_fields(named | {"markers": [f"{count} {status}" for status, count in markers.items() if count]})
