"""A written rule's row and detail: how often it was kept, its guard, cost, findings and lapses."""

from collections.abc import Callable, Sequence
from itertools import product

from insight_forge_tui.drawing.lesson import draw_rule, humanize
from insight_forge_tui.drawing.lines import Line, Span, dotted, rule_title, spread, tall_row, width_of, with_code
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from insight_forge_tui.drawing.timeline import STAGE_STYLE, draw_timeline
from pipeline.stages.audit.findings import Finding
from pipeline.stages.audit.scorecards import Phase, Scorecard
from pipeline.stages.guards.outcomes import Replay
from pipeline.stages.guards.syntax import described
from pipeline.stages.review.lists import ReviewLists
from pipeline.text.literal import one_line, plural

_KIND_STYLE = {"ignored": "bad", "conflict": "bad", "duplicate": "info"}
_ORIGINS = {"code": "from the rule's words", "model": "from a model", "hand": "yours"}
_PLACE_FROM = 64
_LAPSES_ABRIDGED = 3
_LAPSES_IN_FULL = 200


def finding_kind(finding: Finding) -> Span:
    return humanize(finding.kind), _KIND_STYLE.get(finding.kind, "warn")


def _meter(replay: Replay, cells: int) -> Line:
    """Kept, unknown and broken side by side. Any that occurred gets a cell."""
    counts = [replay.kept, replay.unknown, replay.broken]
    sizes = [max(1, round(cells * count / sum(counts))) if count else 0 for count in counts]
    sizes[sizes.index(max(sizes))] += cells - sum(sizes)
    return [("━" * sizes[0], "good"), ("┄" * sizes[1], "faint"), ("╍" * sizes[2], "bad")]


def _score(replay: Replay, cells: int, pad: int = 0) -> Line:
    if not replay.has_rate:
        return [(replay.score(), "bad" if replay.broken else "muted")]
    if not replay.opportunities:
        return [("has not come up", "muted")]
    return [*_meter(replay, cells), (f" {replay.score():>{pad}}", "")]


def overall(cards: Sequence[Scorecard]) -> Line:
    """How well the checked rules are kept, all told. What cannot be judged is left out."""
    parts = (own for card in cards for own in card.parts)
    rated = {own.guard.id: own.replay for own in parts if own.guard and own.replay.has_rate}.values()
    kept, broken = sum(own.kept for own in rated), sum(own.broken for own in rated)
    share = f"kept {100 * kept // (kept + broken)}% of the time" if kept + broken else ""
    lapsed = sum(1 for card in cards if card.replay.broken)
    return dotted([(share, "strong"), (f"{lapsed} of {len(cards)} with lapses" if lapsed else "", "muted")])


def scorecard_row(card: Scorecard, findings: Sequence[Finding], width: int, *, tall: bool) -> list[Line]:
    kinds = dict.fromkeys(map(finding_kind, findings))
    cost = "in no file" if card.line is None else plural(card.tokens, "token") if card.line.readers else "not loaded"
    if card.guard is None:
        right = [(" ", ""), *dotted(kinds), (f" {cost:>10}", "faint")]
        return [spread(rule_title(card.rule, "muted"), right, width)]
    title, state = rule_title(card.rule), "● enforced" if card.part(enforced=True) else ""
    if state and card.part(enforced=False):
        state = "◐ partly enforced"
    if not tall:
        flags = [(" ▲" if findings else "", "warn"), (state and f" {state}", "accent"), (" ", "")]
        return [spread(title, [*flags, *_score(card.replay, 8, pad=15)], width)]
    about = [*_score(card.replay, 16), ("  ", "")]
    since = card.phases[-1].replay
    states = (
        [f"● {since.kept} of {since.opportunities} since enforced"]
        if state and not card.others and since.opportunities
        else []
    )
    notes = [f"{card.place} · {cost}" if card.line and width >= _PLACE_FROM else cost, cost, ""]
    # Whatever does not fit is left out whole, the least important first.
    for said, note in product([*states, state] if card.replay.has_rate else [state], notes):
        line = about + dotted([(said, "accent"), *kinds])
        if width_of(line) + len(note) < width:
            break
    return tall_row([], title, spread(line, [(note, "faint")], width), width)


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
        page.gap()
    for part in card.parts:
        if part is not card:
            page.heading("Also checked")
        for phase in part.phases:
            if phase.since or phase.replay.cases or len(part.phases) == 1:
                _draw_phase(page, part, phase)
        page.gap()
        draw_timeline(page, part.phases, 1 if page.compact else 3)
        page.gap()
        page.fields(_guard_facts(part, key("accept") if part is card.part(enforced=False) else ""))
    if line := card.line:
        when = "when its file is loaded" if line.source.scope else "in every session"
        cost = f"about {plural(card.tokens, 'token')} {when}"
        page.fields({"Cost": cost if line.readers else "none: no agent in use loads it"})
    if findings:
        page.heading("Findings", f"{key('audit')} shows their fixes")
    for finding in findings:
        name, style = finding_kind(finding)
        page.text(one_line(finding.detail, 600), lead=[(f"{name}  ", style)])
    for part in card.parts:
        _draw_lapses(page, lists, part, key("expand"), named=bool(card.others))


def _draw_phase(page: Page, card: Scorecard, phase: Phase) -> None:
    replay, alone = phase.replay, len(card.phases) == 1
    name = phase.stage.capitalize() if phase.since else "So far" if alone else "Before"
    others = {"unknown": replay.unknown, "stopped": len(replay.having("blocked"))}
    others["at your request"] = len(replay.having("asked"))
    notes = [f"{count} {what}" for what, count in others.items() if count]
    since = f" since {phase.since[:10]}" if phase.since else ""
    score = _score(replay, 12 if page.width < 80 else 24)
    lead = [(name.ljust(12), STAGE_STYLE[phase.stage])]
    page.text([*score, (since, "muted"), *((f" · {note}", "muted") for note in notes)], lead=lead)


def _guard_facts(card: Scorecard, enforce_key: str) -> dict[str, str | Line]:
    facts: dict[str, str | Line] = {}
    if guard := card.guard:
        facts["Guard"] = [*with_code(described(guard.check)), (f" · {_ORIGINS[guard.origin]}", "muted")]
        if guard.enforced:
            times = len(card.replay.interventions)
            said = f"has stepped in {plural(times, 'time')}" if times else "has not stepped in yet"
            facts["Hook"] = dotted([(f"● on since {guard.enforced[:10]}", "accent"), (said, "")])
        else:
            would = f"would have stepped in {plural(len(card.replay.stops), 'time')}"
            facts["Hook"] = dotted([("off", ""), (would, ""), (enforce_key and f"{enforce_key} enforces it", "muted")])
    return facts


def _draw_lapses(page: Page, lists: ReviewLists, card: Scorecard, expand_key: str, *, named: bool) -> None:
    if not (card.guard and (lapses := card.replay.having("broken"))):
        return
    complaints = sum(1 for case in lapses if case.complaint)
    asked = f"you had to ask after {complaints}" if complaints else "you brought up none of them"
    page.heading("Lapses", f"{len(lapses)} · {asked}")
    if named:
        page.text(with_code(described(card.guard.check)))
    shown = lapses[::-1][: _LAPSES_IN_FULL if page.full else _LAPSES_ABRIDGED]
    for index, case in enumerate(shown):
        if index:
            page.gap()
        complaint, about = case.complaint.quote if case.complaint else "", card.guard.check.on.command
        draw_quotes(page, lists, [case.cite()], in_context=True, style="bad", about=about, omit=complaint)
        if complaint:
            words = one_line(complaint, 600 if page.full else 140)
            page.text([(f"“{words}”", "")], lead=[("╰ you then had to ask  ", "warn")])
    if len(lapses) > len(shown):
        page.gap()
        more = "`insight-forge guards --json` lists all" if page.full else f"{expand_key} shows more"
        page.text(f"… and {len(lapses) - len(shown)} earlier; {more}", "muted")
