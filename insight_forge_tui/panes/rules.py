"""The written rules and how well each is kept; what is wrong in the instruction files, and what they cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from textual.binding import Binding

from insight_forge_tui.analyses import AuditResult
from insight_forge_tui.backend import describe_failure
from insight_forge_tui.drawing.diff import draw_diff
from insight_forge_tui.drawing.lesson import draw_rule
from insight_forge_tui.drawing.lines import Line, Span, dotted, rule_title, spread, tall_row, with_code
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from insight_forge_tui.drawing.record import chart, draw_receipt, meter, trend
from insight_forge_tui.drawing.scorecard import draw_scorecard, finding_kind, overall, scorecard_row
from insight_forge_tui.messages import DiffsRequested, StatusRequested
from insight_forge_tui.panes.fuzzy import fuzzy
from insight_forge_tui.panes.pane import Listing, Pane
from pipeline.stages.audit.findings import Finding
from pipeline.stages.audit.receipt import Receipt
from pipeline.stages.audit.report import FileCost
from pipeline.stages.audit.scorecards import Scorecard
from pipeline.stages.guards.library import GuardInForce
from pipeline.stages.propose.plan import plan
from pipeline.stages.review import verdicts
from pipeline.stages.review.shown import remember_shown
from pipeline.store.records import Proposal
from pipeline.text.literal import one_line, plural

_FINDING_LABELS = {"accept": "Accept", "reject": "Reject"}
_EMPTY_TEXTS = {
    "Rules": "No rules yet\nEach rule of your instruction files is listed here, with how often the agent keeps it. "
    "{staging} shows lessons that could become the first.",
    "Findings": "No findings\nNo rule is dead, doubled, opposed, unloaded or ignored. "
    "{next_view} shows what each file costs.",
    "Files": "No instruction files\nWriting a lesson's diff creates the first.",
    "Receipts": "No receipts yet\nOnce you have written a rule, this compares the sessions before it with those after.",
}


@dataclass(frozen=True)
class RulesItem:
    id: str
    """It outlasts a change of line number, so that the cursor stays through the next audit."""
    subject: Scorecard | Finding | FileCost | Receipt


def _guard(item: RulesItem, *, enforced: bool) -> GuardInForce | None:
    """Of a line's guards, a key acts on the least kept one that it applies to."""
    part = item.subject.part(enforced=enforced) if isinstance(item.subject, Scorecard) else None
    return part.guard if part else None


def _summary(finding: Finding) -> str:
    """What tells it from the other findings: the rule, or what is missing."""
    return finding.detail if finding.kind in ("dead-reference", "not-loaded") else finding.rule or finding.detail


def _cost(cost: FileCost, cells: int) -> Line:
    bar = meter(cost.tokens / max(cost.budget, 1), cells, "bad" if cost.over_budget else "accent")
    count = f" {cost.tokens:>6,} tokens" + (", over budget" if cost.over_budget else "")
    return [*bar, (count, "bad" if cost.over_budget else "muted")]


class RulesPane(Pane[RulesItem]):
    TITLE = "Rules"
    views = tuple(Listing[RulesItem](name, lambda _: (), empty) for name, empty in _EMPTY_TEXTS.items())

    _overall: Sequence[Span] = ()

    @property
    def result(self) -> AuditResult | None:
        """Not for the first view, which is only read: an audit saves its fixes as proposals."""
        return self.backend.analyses.audit(self.lists) if self.view else None

    @property
    def cards(self) -> list[Scorecard] | None:
        analyses = self.backend.analyses
        analyses.findings(self.lists)  # asked for first, so answered last: the list need not wait for it
        return analyses.scorecards(self.lists)

    def _findings_on(self, card: Scorecard) -> list[Finding]:
        return card.findings_among(self.backend.analyses.findings(self.lists) or ())

    def remarks(self) -> list[str]:
        if self.view or not (cards := self.cards):
            return super().remarks()
        checked = [card for card in cards if card.guard]
        enforced = sum(1 for card in checked if card.part(enforced=True))
        return [*super().remarks(), f"{len(checked)} checked", f"{enforced} enforced" if enforced else ""]

    def analysis_changed(self) -> None:
        self.load(self.lists, asked=False)
        if self.result:
            self.post(StatusRequested(" ".join(self.result.report.notices), replace=False))

    def listed(self) -> Sequence[RulesItem]:
        matches = fuzzy(self.search)
        if not self.view:
            self._overall = overall([card for card in self.cards or () if card.guard])
            cards = (card for card in self.cards or () if card.is_rule or self.search)
            return [RulesItem(card.id, card) for card in cards if matches(card.id)]
        if (result := self.result) is None:
            return ()
        seen: Counter[str] = Counter()
        findings = []
        for finding in result.report.findings:
            seen[name := f"{finding.kind} {finding.file} {_summary(finding)}"] += 1
            if not self._is_fixed(finding):
                findings.append(RulesItem(f"{name} {seen[name]}", finding))
        files = [RulesItem(cost.file, cost) for cost in result.report.files]
        receipts = [RulesItem(f"{receipt.proposal} {receipt.rule}", receipt) for receipt in result.receipts]
        return [item for item in (findings, files, receipts)[self.view - 1] if matches(item.id)]

    def reveal(self, item_id: str) -> None:
        self.load(self.lists, select=item_id)

    def empty_text(self) -> str:
        if failure := self.backend.analyses.failures.get("audit" if self.view else "scorecards"):
            return f"The audit failed\n{one_line(describe_failure(failure), 600)}"
        if (self.result if self.view else self.cards) is None:
            return "Auditing your instruction files…\nNone of them is touched."
        return super().empty_text()

    def _fixes(self, item: RulesItem) -> list[Proposal]:
        ids = {fix.id for fix in item.subject.fixes} if isinstance(item.subject, Finding) else set()
        return [proposal for proposal in self.lists.proposals if proposal.id in ids]

    def _is_fixed(self, finding: Finding) -> bool:
        """It leaves the list at once, rather than with the next audit."""
        states = {saved.state for fix in finding.fixes if (saved := self.lists.state.proposals.get(fix.id))}
        return "applied" in states and not self._fixes(RulesItem("", finding))

    def row(self, item: RulesItem, width: int) -> list[Line]:
        subject = item.subject
        if isinstance(subject, Scorecard):
            return scorecard_row(subject, self._findings_on(subject), width, tall=self.wide)
        if isinstance(subject, Finding):
            name, brief = _summary(subject), [finding_kind(subject)]
            about = dotted([*brief, (f"{subject.file}:{subject.line}", "muted")])
        elif isinstance(subject, FileCost):
            name, brief, about = subject.file, _cost(subject, 8), _cost(subject, 20)
        else:
            name, brief = subject.rule, [trend(subject)]
            about = [*chart(subject), ("  " if subject.enough else "", ""), *brief]
        title = rule_title(name)
        return tall_row([], title, about, width) if self.wide else [spread(title, [(" ", ""), *brief], width)]

    def section(self, item: RulesItem) -> Line:
        if not isinstance(item.subject, Scorecard):
            return []
        if item.subject.guard is None:
            return [("Cannot be checked  ", "heading"), (self.key("edit"), "key"), (" adds a guard ", "muted")]
        return [("Checked  ", "heading"), *self._overall, (" ", "")] if self.wide else []

    def caption(self, item: RulesItem) -> str:
        subject = item.subject
        if isinstance(subject, Scorecard):
            return " · ".join(filter(None, [subject.place, *(own.guard.id for own in subject.parts if own.guard)]))
        if isinstance(subject, Finding):
            return f"{subject.file}:{subject.line}"
        return subject.proposal if isinstance(subject, Receipt) else subject.file

    def describe(self, page: Page, item: RulesItem) -> None:
        if isinstance(item.subject, Scorecard):
            page.compact = self.low
            draw_scorecard(page, self.lists, item.subject, self._findings_on(item.subject), self.key)
        elif isinstance(item.subject, Finding):
            self._describe_finding(page, item.subject, self._fixes(item))
        elif isinstance(item.subject, FileCost):
            self._describe_file(page, item.subject)
        else:
            draw_rule(page, item.subject.rule)
            draw_receipt(page, item.subject)
            page.gap()
            if item.subject.enough:
                page.text("Each mark is a session in which its subject came up; a dot went well.", "faint")

    def _describe_finding(self, page: Page, finding: Finding, fixes: list[Proposal]) -> None:
        name, style = finding_kind(finding)
        page.text([(f"{name.capitalize()}  ", f"strong {style}"), *with_code(one_line(finding.detail, 1000))])
        if finding.rule:
            bar = [("┃ ", style)]
            page.text(one_line(finding.rule, 2000 if page.full else 300), lead=bar, hang=bar)
        page.gap()
        proposed = ", ".join(f"{fix.id} for {fix.target}" for fix in fixes)
        contested = not fixes and any(key in self.lists.state.conflicts for key in finding.related)
        advice = f"Press {self.key('accept')} to see both sides and settle it." if contested else finding.advice
        if finding.kind == "friction":
            advice = f"Press {self.key('accept')} to see the lesson that would reword it."
        page.fields({"Advice": advice, "See also": ", ".join(finding.related), "Diffs": proposed})
        if finding.evidence:
            page.heading("Evidence", plural(len(finding.evidence), "quote"))
            draw_quotes(page, self.lists, finding.evidence, in_context=page.full, style="warn")
        page.compact = self.low
        for fix in fixes:
            planned = plan(self.lists.project, self.lists.state, fix)
            draw_diff(page, planned.diff())
            remember_shown(self.backend.base, planned)

    def _describe_file(self, page: Page, cost: FileCost) -> None:
        page.text(cost.file, "strong")
        page.gap()
        if cost.over_budget:
            page.warning(f"About {cost.tokens - cost.budget:,} tokens over `token_budget`.")
            page.gap()
        page.fields({"Size": _cost(cost, 24), "Budget": f"{cost.budget:,} tokens"})
        when = "for some folders or paths only" if cost.on_demand else "in every session"
        page.fields({"Loaded by": f"{' and '.join(cost.agents)}, {when}" if cost.agents else "no agent in use"})
        own = [found for found in (self.result.report.findings if self.result else []) if found.file == cost.file]
        if own:
            page.heading("Findings")
        for finding in sorted(own, key=lambda found: found.line):
            name, style = finding_kind(finding)
            about = with_code(one_line(_summary(finding)[:400]))
            page.line([(f"{finding.line:>4}  ", "faint"), (f"{name:16}", style), *about])

    def links(self, item: RulesItem) -> list[str]:
        state, subject = self.lists.state, item.subject
        if isinstance(subject, Receipt):
            applied = state.proposals.get(subject.proposal)
            return [applied.entry] if applied and applied.entry in state.entries else []
        if isinstance(subject, Finding) and subject.kind == "friction":
            return list(subject.related)
        related = subject.related if isinstance(subject, Finding) else ()
        return [*(key for key in related if key in state.conflicts), *(fix.id for fix in self._fixes(item))]

    def can(self, action: str, item: RulesItem) -> bool:
        subject, guard = item.subject, _guard(item, enforced=False)
        offered = {
            "accept": guard or (isinstance(subject, Finding) and self.links(item)),
            "reject": _guard(item, enforced=True) or self._fixes(item),
            "edit": isinstance(subject, Scorecard),
            "dismiss": guard,
        }
        return bool(offered.get(action, True))

    def label(self, binding: Binding) -> str:
        if self.view:
            return _FINDING_LABELS.get(binding.action, binding.description)
        if binding.action == "edit" and isinstance(card := self.selected.subject, Scorecard) and not card.guard:
            return "Add guard"
        return binding.description

    def action_edit(self) -> None:
        from insight_forge_tui.actions import guards

        if not isinstance(card := self.selected.subject, Scorecard):
            return
        if card.guard is None:
            guards.add(self.backend, card)
        elif guard := _guard(self.selected, enforced=False):
            guards.edit(self.backend, card, guard)
        else:
            self.post(StatusRequested(f"This guard is enforced. Turn it off with {self.key('reject')} to change it."))

    def action_dismiss(self) -> None:
        from insight_forge_tui.actions import guards

        if guard := _guard(self.selected, enforced=False):
            self.decide(guards.remove, guard.id)

    def action_accept(self) -> None:
        card = self.selected.subject
        if isinstance(card, Scorecard) and (part := card.part(enforced=False)) and part.guard:
            from insight_forge_tui.actions import guards

            guards.offer_to_enforce(self.backend, part.guard, part.replay)
        elif fixes := self._fixes(self.selected):
            self.post(DiffsRequested(tuple(fix.id for fix in fixes)))
        else:
            self.action_follow()

    def action_reject(self) -> None:
        if guard := _guard(self.selected, enforced=True):
            from insight_forge_tui.actions import guards

            self.decide(guards.turn_off, guard.id)
            return
        ids = [fix.id for fix in self._fixes(self.selected)]
        self.decide(verdicts.reject, ids, then=lambda _: self.move_to(self.rows.cursor + 1))
