"""Pane 3: the entries, which are lessons that have crystallized."""

from typing import TYPE_CHECKING, cast, get_args

from insight_forge_tui.analyses import EntryAnalysis
from insight_forge_tui.drawing import record
from insight_forge_tui.drawing.lesson import PROVENANCE, confirmation, draw_against, draw_rule, failing, mention_count
from insight_forge_tui.drawing.lines import Line, Span, dotted, rule_title, spread, tall_row
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from insight_forge_tui.messages import ChoiceRequested, FormRequested, JobRequested
from insight_forge_tui.panes.pane import Listing, Pane
from pipeline.errors import ForgeError
from pipeline.stages.mature.entries import quadrant
from pipeline.stages.review import editing, verdicts
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.wording import found_against, kind_name
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import ENTRY_PREFIX, NOT_EXPLORED, Entry, EntryStatus
from pipeline.text.brief import brief_command, short_paths
from pipeline.text.literal import one_line, plural

if TYPE_CHECKING:
    from pipeline.stages.audit.backtest import Backtest

_QUADRANT_MARKS = {"anchored": "●", "foggy": "◐", "unexamined": "○"}
_STATUS_STYLE = {"weakened": "warn", "refuted": "bad"}


def _standing(lists: ReviewLists, entry: Entry) -> Span:
    lesson = lists.state.observations.get(entry.from_staging)
    try:
        mark = _QUADRANT_MARKS[quadrant(entry, lists.rules)]
    except (ForgeError, OSError):  # a run says what is wrong with the rules file
        mark = "?"
    return f"{mark} {found_against(lesson, entry)}", "warn" if lesson and (lesson.against or lesson.flags) else "muted"


def _headline(page: Page, lists: ReviewLists, entry: Entry) -> None:
    draw_rule(page, entry.rule)
    status = (entry.status, _STATUS_STYLE.get(entry.status, "muted"))
    about = [(kind_name(entry.kind), "muted"), status, (PROVENANCE[entry.provenance], "muted")]
    page.text(dotted([*about, _standing(lists, entry)]))
    page.gap()


def _details(page: Page, lists: ReviewLists, entry: Entry, backtest: "Backtest | None", known: EntryAnalysis) -> None:
    lesson = lists.state.observations.get(entry.from_staging)
    own = [proposal for proposal in lists.state.proposals.values() if proposal.entry == entry.id]
    fields = {
        "Limit": "" if entry.counter == NOT_EXPLORED else entry.counter,
        "Tried": brief_command(entry.hypothesis),
        "Failed as": short_paths(entry.failure_mode),
        "Refuted if": entry.falsification,
        "Written to": ", ".join(proposal.target for proposal in own if proposal.state == "applied"),
        "Diffs": ", ".join(f"{p.id} for {p.target}" for p in own if p.state == "pending"),
    }
    page.fields(
        {
            "Confirmed": confirmation(lesson) if lesson and lesson.promoted else "by hand",
            **{label: one_line(value, 2000) for label, value in fields.items()},
            "Council": record.council_line(known.council),
            "Backtest": record.backtest_line(backtest, dated=not page.compact) if lesson and lesson.evidence else "",
            **record.instinct_fields(known.instinct),
        }
    )


def _view(kind: str) -> Listing[Entry]:
    return Listing(
        f"{kind_name(kind).capitalize()}s" if kind else "All",
        lambda lists: [entry for entry in lists.entries if kind in ("", entry.kind)],
        f"No {kind_name(kind) + 's' if kind else 'rules'} yet\nA lesson becomes a rule when your sessions confirm it, "
        "or when you accept it. {staging} shows the lessons.",
    )


class EntriesPane(Pane[Entry]):
    TITLE = "Entries"
    views = tuple(map(_view, ["", *ENTRY_PREFIX]))

    def row(self, item: Entry, width: int) -> list[Line]:
        name, rule = [(f"{item.id:<4} ", "faint")], rule_title(item.rule)
        standing = _standing(self.lists, item)
        lesson = self.lists.state.observations.get(item.from_staging)
        flags = len(lesson.flags) if lesson else 0
        if not self.wide:
            said = standing[0] if standing[1] == "warn" else standing[0][0]  # the detail has the words
            return [spread(name + rule, [(" ⚑" if flags else "", "warn"), (f" {said}", standing[1])], width)]
        status = (item.status, _STATUS_STYLE.get(item.status, "muted"))
        flagged = (f"⚑ {plural(flags, 'flag')}" if flags else "", "warn")
        about = [standing, (kind_name(item.kind), "muted"), status, flagged]
        return tall_row(name, rule, dotted(about), width)

    def describe(self, page: Page, item: Entry) -> None:
        lists, analyses = self.lists, self.backend.analyses
        lesson = lists.state.observations.get(item.from_staging)
        backtest = analyses.backtest(lists, lesson) if lesson else None
        analysis = analyses.entry(lists, item)
        page.compact = self.low
        _headline(page, lists, item)
        _details(page, lists, item, backtest, analysis)
        for receipt in analysis.receipts:
            record.draw_receipt(page, receipt)
        if lesson:
            contested = lesson.against or (backtest and backtest.wrong)
            left, right = sides = page.split(64 if contested else page.width + 1)
            left.heading("For", f"· {mention_count(lesson)}")
            draw_quotes(left, lists, lesson.evidence, style="good", about=failing(lesson))
            if contested or not lesson.flags:  # flags count as against it, and follow below
                draw_against(right, lists, lesson, backtest)
            page.join(sides)
            record.draw_challenge(page, lists, lesson)
        record.draw_council(page, analysis.council)

    def searchable(self, item: Entry) -> str:
        return f"{item.rule} {item.kind} {item.status}"

    def links(self, item: Entry) -> list[str]:
        lesson = self.lists.state.observations.get(item.from_staging)
        proposals = [proposal.id for proposal in self.lists.proposals if proposal.entry == item.id]
        return proposals + ([lesson.id, *lesson.bound_to[::-1]] if lesson else [])

    def action_accept(self) -> None:
        self.decide(verdicts.accept_lesson, self.selected.id, then=self.show_diffs)

    def action_reject(self) -> None:
        self.decide(verdicts.reject, [self.selected.id])

    def action_edit(self) -> None:
        entry = self.selected
        clause = "" if entry.counter == NOT_EXPLORED else entry.counter

        def save(base: KnowledgeBase, rule: str, counter: str) -> verdicts.Outcome:
            # Only what was changed is pinned, so that runs keep the rest current.
            return editing.edit(
                base,
                entry.id,
                rule=None if rule == entry.rule else rule,
                counter=None if counter == clause else counter,
            )

        fields = {"Rule": entry.rule, "Limit: when does it not hold?": clause}
        self.post(FormRequested(f"Edit {entry.id}", fields, save))

    def action_challenge(self) -> None:
        def work(base: KnowledgeBase) -> str:
            from pipeline.stages.audit.challenge import challenge, summary

            results = challenge(base, self.backend.analyses.activity)
            return summary(results) if results else "Only supported rules are challenged, and there is none."

        self.post(JobRequested("Challenging…", work))

    def action_council(self) -> None:
        from insight_forge_tui.actions.models import council

        council(self.backend, self.selected)

    def action_status(self) -> None:
        entry = self.selected

        def set_status(status: str) -> None:
            self.decide(lambda base: editing.edit(base, entry.id, status=cast(EntryStatus, status)))

        choices = {status: status for status in get_args(EntryStatus)}
        self.post(ChoiceRequested(f"Status of {entry.id}", choices, set_status, entry.status))
