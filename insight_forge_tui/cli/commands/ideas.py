import click

from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import say, say_json
from pipeline.extras.notes import ideas
from pipeline.stages.mature.advance import stale_day
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import one_line


@click.command("ideas")
@click.option("--adopt", metavar="ID", help="You have taken it up. It becomes no rule.")
@click.option("--drop", metavar="ID", help="You will not.")
@click.option("--keep", metavar="ID", help="It is still open, and no longer stale.")
@click.option("--all", "everything", is_flag=True, help="List adopted and dropped ideas too.")
@json_option
@with_base
def command(base: KnowledgeBase, adopt: str, drop: str, keep: str, everything: bool, as_json: bool) -> None:
    """List your ideas, or adopt, drop or keep one.

    \b
    Examples:
      insight-forge ideas
      insight-forge ideas --adopt O12
    """
    verdicts = [(act, typed) for act, typed in ((ideas.adopt, adopt), (ideas.drop, drop), (ideas.keep, keep)) if typed]
    messages = [act(base, typed).message for act, typed in verdicts]
    stale_from = stale_day(base.state)
    staged = [(idea, ideas.stage_of(idea, stale_from)) for idea in ideas.ideas(base.state)]
    shown = [(idea, stage) for idea, stage in staged if everything or stage not in ("adopted", "dropped")]
    if as_json:
        say_json(
            [{"id": o.id, "text": o.context or o.rule, "state": stage, "noted": o.timestamp} for o, stage in shown]
        )
        return
    lines = [f"{idea.id:<5} {stage:<10} {idea.timestamp[:10]}  {one_line(idea.rule)}" for idea, stage in shown]
    say("\n".join(messages or lines) or "No ideas. `insight-forge note --kind idea TEXT` records one.")
