import click

from insight_forge_tui.cli.options import json_option, with_base, with_project
from insight_forge_tui.cli.output import pick, say, say_json, warn
from pipeline.project import Project
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import plural


@click.group("rules", no_args_is_help=False)
def command() -> None:
    """Check and tune the phrases that mark a lesson.

    \b
    Examples:
      insight-forge rules check
      insight-forge rules propose
    """


@command.command("check")
@json_option
@with_project
def check(project: Project, as_json: bool) -> None:
    """Run every rule on its examples; the exit status is 1 if one fails.

    \b
    Examples:
      insight-forge rules check
    """
    from pipeline.stages.mining.rulebook import Rulebook

    rules = Rulebook.load(project.forge).rules
    examples = sum(len(rule.must_fire_on) + len(rule.must_not_fire_on) for rule in rules)
    broken = [problem for rule in rules for problem in rule.broken_contracts()]
    untested = [rule.id for rule in rules if not (rule.must_fire_on and rule.must_not_fire_on)]
    if as_json:
        say_json({"rules": len(rules), "examples": examples, "broken": broken, "untested": untested})
    else:
        for problem in broken:
            say(f"FAIL  {problem}", fg="red")
        say(f"{plural(len(rules), 'rule')}, {plural(examples, 'example')}: {len(broken)} failed.")
        if untested:
            warn(f"Without examples on both sides: {', '.join(untested)}.")
    if broken:
        raise SystemExit(1)


@command.command("propose")
@click.option("--dry-run", is_flag=True, help="Show the trials and propose nothing.")
@json_option
@with_base
def propose(base: KnowledgeBase, dry_run: bool, as_json: bool) -> None:
    """Try rule edits against your verdicts, and propose the best one that breaks nothing.

    \b
    Examples:
      insight-forge rules propose --dry-run
      insight-forge rules propose
    """
    from insight_forge_tui.cli.listing import offer_proposals
    from pipeline.extras.tuning.proposal import propose_edit
    from pipeline.extras.tuning.trials import try_edits

    tuning = try_edits(base)
    best = tuning.best
    proposal = propose_edit(base, best) if best and not dry_run else None
    if as_json:
        trials = [
            {"edit": t.edit.summary, "best": t is best} | pick(t, "fixed", "broken", "hidden", "surfaced")
            for t in tuning.trials
        ]
        made = proposal.id if proposal else None
        say_json({"verdicts": tuning.verdicts, "agreed": tuning.agreed, "trials": trials, "proposal": made})
        return
    if not tuning.verdicts:
        say("No verdicts to learn from. Accept and reject some lessons first: `insight-forge queue` lists them.")
        return
    say(f"The rules agree with {tuning.agreed} of your {plural(tuning.verdicts, 'verdict')}.")
    for trial in tuning.trials:
        effects = f"fixes {len(trial.fixed)}, breaks {len(trial.broken)}, moves {trial.hidden + trial.surfaced} more"
        say(f"{'best' if trial is best else '':>6}  {trial.edit.summary}: {effects}", dim=trial is not best)
    if proposal:
        offer_proposals(base, [proposal.id])
    elif not best and tuning.agreed < tuning.verdicts:
        say("No edit fixes two or more verdicts without doing harm, so nothing is proposed.")
