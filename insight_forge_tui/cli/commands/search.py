import click

from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import pick, say, say_json, styled, warn
from pipeline.stages.harvest.history import History
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.review.search import TypedTurns
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import one_line


@click.command("search")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@json_option
@with_base
def command(base: KnowledgeBase, words: tuple[str, ...], as_json: bool) -> None:
    """Find words in what you typed to your agents.

    A line matches if it has every word, in any letter case. Lines with the whole phrase come first, newest first.

    \b
    Examples:
      insight-forge search "force push"
      insight-forge search --json -- --no-verify
    """
    if not (text := " ".join(words).strip()):
        raise click.UsageError("TEXT is empty.")
    history = History.of_turns(base.ledger.batches())
    found = [hit.evidence for hit in TypedTurns(history, Rulebook.load(base.project.forge)).search(text)]
    if not history.transcripts:
        warn("No session has been read yet. Start with `insight-forge run`.")
    if as_json:
        say_json([pick(cited, "file", "line", "quote", "timestamp") for cited in found])
        return
    for cited in found:
        place = styled(f"{cited.timestamp[:10]}  {one_line(cited.file)}:{cited.line}", dim=True)
        click.echo(f"{place}\n  {styled(one_line(cited.quote))}")
    if history.transcripts and not found:
        say("You typed no line with all of these words.")
