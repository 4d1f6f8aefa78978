from typing import BinaryIO

import click

from insight_forge_tui.cli.listing import quotes_json, say_quote_line
from insight_forge_tui.cli.options import confirm, json_option, with_base, yes_option
from insight_forge_tui.cli.output import say, say_json, warn
from pipeline.errors import ForgeError
from pipeline.hooks.unhooked import unhooked_notices
from pipeline.stages.guards.enforced import enforced_path, read_enforced
from pipeline.stages.guards.library import GuardInForce, add_guard, find_guard, guards_in_force, remove_guard
from pipeline.stages.guards.outcomes import Replay
from pipeline.stages.guards.replay import Replayer
from pipeline.stages.guards.syntax import LONGEST_GUARD, described, fields_of
from pipeline.stages.harvest.history import History
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Evidence
from pipeline.text.literal import one_line, plural

_MOST_QUOTES = 10


class _Guards(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """With no subcommand it lists."""
        lists = not args or (args[0].startswith("-") and args[0] not in ("-h", "--help"))
        return super().parse_args(ctx, ["list", *args] if lists else args)


@click.group("guards", cls=_Guards)
def command() -> None:
    """See which rules the agent keeps, and make it keep the rest.

    A guard is a rule in a form that code can check. With no subcommand, they are listed.

    \b
    Examples:
      insight-forge guards
      insight-forge guards add guard.yaml
      insight-forge guards enforce G1A2B3C
    """


@command.command("list")
@json_option
@with_base
def list_guards(base: KnowledgeBase, as_json: bool) -> None:
    """List the guards, least kept first.

    \b
    Examples:
      insight-forge guards --json
    """
    guards = guards_in_force(base)
    replays = _replayed(base, guards)
    guards.sort(key=lambda guard: replays[guard.id].rank)
    if as_json:
        say_json([_guard_json(guard, replays[guard.id]) for guard in guards])
    else:
        for guard in guards:
            _say_guard(guard, replays[guard.id])
        if not guards:
            say("No rule has a guard yet. `insight-forge distill` finds some, and `guards add` takes yours.")
        elif not base.ledger.progress():
            warn("No session has been read, so nothing was replayed. `insight-forge run` reads them.")
    for key in read_enforced(enforced_path(base.project.main)).keys() - replays.keys():
        warn(f"{key} does nothing while its rule is in no instruction file. `insight-forge guards off {key}` ends it.")
    for notice in unhooked_notices(base.project):
        warn(notice)


@command.command()
@click.argument("file", type=click.File("rb"))
@with_base
def add(base: KnowledgeBase, file: BinaryIO) -> None:
    """Add one guard, from a YAML file or from - for stdin.

    \b
    Examples:
      echo '{rule: Use pnpm., never: {command: npm, instead: pnpm}}' | insight-forge guards add -
    """
    try:
        text = file.read(4 * LONGEST_GUARD + 4).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ForgeError("The guard is not UTF-8 text. Save it as UTF-8.") from None
    guard = add_guard(base, text)
    say(f"Added {guard.id}. `insight-forge guards enforce {guard.id}` makes the agent keep it.")
    _say_guard(guard, _replayed(base, [guard])[guard.id])


@command.command()
@click.argument("guard_id", metavar="ID")
@yes_option
@with_base
def enforce(base: KnowledgeBase, guard_id: str, yes: bool) -> None:
    """Show what a guard would have stopped, ask, and have a hook enforce it.

    \b
    Examples:
      insight-forge guards enforce G1A2B3C
    """
    from insight_forge_tui.cli.installing import say_steps
    from pipeline.hooks import enforcing
    from pipeline.hooks.setup import left_to_do

    guard = find_guard(base, guard_id)
    replay = _replayed(base, [guard])[guard.id]
    _say_guard(guard, replay)
    say(f"It would have {enforcing.would_have(guard, len(replay.stops))}.")
    _say_quotes([case.cite() for case in replay.stops])
    if asked := [case.request for case in replay.cases if case.request]:
        say(f"It would have stepped aside {plural(len(asked), 'time')}, since you had asked:")
        _say_quotes(asked)
    for path in enforcing.files_to_write(base):
        say(f"The hook goes into {path}.")
    say(enforcing.NO_SANDBOX)
    confirm(f"Enforce {guard.id}?", yes)
    steps = enforcing.enforce(base, guard)
    say_steps(steps)
    for note in left_to_do(steps):
        say(note)
    if steps:
        say("The hook names paths on this machine, so keep it out of version control.")
    say(f"Enforced {guard.id}. `insight-forge guards off {guard.id}` ends that.")


@command.command()
@click.argument("guard_id", metavar="ID")
@with_base
def off(base: KnowledgeBase, guard_id: str) -> None:
    """Stop enforcing a guard. It is still replayed.

    \b
    Examples:
      insight-forge guards off G1A2B3C
    """
    from insight_forge_tui.cli.installing import say_steps
    from pipeline.hooks.enforcing import stop_enforcing

    is_enforced = guard_id.upper() in read_enforced(enforced_path(base.project.main))
    key = guard_id.upper() if is_enforced else find_guard(base, guard_id).id
    say_steps(stop_enforcing(base, key))
    say(f"Stopped enforcing {key}.")


@command.command()
@click.argument("guard_id", metavar="ID")
@with_base
def remove(base: KnowledgeBase, guard_id: str) -> None:
    """Drop a guard that does not fit its rule. The rule stays.

    \b
    Examples:
      insight-forge guards remove G1A2B3C
    """
    guard = find_guard(base, guard_id)
    remove_guard(base, guard)
    say(f"Removed {guard.id}.")


def _replayed(base: KnowledgeBase, guards: list[GuardInForce]) -> dict[str, Replay]:
    if not guards:
        return {}
    return Replayer(base, History(base.ledger.batches())).all(guard.guarded for guard in guards)


def _guard_json(guard: GuardInForce, replay: Replay) -> dict[str, object]:
    return {
        "id": guard.id,
        "rule": guard.rule,
        "kind": guard.check.kind,
        "enforced": bool(guard.enforced),
        "opportunities": replay.opportunities,
        "broken": replay.broken,
        "evidence": quotes_json([case.cite() for case in replay.having("broken")]),
        "kept": replay.kept,
        "unknown": replay.unknown,
        "asked": len(replay.having("asked")),
        "would_stop": len(replay.stops),
        "interventions": len(replay.interventions),
        "place": guard.place,
        "origin": guard.origin,
        "guard": fields_of(guard.check),
    }


def _say_guard(guard: GuardInForce, replay: Replay) -> None:
    say(f"{guard.id}  {one_line(guard.rule, 160)}", bold=True)
    say(f"    {described(guard.check)}", dim=True)
    facts = [replay.summary(), guard.place]
    if guard.lines and not guard.readers:
        facts.append("no agent in use loads it")
    if guard.enforced:
        facts.append(f"enforced on {guard.enforced[:10]}, since then {replay.since(guard.enforced).summary()}")
    say(f"    {' · '.join(filter(None, facts))}")


def _say_quotes(quotes: list[Evidence]) -> None:
    if len(quotes) > _MOST_QUOTES:
        say(f"    … {len(quotes) - _MOST_QUOTES} earlier", dim=True)
    for cited in quotes[-_MOST_QUOTES:]:
        say_quote_line(cited)
