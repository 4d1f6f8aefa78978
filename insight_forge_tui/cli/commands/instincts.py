from pathlib import Path
from typing import TYPE_CHECKING

import click

from insight_forge_tui.cli.listing import offer_proposals
from insight_forge_tui.cli.options import json_option, with_base
from insight_forge_tui.cli.output import pick, say, say_json, styled, warn
from pipeline.errors import ForgeError
from pipeline.extras.instincts.library import Instinct, Library
from pipeline.extras.instincts.registry import register, unregister
from pipeline.store.base import KnowledgeBase
from pipeline.text.literal import one_line, plural

if TYPE_CHECKING:
    from pipeline.extras.instincts.evolution import Kind

_dry_run = click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
_domain = click.option("--domain", metavar="NAME", help="Only this domain, such as testing or git.")
_scope = click.option("--scope", type=click.Choice(["project", "global"]), help="Only this scope.")
_least = click.option("--min-confidence", type=click.FloatRange(0, 1), default=0.0, help="Only those this sure.")


@click.group("instincts", no_args_is_help=False)
def command() -> None:
    """Take lessons to other projects, people and skills.

    An instinct is a lesson with its trigger, domain, confidence and scope.

    \b
    Examples:
      insight-forge instincts status
      insight-forge instincts promote --dry-run
      insight-forge instincts evolve
    """


@command.command("status")
@_domain
@_scope
@_least
@json_option
@with_base
def status(base: KnowledgeBase, domain: str | None, scope: str | None, min_confidence: float, as_json: bool) -> None:
    """Show this project's instincts and the global ones, with the reasons for each confidence.

    \b
    Examples:
      insight-forge instincts status --domain testing
    """
    library = _library(base)
    instincts = library.instincts(domain=domain, scope=scope, least=min_confidence)
    if as_json:
        say_json([_instinct_json(library, instinct) for instinct in instincts])
        return
    if not instincts:
        warn("No instincts here. `insight-forge run` finds them; `insight-forge instincts import` adds some.")
    for name in dict.fromkeys(instinct.domain for instinct in instincts):
        say(name, bold=True)
        for instinct in (instinct for instinct in instincts if instinct.domain == name):
            sure, own = instinct.confidence, library.is_own(instinct)
            lesson_id = styled((instinct.lesson.id if own else "").ljust(5), fg="cyan")
            click.echo(f"  {lesson_id} {sure.value:.2f}  {styled(instinct.rule)}")
            where = instinct.scope if own else f"global, from {instinct.project.name}"
            say(f"{'':14}{instinct.trigger} · {where}", dim=True)
            say(f"{'':14}{sure.label}: {', '.join(['0.30 to start', *map(str, sure.reasons)])}", dim=True)


@command.command("projects")
@click.option("--remove", metavar="ID", help="Stop counting this project until its next run.")
@json_option
@with_base
def projects(base: KnowledgeBase, remove: str | None, as_json: bool) -> None:
    """List the known projects and how many instincts each has.

    \b
    Examples:
      insight-forge instincts projects
    """
    if remove:
        if not (dropped := unregister(remove)):
            raise ForgeError(f"No project has the id {one_line(remove, 40)}. `instincts projects` lists them.")
        warn(f"Removed {dropped[0].name} from the list. Its knowledge base is untouched.")
        return
    library = _library(base)
    holders = [library.own, *library.others]
    if as_json:
        say_json(
            [
                pick(holder.project, "id", "name", "root", "remote")
                | {"instincts": len(holder.lessons), "global": len(holder.promoted), "current": holder is library.own}
                for holder in holders
            ]
        )
        return
    for holder in holders:
        project = holder.project
        counts = f"{plural(len(holder.lessons), 'instinct')}, {len(holder.promoted)} promoted"
        say(f"{'*' if holder is library.own else ' '} {project.id}  {project.name}: {counts}")
        say(
            f"{'':16}{project.root}{'' if Path(project.root).is_dir() else ' (gone)'}  {project.remote}".rstrip(),
            dim=True,
        )


@command.command("promote")
@click.argument("name", metavar="[ID]", required=False)
@_dry_run
@json_option
@with_base
def promote(base: KnowledgeBase, name: str | None, dry_run: bool, as_json: bool) -> None:
    """Propose instincts for every project: those learned in two with a mean confidence of 0.8, or the one named.

    \b
    Examples:
      insight-forge instincts promote --dry-run
      insight-forge instincts promote O03
    """
    from pipeline.extras.instincts.promotion import find_promotions, named_promotion, propose_promotions

    library = _library(base)
    found = [named_promotion(base, library, name)] if name else find_promotions(base, library)
    proposals = propose_promotions(base, found) if found and not dry_run else []
    if as_json:
        say_json(
            [
                _instinct_json(library, promotion.instinct)
                | {"mean_confidence": promotion.confidence}
                | pick(promotion, "projects", "targets", "obstacle")
                | {"proposals": [p.id for p in proposals if p.entry == promotion.instinct.lesson.promoted_to]}
                for promotion in found
            ]
        )
        return
    if not found:
        say("Nothing to promote: no new lesson here is also in another project with a mean confidence of 0.8.")
    for promotion in found:
        say(f"{promotion.instinct.lesson.id:5} {promotion.confidence:.2f}  {promotion.instinct.rule}")
        outlook = f"held back: {promotion.obstacle}" if promotion.obstacle else f"for {', '.join(promotion.targets)}"
        say(f"{'':12}learned in {', '.join(promotion.projects)} · {outlook}", dim=True)
    offer_proposals(base, (proposal.id for proposal in proposals))


@command.command("evolve")
@click.option("--kind", "kinds", multiple=True, type=click.Choice(["skill", "command", "agent"]),
              help="Draft only this kind. Repeatable.")  # fmt: skip
@_dry_run
@json_option
@with_base
def evolve(base: KnowledgeBase, kinds: "tuple[Kind, ...]", dry_run: bool, as_json: bool) -> None:
    """Propose skills and agents from related instincts, and commands from repeated workflows.

    \b
    Examples:
      insight-forge instincts evolve --dry-run
      insight-forge instincts evolve --kind skill
    """
    from pipeline.extras.instincts.evolution import KINDS, find_drafts, propose_drafts

    drafts = find_drafts(base, _library(base), kinds or KINDS)
    proposals = propose_drafts(base, drafts) if drafts and not dry_run else []
    if as_json:
        made = {proposal.target: proposal.id for proposal in proposals}
        fields = ("kind", "name", "target", "reason", "text")
        say_json([pick(d, *fields) | {"proposal": made.get(d.target)} for d in drafts])
        return
    if not drafts:
        say("Nothing new to draft: it takes two instincts of one domain, or a workflow seen in three sessions.")
    for draft in drafts:
        say(f"{draft.kind:8} {draft.target}")
        say(f"{'':9}{draft.reason}", dim=True)
    offer_proposals(base, (proposal.id for proposal in proposals))


@command.command("export")
@click.option("--output", "-o", type=click.Path(path_type=Path), metavar="FILE", help="Default: standard output.")
@_domain
@_scope
@_least
@click.option("--personal", is_flag=True, help="Include rules that are about this machine.")
@json_option
@with_base
def export(
    base: KnowledgeBase,
    output: Path | None,
    domain: str | None,
    scope: str | None,
    min_confidence: float,
    personal: bool,
    as_json: bool,
) -> None:
    """Write instincts as Markdown with front matter, or as JSON. It holds rules, never conversation.

    \b
    Examples:
      insight-forge instincts export -o team.md
      insight-forge instincts export --domain git --min-confidence 0.7
    """
    from pipeline.extras.instincts.exchange import export_text, save_export

    chosen = _library(base).instincts(domain=domain, scope=scope, least=min_confidence)
    instincts = [instinct for instinct in chosen if personal or not instinct.lesson.personal]
    if len(instincts) < len(chosen):
        warn(f"Left out {plural(len(chosen) - len(instincts), 'rule')} about this machine; --personal includes them.")
    text = export_text(instincts, as_json=as_json or (output is not None and output.suffix == ".json"))
    if not instincts:
        warn("No instincts to export. `insight-forge instincts status` shows what there is.")
    if output is None:
        click.echo(styled(text), nl=False)
    elif instincts:
        save_export(text, output)
        warn(f"Wrote {plural(len(instincts), 'instinct')} to {output}.")


@command.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@_least
@_dry_run
@json_option
@with_base
def import_file(base: KnowledgeBase, path: Path, min_confidence: float, dry_run: bool, as_json: bool) -> None:
    """Stage the instincts in a file or folder for review. At most 1 MB and 1,000 instincts.

    \b
    Examples:
      insight-forge instincts import team.md --dry-run
      insight-forge instincts import ~/shared/instincts/
    """
    from pipeline.extras.instincts.exchange import import_instincts
    from pipeline.extras.instincts.parsing import read_instincts

    items = [item for item in read_instincts(path) if (item.confidence or 0) >= min_confidence]
    report = import_instincts(base, items, dry_run=dry_run)
    register(base)
    groups = {"staged": report.staged, "known": report.known, "rejected": report.rejected}
    if as_json:
        say_json({kind: [pick(o, "id", "rule", "trigger", "domain") for o in group] for kind, group in groups.items()})
        return
    for kind, group in groups.items():
        for lesson in group:
            say(f"{kind:9}{lesson.id:5} {lesson.rule}", dim=kind != "staged")
    skipped = f"{len(report.known)} known already, {len(report.rejected)} rejected earlier"
    say(f"{'Would stage' if dry_run else 'Staged'} {plural(len(report.staged), 'instinct')} for review; {skipped}.")


def _library(base: KnowledgeBase) -> Library:
    register(base)
    library = Library(base)
    for problem in library.problems:
        warn(problem)
    return library


def _instinct_json(library: Library, instinct: Instinct) -> dict[str, object]:
    own = library.is_own(instinct)
    return {
        **pick(instinct, "id", "rule", "trigger", "domain", "scope"),
        "confidence": instinct.confidence.value,
        "reasons": [str(reason) for reason in instinct.confidence.reasons],
        "observation": instinct.lesson.id if own else None,
        "entry": instinct.lesson.promoted_to if own else None,
        "project_id": instinct.project.id,
        "project_name": instinct.project.name,
    }
