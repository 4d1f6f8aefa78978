"""Backtests, receipts and the audit, computed in a thread. A pane shows the last result until a new one differs."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, cast

from textual.message import Message

from insight_forge_tui.messages import Post
from pipeline.stages.review.lists import ReviewLists
from pipeline.store.base import KnowledgeBase
from pipeline.store.records import Entry, Observation, Proposal

if TYPE_CHECKING:
    from pipeline.extras.council.verdict import CouncilVerdict
    from pipeline.extras.instincts.library import Instinct, Library
    from pipeline.stages.audit.activity import Activity
    from pipeline.stages.audit.backtest import Backtest
    from pipeline.stages.audit.findings import Finding
    from pipeline.stages.audit.receipt import Receipt
    from pipeline.stages.audit.report import AuditReport
    from pipeline.stages.audit.scorecards import Scorecard
    from pipeline.stages.harvest.history import History

Answer = TypeVar("Answer")


class AnalysisRequested(Message):
    def can_replace(self, message: Message) -> bool:
        return isinstance(message, AnalysisRequested)


class Analysed(Message):
    def can_replace(self, message: Message) -> bool:
        return isinstance(message, Analysed)


@dataclass(frozen=True)
class EntryAnalysis:
    """An entry's instinct, receipts and council verdict."""

    instinct: "Instinct | None" = None
    receipts: "tuple[Receipt, ...]" = ()
    council: "CouncilVerdict | None" = None


@dataclass(frozen=True)
class AuditResult:
    """The audit of the instruction files, and the receipts of their rules."""

    report: "AuditReport"
    receipts: "tuple[Receipt, ...]"


class Analyses:
    def __init__(self, base: KnowledgeBase, post: Post) -> None:
        self._base, self._post = base, post
        self._activity: Activity | None = None
        self._answers: dict[str, object] = {}
        self._asked: dict[str, ReviewLists] = {}
        self._waiting: dict[str, Callable[[], object]] = {}
        self._working = threading.Lock()
        self.failures: dict[str, Exception] = {}

    @property
    def activity(self) -> "Activity":
        from pipeline.stages.audit.activity import Activity

        return self._activity or Activity(self._base)

    def renew(self, history: "History", lists: ReviewLists) -> None:
        """After a run, in its thread. The queue is backtested at once, so that moving through it waits for nothing."""
        from pipeline.stages.audit.activity import Activity

        self._activity = Activity(self._base, history)
        for lesson in lists.queue:
            self._answer(f"backtest {lesson.id}", self._backtesting(lesson))

    def work(self) -> None:
        """Answer what was asked, latest first. For a thread."""
        with self._working:
            while self._waiting:
                if self._answer(*self._waiting.popitem()):
                    self._post(Analysed())

    def backtest(self, lists: ReviewLists, lesson: Observation) -> "Backtest | None":
        return self._ask(f"backtest {lesson.id}", lists, self._backtesting(lesson))

    def backtest_proposal(self, lists: ReviewLists, proposal: Proposal) -> "Backtest | None":
        def work() -> "Backtest | None":
            from pipeline.stages.audit.backtest import backtest_proposal

            return backtest_proposal(lists.state, proposal, self.activity)

        return self._ask(f"backtest {proposal.id}", lists, work)

    def entry(self, lists: ReviewLists, entry: Entry) -> EntryAnalysis:
        def work() -> EntryAnalysis:
            from pipeline.extras.council.verdict import council_verdict
            from pipeline.extras.instincts.library import BEHAVIOURS
            from pipeline.stages.audit.receipt import receipts

            lesson = lists.state.observations.get(entry.from_staging)
            own = [proposal for proposal in lists.state.proposals.values() if proposal.entry == entry.id]
            return EntryAnalysis(
                self._library.instinct(lesson) if lesson and entry.kind in BEHAVIOURS else None,
                tuple(receipts(self._base, self.activity, own)),
                council_verdict(self._base, entry.id),
            )

        return self._ask(entry.id, lists, work) or EntryAnalysis()

    def scorecards(self, lists: ReviewLists) -> "list[Scorecard] | None":
        def work() -> "list[Scorecard]":
            from pipeline.stages.audit.scorecards import scorecards

            return scorecards(self._base, self.activity)

        return self._ask("scorecards", lists, work)

    def findings(self, lists: ReviewLists) -> "list[Finding] | None":
        """The audit's, with nothing saved."""

        def work() -> "list[Finding]":
            from pipeline.stages.audit.report import audit

            return audit(self._base, self.activity).findings

        return self._ask("findings", lists, work)

    def audit(self, lists: ReviewLists) -> AuditResult | None:
        """As the `audit` command does, it saves the fixes as proposals."""

        def work() -> AuditResult:
            from pipeline.stages.audit.receipt import receipts
            from pipeline.stages.audit.report import audit, propose_fixes

            report = propose_fixes(self._base, audit(self._base, self.activity))
            return AuditResult(report, tuple(receipts(self._base, self.activity)))

        return self._ask("audit", lists, work)

    @cached_property
    def _library(self) -> "Library":
        from pipeline.extras.instincts.library import Library

        return Library(self._base)

    def _backtesting(self, lesson: Observation) -> "Callable[[], Backtest]":
        def work() -> "Backtest":
            from pipeline.stages.audit.backtest import backtest

            return backtest(lesson, self.activity)

        return work

    def _ask(self, key: str, lists: ReviewLists, work: Callable[[], Answer]) -> Answer | None:
        if self._activity and self._asked.get(key) is not lists:
            self._asked = {other: lists for other, asked in self._asked.items() if asked is lists} | {key: lists}
            self._waiting[key] = work
            self._post(AnalysisRequested())
        return cast(Answer | None, self._answers.get(key))

    def _answer(self, key: str, work: Callable[[], object]) -> bool:
        """Whether there is something new to show."""
        before = self._answers.get(key), str(self.failures.get(key))
        try:
            self._answers[key] = work()
            self.failures.pop(key, None)
        except Exception as error:
            self._answers[key], self.failures[key] = None, error
        return before != (self._answers[key], str(self.failures.get(key)))
