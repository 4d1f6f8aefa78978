"""A written rule's row and detail: how often it was kept, its guard, cost, findings and lapses."""

from collections.abc import Callable, Sequence

from insight_forge_tui.drawing.lesson import draw_rule, humanize
from insight_forge_tui.drawing.lines import Line, Span, dotted, spread, width_of, with_code
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from insight_forge_tui.drawing.timeline import STAGE_STYLE, draw_timeline
from pipeline.stages.audit.findings import Finding
from pipeline.stages.audit.scorecards import Phase, Scorecard
from pipeline.stages.guards.replay import Case, Replay
from pipeline.stages.guards.syntax import described
from pipeline.stages.review.lists import ReviewLists
from pipeline.text.literal import one_line, plural

_KIND_STYLE = {"ignored": "bad", "conflict": "bad", "duplicate": "info"}
_ORIGINS = {"code": "from the rule's words", "model": "from a model", "hand": "yours"}
_LAPSES_ABRIDGED = 3
_LAPSES_IN_FULL = 200


def finding_kind(finding: Finding) -> Span:
    return humanize(finding.kind), _KIND_STYLE.get(finding.kind, "warn")


def _meter(replay: Replay, cells: int) -> Line:
    """Kept, unknown and broken side by side. Any that occurred gets a cell."""
    counts = [replay.kept, replay.unknown, replay.broken]
    sizes = [max(1, round(cells * count / sum(counts))) if count else 0 for count in counts]
    sizes[sizes.index(max(sizes))] += cells - sum(sizes)
    return [("━" * sizes[0], "good"), ("┄" * sizes[1], "faint"), ("─" * sizes[2], "bad")]


def _score(card: Scorecard, replay: Replay, cells: int, pad: int = 0) -> Line:
    if card.guard is None:
        return [("cannot be checked", "faint")]
    if not card.has_rate and replay.broken:
        verb = "happened" if card.guard.check.kind == "on_error" else "broken"
        return [(f"{verb} {plural(replay.broken, 'time')}", "bad")]
    if not card.has_rate:
        return [("no lapse", "good")]
    if not replay.opportunities:
        return [("has not come up", "muted")]
    return [*_meter(replay, cells), (f" {f'kept {replay.kept} of {replay.opportunities}':>{pad}}", "")]


def scorecard_row(card: Scorecard, findings: Sequence[Finding], width: int, *, tall: bool) -> list[Line]:
    title = with_code(one_line(card.rule[:400]), "" if card.guard else "muted")
    enforced = bool(card.guard and card.guard.enforced)
    if not tall:
        flags = [(" ▲" if findings else "", "warn"), (" ● enforced" if enforced else "", "accent"), (" ", "")]
        return [spread(title, [*flags, *_score(card, card.replay, 8, pad=15)], width)]
    kinds = dict.fromkeys(map(finding_kind, findings))
    state = "● enforced" if enforced else ""
    if enforced and card.has_rate and (since := card.phases[-1].replay).opportunities:
        state += f": {since.kept} of {since.opportunities} since"
    flags = dotted([(state, "accent"), *kinds])
    about = [*_score(card, card.replay, 16), ("  ", ""), *flags]
    cost = f" {plural(card.tokens, 'token')}" if card.line else " in no file"
    if card.line and width_of(about) + len(card.place + cost) + 3 <= width:
        cost = f" {card.place} ·{cost}"
    return [title, spread(about, [(cost, "faint")], width), []]


def draw_scorecard(
    page: Page, lists: ReviewLists, card: Scorecard, findings: Sequence[Finding], key: Callable[[str], str]
) -> None:
    draw_rule(page, card.rule)
    page.gap()
    if card.guard is None:
        page.text(
            [
                ("This rule cannot be checked: it has no guard. ", "muted"),
                ("If it is about a command, a file or an error, ", "muted"),
                (key("edit"), "key"),
                (" gives it one. ", "muted"),
                (key("distill"), "key"),
                (" has a model look for guards.", "muted"),
            ]
        )
    else:
        draw_timeline(page, card.phases, 1 if page.compact else 3)
        page.gap()
        for phase in card.phases:
            if phase.since or phase.replay.cases or len(card.phases) == 1:
                _draw_phase(page, card, phase)
    page.gap()
    page.fields(_facts(card, key))
    if findings:
        page.heading("Findings", f"{key('audit')} shows their fixes")
    for finding in findings:
        name, style = finding_kind(finding)
        page.text(one_line(finding.detail, 600), lead=[(f"{name}  ", style)])
    _draw_lapses(page, lists, card.replay.having("broken"), key("expand"))


def _draw_phase(page: Page, card: Scorecard, phase: Phase) -> None:
    replay, alone = phase.replay, len(card.phases) == 1
    name = phase.stage.capitalize() if phase.since else "So far" if alone else "Before"
    others = {"unknown": replay.unknown, "stopped": len(replay.having("blocked"))}
    others["at your request"] = len(replay.having("asked"))
    notes = dotted((f"{count} {what}" if count else "", "muted") for what, count in others.items())
    score = _score(card, replay, 12 if page.width < 80 else 16)
    lead = [(name.ljust(12), STAGE_STYLE[phase.stage]), (phase.since[:10].ljust(0 if alone else 12), "muted")]
    page.text([*score, ("  " if notes else "", ""), *notes], lead=lead)


def _facts(card: Scorecard, key: Callable[[str], str]) -> dict[str, str | Line]:
    facts: dict[str, str | Line] = {}
    if guard := card.guard:
        facts["Guard"] = [*with_code(described(guard.check)), (f" · {_ORIGINS[guard.origin]}", "muted")]
        if guard.enforced:
            times = len(card.replay.interventions)
            said = f"has stepped in {plural(times, 'time')}" if times else "has not stepped in yet"
            facts["Hook"] = dotted([(f"● on since {guard.enforced[:10]}", "accent"), (said, "")])
        else:
            would = f"would have stepped in {plural(len(card.replay.stops), 'time')}"
            facts["Hook"] = dotted([("off", ""), (would, ""), (f"{key('accept')} enforces it", "muted")])
    if line := card.line:
        when = "when its file is loaded" if line.source.scope else "in every session"
        cost = f"about {plural(card.tokens, 'token')} {when}"
        facts["Cost"] = cost if line.readers else "none: no agent in use loads it"
    return facts


def _draw_lapses(page: Page, lists: ReviewLists, lapses: list[Case], expand_key: str) -> None:
    if not lapses:
        return
    complaints = sum(1 for case in lapses if case.complaint)
    asked = f"you had to ask after {complaints}" if complaints else "you brought up none of them"
    page.heading("Lapses", f"{len(lapses)} · {asked}")
    shown = lapses[::-1][: _LAPSES_IN_FULL if page.full else _LAPSES_ABRIDGED]
    for index, case in enumerate(shown):
        if index:
            page.gap()
        draw_quotes(page, lists, [case.cite()], in_context=True, style="bad")
        if case.complaint:
            words = one_line(case.complaint.quote, 600 if page.full else 140)
            page.text([(f"“{words}”", "")], lead=[("╰ you then had to ask  ", "warn")])
    if len(lapses) > len(shown):
        page.gap()
        more = "`insight-forge guards --json` lists all" if page.full else f"{expand_key} shows more"
        page.text(f"… and {len(lapses) - len(shown)} earlier; {more}", "muted")
