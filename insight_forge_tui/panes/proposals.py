"""Pane 5: the diffs. Accepting one here is the only way in which the app writes to an instruction file."""

from insight_forge_tui.backend import in_thread
from insight_forge_tui.drawing.diff import SPLIT_FROM, draw_diff, removes_lines
from insight_forge_tui.drawing.lesson import draw_against, failing, mention_count
from insight_forge_tui.drawing.lines import Line, dotted, rule_title, spread
from insight_forge_tui.drawing.page import Page
from insight_forge_tui.drawing.quotes import draw_quotes
from insight_forge_tui.drawing.record import backtest_line
from insight_forge_tui.messages import ChoiceRequested, FormRequested, StatusRequested
from insight_forge_tui.panes.pane import Listing, Pane, rewording
from pipeline.errors import ForgeError, explain
from pipeline.instructions.loading import shown
from pipeline.stages.propose.plan import plan, rule_text
from pipeline.stages.propose.proposals import lesson_of
from pipeline.stages.propose.targets import default_targets, nested_targets, target_choices
from pipeline.stages.review import editing, verdicts
from pipeline.stages.review.apply import apply_proposal
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.shown import remember_shown
from pipeline.store.base import KnowledgeBase
from pipeline.store.proposal_kinds import Addition
from pipeline.store.records import Proposal
from pipeline.text.literal import one_line

_BESIDE = 36
_OTHER_FILE, _SOME_PATHS, _NEW_HEADING = "\0file", "\0paths", "\0heading"


class ProposalsPane(Pane[Proposal]):
    TITLE = "Proposals"
    DEFAULT_CLASSES = "-stacked"
    views = (
        Listing(
            "Pending diffs",
            lambda lists: lists.proposals,
            "No diffs are waiting\nAccepting a lesson proposes one small edit to an instruction file. "
            "{staging} shows the lessons.",
        ),
    )
    _seen = ("", "")
    """The proposal on screen, and the seal of its diff as first painted. Only that diff can be written."""

    def _summary(self, item: Proposal) -> str:
        return one_line(item.kind.gist(rule_text(self.lists.state, item), item.reason)[:400])

    def row(self, item: Proposal, width: int) -> list[Line]:
        action = (f"{item.action.partition('-')[0]:<7} ", item.kind.tone)
        left = [(f"{item.id:<4} ", "faint"), action, *rule_title(self._summary(item))]
        fits = len(item.target) <= max(30, width // 3)
        target = item.target if fits else f"…/{item.target[-29:].partition('/')[2] or item.target[-28:]}"
        return [spread(left, [(f"  {one_line(target)}", "muted")], width)]

    def load(self, lists: ReviewLists, *, asked: bool = True, select: str = "") -> None:
        if asked:
            self._seen = ("", "")
        super().load(lists, asked=asked, select=select)

    def describe(self, page: Page, item: Proposal) -> None:
        planned = plan(self.lists.project, self.lists.state, item)
        remember_shown(self.backend.base, planned)
        if self._seen[0] != item.id:
            self._seen = item.id, planned.seal
        if self._seen[1] != planned.seal:
            page.warning(f"This diff changed while it was open. Read it, then press {self.key('accept')} twice.")
        for path in planned.outside:
            page.warning(f"This writes outside the project, to {path}")
        for warning in planned.warnings:
            page.warning(warning)
        cost = [(f"{planned.token_cost:+} tokens", "accent"), (f"{planned.file_tokens:,} in the file", "muted")]
        cost = [("no tokens", "muted")] if item.kind.enforced else cost
        scope = (f"only for {', '.join(item.paths)}" if item.paths else "", "muted")
        page.text(dotted([(f"{item.kind.does} {item.target}", "strong"), *cost, scope]))
        if item.reason:
            page.text(one_line(item.reason, 1000), "muted")
        lesson = lesson_of(self.lists.state, item)
        analyses = self.backend.analyses
        backtest = analyses.backtest(self.lists, lesson) if lesson else analyses.backtest_proposal(self.lists, item)
        if not item.kind.verbatim:
            page.fields({"Backtest": backtest_line(backtest, dated=self.wide)}, 10)
        patch, outside = planned.diff(), list(map(str, planned.outside))
        if lesson is None:
            draw_diff(page, patch, outside)
            if backtest and backtest.wrong:
                page.heading("Where it would have been wrong")
                draw_quotes(page, self.lists, backtest.wrong, style="warn")
            return
        if removes_lines(patch):
            diff, evidence = sides = page.split(SPLIT_FROM + 3 + _BESIDE, _BESIDE)
        else:
            diff, evidence = sides = page.split(SPLIT_FROM, page.width * 2 // 5)
        diff.compact = self.low
        draw_diff(diff, patch, outside)
        if self.check_action("heading", ()) and self.check_action("lines", ()):  # a narrow key bar has no room
            hints = [(self.key("heading"), "key"), (" chooses the heading  ", "muted"), (self.key("lines"), "key")]
            diff.line([*hints, (" edits the lines", "muted")])
        evidence.heading("Evidence", mention_count(lesson))
        draw_quotes(evidence, self.lists, lesson.evidence, about=failing(lesson))
        if lesson.against or (backtest and backtest.wrong):
            draw_against(evidence, self.lists, lesson, backtest)
        page.join(sides)

    def searchable(self, item: Proposal) -> str:
        return f"{self._summary(item)} {item.target} {item.action}"

    def links(self, item: Proposal) -> list[str]:
        lesson = lesson_of(self.lists.state, item)
        return [item.entry, lesson.id] if lesson else []

    def can(self, action: str, item: Proposal) -> bool:
        adds = isinstance(item.kind, Addition)
        offered = {"target": item.kind.free_target, "edit": item.kind.writes_text, "heading": adds, "lines": adds}
        return offered.get(action, True)

    def action_accept(self) -> None:
        proposal_id, seal = self._seen
        if self.selected.id == proposal_id:
            self.decide(apply_proposal, proposal_id, seal)
        else:
            self.detail.rewrite()
            again = f"Press {self.key('accept')} again."
            self.post(StatusRequested(f"Nothing was written: the key came before the diff. {again}"))

    def action_reject(self) -> None:
        self.decide(verdicts.reject, [self.selected.id])

    def action_edit(self) -> None:
        proposal, kind = self.selected, self.selected.kind
        if kind.own_lines():
            self.action_lines()
            return
        fields = {kind.text_label: kind.wording(rule_text(self.lists.state, proposal))}
        self.post(FormRequested(f"Edit {proposal.id}", fields, rewording(proposal.id), multiline=kind.verbatim))

    def action_lines(self) -> None:
        proposal = self.selected

        def save(base: KnowledgeBase, lines: str) -> verdicts.Outcome:
            return editing.edit(base, proposal.id, lines=lines)

        try:
            fields = {"Markdown, written as it is": editing.added_lines(self.lists.project, self.lists.state, proposal)}
        except (ForgeError, OSError) as error:
            self.post(StatusRequested(explain(error)))
        else:
            self.post(FormRequested(f"The lines for {proposal.target}", fields, save, multiline=True))

    def action_heading(self) -> None:
        proposal = self.selected

        def save(base: KnowledgeBase, heading: str) -> verdicts.Outcome:
            return editing.edit(base, proposal.id, heading=heading)

        def choose(heading: str) -> None:
            if heading == _NEW_HEADING:
                self.post(FormRequested("A new heading", {"Its title": ""}, save))
            else:
                self.decide(save, heading)

        try:
            sections = editing.headings(self.lists.project, proposal)
        except (ForgeError, OSError) as error:
            self.post(StatusRequested(explain(error)))
            return
        choices = {"": "Where it fits best", _NEW_HEADING: "A new heading…"}
        choices |= {own.title: f"{'  ' * (own.level - 1)}{'#' * own.level} {shown(own.title)}" for own in sections}
        current = proposal.kind.heading if isinstance(proposal.kind, Addition) else ""
        self.post(ChoiceRequested(f"Under which heading of {proposal.target}?", choices, choose, current))

    async def action_target(self) -> None:
        proposal = self.selected

        def save_target(base: KnowledgeBase, target: str) -> verdicts.Outcome:
            return editing.edit(base, proposal.id, target=target.strip())

        def save_paths(base: KnowledgeBase, globs: str) -> verdicts.Outcome:
            return editing.edit(base, proposal.id, paths=tuple(globs.split()))

        def retarget(choice: str) -> None:
            if choice == _OTHER_FILE:
                fields = {"Markdown file, relative to the project": proposal.target}
                self.post(FormRequested("Write to another file", fields, save_target))
            elif choice == _SOME_PATHS:
                fields = {"Globs with spaces between them, such as src/api/**": " ".join(proposal.paths)}
                self.post(FormRequested("Load the rule only for some paths", fields, save_paths))
            else:
                self.decide(save_target, choice)

        project, state = self.lists.project, self.lists.state
        personal = default_targets(project, state, personal=True)
        choices = {name: f"{name} (personal)" if name in personal else name for name in target_choices(project, state)}
        nested = await in_thread(lambda: nested_targets(project, state))
        choices |= {name: f"{name} (for that folder)" for name in nested if name not in choices}
        choices |= {_SOME_PATHS: "A rules file for some paths only…", _OTHER_FILE: "Another file…"}
        self.post(ChoiceRequested(f"Where should {proposal.id} go?", choices, retarget, proposal.target))


class DiffStep(ProposalsPane):
    """The diffs that a verdict has just led to. When they are settled, the review goes on where it was."""

    DEFAULT_CLASSES = "-flow"

    def caption(self, item: Proposal) -> str:
        place = f" ({self.step_ids.index(item.id) + 1} of {len(self.step_ids)})" if len(self.step_ids) > 1 else ""
        return f"Write this to {item.target}?{place}"
