"""Pane 3: what has crystallized."""

from typing import TYPE_CHECKING, cast, get_args

from insight_forge_tui import keys
from insight_forge_tui.analyses import EntryAnalysis
from insight_forge_tui.drawing import record
from insight_forge_tui.drawing.lesson import PROVENANCE, closure, draw_against, draw_rule, spoken, tally
from insight_forge_tui.drawing.lines import Line, Span, dotted, spread, with_code
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from insight_forge_tui.panes.pane import Listing, Pane
from pipeline.errors import ForgeError
from pipeline.stages.mature.entries import quadrant
from pipeline.stages.review import editing, verdicts
from pipeline.stages.review.lists import ReviewLists
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import ENTRY_PREFIX, NOT_EXPLORED, Entry, EntryStatus, Observation
from pipeline.text.literal import one_line, plural

if TYPE_CHECKING:
    from pipeline.stages.audit.backtest import Backtest

QUADRANTS = {
    "anchored": ("●", "good", "It has proof and a concrete counter clause."),
    "foggy": ("◐", "info", "Its proof is pending."),
    "unexamined": ("○", "warn", "It has no counter clause, or was promoted by silence."),
}
_STATUS_INK = {"weakened": "warn", "refuted": "bad"}


def _quadrant(lists: ReviewLists, entry: Entry) -> Span:
    try:
        name = quadrant(entry, lists.rules)
    except (ForgeError, OSError):  # the detail says what is wrong with the rules file
        return "? unknown", "muted"
    return f"{QUADRANTS[name][0]} {name}", QUADRANTS[name][1]


def _headline(page: Page, lists: ReviewLists, entry: Entry) -> None:
    draw_rule(page, entry.rule)
    status = (entry.status, _STATUS_INK.get(entry.status, "muted"))
    page.text(dotted([(spoken(entry.kind), "muted"), status, (PROVENANCE[entry.provenance], "muted")]))
    page.gap()
    if entry.counter == NOT_EXPLORED:
        page.warning(f"{NOT_EXPLORED}: nothing says when this does not hold. Editing adds that.")
        page.gap()


def _standing(page: Page, lists: ReviewLists, entry: Entry, tested: "Backtest | None", analysis: EntryAnalysis) -> None:
    lesson = lists.state.observations.get(entry.from_staging)
    own = [proposal for proposal in lists.state.proposals.values() if proposal.entry == entry.id]
    fields = {
        "Counter": "" if entry.counter == NOT_EXPLORED else entry.counter,
        "Tried": entry.hypothesis,
        "Failed as": entry.failure_mode,
        "Refuted if": entry.falsification,
        "Written to": ", ".join(proposal.target for proposal in own if proposal.state == "applied"),
        "Proposed": ", ".join(f"{p.id} for {p.target}" for p in own if p.state == "pending"),
    }
    page.fields(
        {
            "Quadrant": [_quadrant(lists, entry), (f"  {QUADRANTS[quadrant(entry, lists.rules)][2]}", "")],
            "Closure": closure(lesson) if lesson and lesson.promoted else spoken(entry.crystallized_via or "by hand"),
            **{label: one_line(value, 2000) for label, value in fields.items()},
            "Council": record.council_line(analysis.council),
            "Backtest": record.backtest_line(tested, dated=not page.cramped) if lesson and lesson.evidence else "",
            **record.instinct_fields(analysis.instinct),
        }
    )


def _for_and_against(page: Page, lists: ReviewLists, lesson: Observation, tested: "Backtest | None") -> None:
    left, right = sides = page.split(64)
    left.heading("For", tally(lesson))
    draw_quotes(left, lists, lesson.evidence, ink="good")
    draw_against(right, lists, lesson, tested)
    page.join(sides)


def _view(kind: str) -> Listing[Entry]:
    return Listing(
        f"{spoken(kind).capitalize()}s" if kind else "All",
        lambda lists: [entry for entry in lists.entries if kind in ("", entry.kind)],
        f"No {spoken(kind) + 's' if kind else 'entries'} yet\nA lesson becomes an entry when a closure signal fires, "
        "or when you accept it. {staging} shows the lessons.",
    )


class EntriesPane(Pane[Entry]):
    TITLE = "Entries"
    KEYS = keys.ENTRIES
    BINDINGS = [*KEYS]  # noqa: RUF012
    views = tuple(map(_view, ["", *ENTRY_PREFIX]))

    def row_height(self) -> int:
        return 3 if self.wide else 1

    def row(self, item: Entry, width: int) -> list[Line]:
        rule = [(f"{item.id:<4} ", "faint"), *with_code(one_line(item.rule[:400]))]
        standing = _quadrant(self.lists, item)
        lesson = self.lists.state.observations.get(item.from_staging)
        flags = len(lesson.flags) if lesson else 0
        if not self.wide:
            return [spread(rule, [(" ⚑" * bool(flags), "warn"), (f" {standing[0]:<12}", standing[1])], width)]
        status = (item.status, _STATUS_INK.get(item.status, "muted"))
        about = [standing, (spoken(item.kind), "muted"), status, (f"⚑ {plural(flags, 'flag')}" * bool(flags), "warn")]
        return [rule, [(" " * len(rule[0][0]), ""), *dotted(about)], []]

    def describe(self, page: Page, item: Entry) -> None:
        lists, analyses = self.lists, self.backend.analyses
        lesson = lists.state.observations.get(item.from_staging)
        tested, analysis = analyses.backtest(lists, lesson) if lesson else None, analyses.entry(lists, item)
        page.cramped = self.low
        _headline(page, lists, item)
        _standing(page, lists, item, tested, analysis)
        for receipt in analysis.receipts:
            record.draw_receipt(page, receipt)
        if lesson:
            _for_and_against(page, lists, lesson, tested)
            record.draw_challenge(page, lists, lesson)
        record.draw_council(page, analysis.council)

    def searchable(self, item: Entry) -> str:
        return f"{item.rule} {item.kind} {item.status}"

    def links(self, item: Entry) -> list[str]:
        lesson = self.lists.state.observations.get(item.from_staging)
        proposals = [proposal.id for proposal in self.lists.proposals if proposal.entry == item.id]
        return proposals + ([lesson.id, *lesson.bound_to[::-1]] if lesson else [])

    async def action_accept(self) -> None:
        if entry := self.current:
            await self.review.decide(lambda base: verdicts.accept_lesson(base, entry.id), then=self.review.show_diffs)

    async def action_reject(self) -> None:
        if entry := self.current:
            await self.review.decide(lambda base: verdicts.reject(base, [entry.id]))

    async def action_edit(self) -> None:
        if (entry := self.current) is None:
            return
        clause = "" if entry.counter == NOT_EXPLORED else entry.counter

        def save(base: KnowledgeBase, rule: str, counter: str) -> verdicts.Outcome:
            # Only what was changed is pinned, so that runs keep the rest current.
            return editing.edit(
                base,
                entry.id,
                rule=None if rule == entry.rule else rule,
                counter=None if counter == clause else counter,
            )

        fields = {"Rule": entry.rule, "Counter clause: when does it not hold?": clause}
        await self.review.edit(f"Edit {entry.id}", fields, save)

    def action_challenge(self) -> None:
        def work(base: KnowledgeBase) -> str:
            from pipeline.stages.audit.challenge import challenge

            results = challenge(base, self.backend.analyses.activity)
            flagged = ", ".join(result.entry.id for result in results if result.flags) or "none"
            done = f"Challenged {len(results)}; flagged {flagged}. No entry was changed."
            return done if results else "Only supported entries are challenged, and there is none."

        self.review.launch("Challenging…", work)

    async def action_council(self) -> None:
        from insight_forge_tui.actions.models import council

        if self.current:
            await council(self.review, self.current)

    def action_evidence_page(self) -> None:
        from insight_forge_tui.actions.exports import evidence_page

        if self.current:
            evidence_page(self.review, self.current.id)

    async def action_status(self) -> None:
        if entry := self.current:
            await self.review.pick(
                f"Status of {entry.id}",
                {status: status for status in get_args(EntryStatus)},
                lambda status: self.review.decide(
                    lambda base: editing.edit(base, entry.id, status=cast(EntryStatus, status))
                ),
                entry.status,
            )
