from pathlib import Path
from typing import TYPE_CHECKING

import click

from insight_forge_tui.cli.options import json_option, with_project
from insight_forge_tui.cli.output import pick, say, say_json, styled, warn
from pipeline.errors import ForgeError
from pipeline.extras.bundles.model import DEFAULT_PROFILE, PROFILES, Bundle, Profile
from pipeline.project import Project
from pipeline.text.literal import one_line, plural

if TYPE_CHECKING:
    from pipeline.extras.bundles.gates import Verification

_PATH = click.Path(path_type=Path)


@click.group("bundle", no_args_is_help=False)
def command() -> None:
    """Export one request and its tool loop, redacted and verifiable.

    \b
    Examples:
      insight-forge bundle list session.jsonl
      insight-forge bundle create session.jsonl --segment 3 -o fix.json
      insight-forge bundle verify fix.json
    """


@command.command("list")
@click.argument("transcript", metavar="FILE", type=_PATH)
@json_option
@with_project
def list_segments(_: Project, transcript: Path, as_json: bool) -> None:
    """List a transcript's segments: one for each user turn.

    \b
    Examples:
      insight-forge bundle list session.jsonl
    """
    from pipeline.extras.bundles.index import index_transcript

    index = index_transcript(transcript)
    if as_json:
        fields = ("line", "time", "prompt", "calls", "tools", "capabilities")
        say_json([{"segment": s.number} | pick(s, *fields) for s in index.segments])
        return
    lines = [
        f"{segment.number:>4}  {segment.time[:16].replace('T', ' '):16}  {plural(segment.calls, 'call'):>9}  "
        + one_line(segment.prompt, 64)
        for segment in index.segments
    ]
    say("\n".join(lines))
    left_out = ", ".join(f"{kind} ×{count}" for kind, count in sorted(index.excluded.items())) or "nothing"
    warn(f"{plural(len(index.segments), 'segment')} in {plural(index.records, 'record')}. Left out: {left_out}.")


@command.command("create")
@click.argument("transcript", metavar="[FILE]", type=_PATH, required=False)
@click.option("--segment", type=click.IntRange(min=1), metavar="N", help="Its number in `bundle list`.")
@click.option("--node", metavar="ID", help="Instead of FILE and --segment: the turn in which this tree node happened.")
@click.option("--profile", type=click.Choice(PROFILES), default=DEFAULT_PROFILE, show_default=True,
              help="none keeps secrets; full also drops arguments, output and the agent's words.")  # fmt: skip
@click.option("--output", "-o", type=_PATH, metavar="OUT", help="Default: a name made from the request.")
@with_project
def create(
    project: Project,
    transcript: Path | None,
    segment: int | None,
    node: str | None,
    profile: Profile,
    output: Path | None,
) -> None:
    """Write one segment as a bundle, and show its gate verdicts.

    \b
    Examples:
      insight-forge bundle create session.jsonl --segment 3 -o fix.json
      insight-forge bundle create --node N12 --profile full
    """
    from pipeline.extras.bundles.build import create_bundle
    from pipeline.extras.bundles.files import default_name, save_bundle
    from pipeline.extras.bundles.gates import verify

    if transcript and segment and not node:
        bundle = create_bundle(transcript, segment, profile)
    elif node and not transcript and not segment:
        bundle = _of_node(project, node, profile)
    else:
        raise click.UsageError("Give FILE and --segment, or --node.")
    output = output or Path(default_name(bundle))
    save_bundle(bundle, output)
    say(f"Wrote {output}: {plural(bundle.trace.step_count, 'step')}, profile {profile}.")
    if profile == "none":
        warn("Nothing was redacted: the file holds any secret that the segment does.")
    _report(verify(bundle), as_json=False)


@command.command("verify")
@click.argument("path", metavar="BUNDLE", type=_PATH)
@json_option
@with_project
def verify_file(_: Project, path: Path, as_json: bool) -> None:
    """Run the six gates; the exit status is 1 if one fails. Nothing in the bundle is executed.

    \b
    Examples:
      insight-forge bundle verify fix.json
    """
    from pipeline.extras.bundles.files import load_bundle
    from pipeline.extras.bundles.gates import verify

    _report(verify(load_bundle(path)), as_json=as_json)


def _of_node(project: Project, typed: str, profile: Profile) -> Bundle:
    from pipeline.extras.bundles.build import bundle_of_node
    from pipeline.stages.review.lookup import find
    from pipeline.store.base import KnowledgeBase
    from pipeline.store.records import Node

    base = KnowledgeBase.open(project)
    node = find(base.state, typed)
    if not isinstance(node, Node):
        raise ForgeError(f"{node.id} is not a node of the exploration tree. Their ids start with N.")
    return bundle_of_node(base, node, profile)


def _report(result: "Verification", *, as_json: bool) -> None:
    if as_json:
        say_json(pick(result, "passed", "gates", "cycles", "out_of_phase"))
    else:
        for verdict in result.gates:
            mark = styled("PASS", fg="green") if verdict.passed else styled("FAIL", fg="red")
            click.echo(f"{mark}  {verdict.gate:20}  {styled(verdict.detail)}")
        say(f"Phase order: {plural(result.cycles, 'cycle')}, {plural(len(result.out_of_phase), 'step')} out of order.")
    if not result.passed:
        raise SystemExit(1)
