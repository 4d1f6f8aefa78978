import click

from insight_forge_tui.cli.listing import quotes_json, say_quote_line, say_receipt
from insight_forge_tui.cli.options import json_option, open_base, with_project
from insight_forge_tui.cli.output import pick, say, say_json, styled, warn
from pipeline.project import Project
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.findings import UNSAVED, Finding
from pipeline.stages.audit.receipt import receipts
from pipeline.stages.audit.report import AuditReport, audit, check, propose_fixes
from pipeline.text.literal import one_line, plural

_MOST_QUOTES = 3


@click.command("audit")
@click.option("--check", "checking", is_flag=True,
              help="For CI: read only the project's shared files, write nothing, exit 1 on a finding.")  # fmt: skip
@json_option
@with_project
def command(project: Project, checking: bool, as_json: bool) -> int:
    """Find dead, doubled, conflicting, unloaded and ignored rules.

    It reads every instruction file that the agents load, makes a diff for each finding, and shows what each file
    costs and how the applied rules have fared. It never edits an instruction file.

    \b
    Examples:
      insight-forge audit
      insight-forge audit --json
      insight-forge audit --check
    """
    if checking:
        report = check(project)
        _show(report, as_json)
        return 1 if report.findings else 0
    with open_base(project) as base:
        activity = Activity(base)
        report = propose_fixes(base, audit(base, activity))
        _show(report, as_json)
        if not as_json and any(finding.fixes for finding in report.findings):
            say("`insight-forge proposals` shows the diffs, and `insight-forge accept ID` applies one.")
        for receipt in [] if as_json else receipts(base, activity):
            say_receipt(receipt)
        if not activity.sessions:
            warn("No session has been read, so ignored rules were not looked for. `insight-forge run` reads them.")
    return 0


def _show(report: AuditReport, as_json: bool) -> None:
    if as_json:
        say_json(list(map(_finding_json, report.findings)))
    else:
        for finding in report.findings:
            _say_finding(finding)
        _say_costs(report)
    for cost in report.files if as_json else ():
        if cost.over_budget:
            warn(f"{cost.file} costs about {cost.tokens:,} tokens; the budget is {cost.budget:,}.")
    for notice in report.notices:
        warn(notice)


def _proposal_ids(finding: Finding) -> list[str]:
    return [fix.id for fix in finding.fixes if fix.id != UNSAVED]


def _finding_json(finding: Finding) -> dict[str, object]:
    fields = pick(finding, "kind", "file", "line", "detail", "rule", "advice", "related")
    return fields | {"evidence": quotes_json(finding.evidence), "proposals": _proposal_ids(finding)}


def _say_finding(finding: Finding) -> None:
    place = styled(f"{finding.file}:{finding.line}:", bold=True)
    click.echo(f"{place} {styled(finding.kind, fg='yellow')}: {styled(finding.detail)}")
    if finding.rule:
        say(f"    {one_line(finding.rule, 160)}")
    for cited in finding.evidence[-_MOST_QUOTES:]:
        say_quote_line(cited)
    proposed = ", ".join(_proposal_ids(finding))
    say(f"    {finding.advice} Diff: {proposed}.\n" if proposed else f"    {finding.advice}\n", fg="cyan")


def _say_costs(report: AuditReport) -> None:
    width = max((len(cost.file) for cost in report.files), default=0)
    for cost in report.files:
        marks = [" and ".join(cost.agents) or "not loaded"]
        marks += [mark for mark, holds in (("on demand", cost.on_demand), ("over budget", cost.over_budget)) if holds]
        line = f"{cost.file:{width}}  {cost.tokens:>6,} of {cost.budget:,} tokens · {' · '.join(marks)}"
        say(line, **{"fg": "yellow"} if cost.over_budget else {})
    if report.files or report.findings:
        say(f"{plural(len(report.findings), 'finding')} in {plural(len(report.files), 'instruction file')}.")
    else:
        say("There is no instruction file to audit.")
