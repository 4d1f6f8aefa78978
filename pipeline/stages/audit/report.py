"""An audit: every finding, what each file costs, and the proposals that follow."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from msgspec import structs

from pipeline import clock
from pipeline.config import load_config
from pipeline.errors import ForgeError
from pipeline.instructions.managed import managed_spans
from pipeline.instructions.sentences import RuleSentence, sentences_in
from pipeline.instructions.survey import Survey, Surveyed, survey
from pipeline.project import Project
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.consequences import FixChecker
from pipeline.stages.audit.excluded import Excluded
from pipeline.stages.audit.exposed import exposed_secrets
from pipeline.stages.audit.findings import Finding
from pipeline.stages.audit.ignored import ignored
from pipeline.stages.audit.judged import JudgedFindings
from pipeline.stages.audit.own_settings import settable
from pipeline.stages.audit.pairs import duplicates_and_conflicts, later_statements
from pipeline.stages.audit.references import dead_references
from pipeline.stages.audit.unloaded import not_loaded
from pipeline.stages.propose.plan import plan
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.intent import digest
from pipeline.store.journal import State
from pipeline.store.records import Proposal, derive
from pipeline.text.literal import estimate_tokens

MOST_PROPOSED = 20
_ADVICE_TO_REJECT = re.compile(r" [^.]*\b(?:[Rr]eject (?:it|the|this)|P0)\b.*")
_WORST_FIRST = (
    "secret",
    "ignored",
    "conflict",
    "friction",
    "not-loaded",
    "dead-reference",
    "duplicate",
    "over-budget",
    "setting",
)


@dataclass(frozen=True)
class FileCost:
    file: str
    tokens: int
    budget: int
    agents: tuple[str, ...]
    on_demand: bool
    """Loaded only for some folder or glob."""

    @property
    def over_budget(self) -> bool:
        return self.tokens > self.budget


@dataclass(frozen=True)
class AuditReport:
    findings: list[Finding]
    """Worst kind first."""
    files: list[FileCost]
    notices: list[str]
    consequences: FixChecker


def check(project: Project) -> AuditReport:
    """What the project's shared files show by themselves, so that it is the same on every machine."""
    surveyed = survey(project, State(), shared_only=True)
    return _report(surveyed, sentences_in(surveyed.files), [], [])


def audit(base: KnowledgeBase, activity: Activity) -> AuditReport:
    """Also what the sessions show. It writes nothing; `propose_fixes` saves the proposals."""
    surveyed = survey(base.project, base.state)
    written = sentences_in(surveyed.files)
    findings = [*later_statements(base.state, written), *settable(base.project, written)]
    if activity.sessions:
        findings += ignored(base, activity, written)
    return _report(surveyed, written, findings, JudgedFindings(base.state, surveyed, written))


def propose_fixes(base: KnowledgeBase, report: AuditReport) -> AuditReport:
    """Save the worst findings' fixes as proposals, and withdraw those whose finding is gone.

    In the result, `Finding.fixes` holds only pending proposals. One that was rejected is not made again.
    """
    if not base.state.seq and not any(finding.fixes for finding in report.findings):
        return report
    with base.change("audit") as change:
        saver = _FixSaver(change, report.consequences)
        findings = [replace(finding, fixes=saver.save(finding)) for finding in report.findings]
        saver.withdraw_the_rest()
    return replace(report, findings=findings, notices=report.notices + saver.notices())


def propose_judged_fixes(change: Change) -> list[Finding]:
    """The findings that follow from a model's answers, with their fixes saved as part of the change."""
    surveyed = survey(change.project, change.state)
    written = sentences_in(surveyed.files)
    judged = list(JudgedFindings(change.state, surveyed, written))
    if not judged:
        return []
    report, places = _report(surveyed, written, [], judged), set(map(_place, judged))
    saver = _FixSaver(change, report.consequences)
    return [replace(finding, fixes=saver.save(finding)) for finding in report.findings if _place(finding) in places]


def _place(finding: Finding) -> tuple[str, frozenset[str]]:
    """The same for two findings of one fault, whichever line of a pair each stands at."""
    return finding.kind, frozenset([f"{finding.file}:{finding.line}", *(own for own in finding.related if ":" in own)])


def _report(
    surveyed: Survey, written: list[RuleSentence], from_sessions: list[Finding], judged: Iterable[Finding]
) -> AuditReport:
    excluded = Excluded(surveyed.project.root)
    pairs = list(duplicates_and_conflicts([sentence for sentence in written if sentence.is_rule]))
    found = [*dead_references(surveyed.tree, written, excluded), *pairs, *not_loaded(surveyed, written), *from_sessions]
    found += [finding for own in surveyed.files for finding in exposed_secrets(own)]
    places = set(map(_place, found))
    found += [finding for finding in judged if _place(finding) not in places]
    managed = {own.name: _managed_lines(own) for own in surveyed.files}
    found = [f for f in found if f.kind not in ("dead-reference", "duplicate") or f.line not in managed.get(f.file, ())]
    findings = [
        replace(finding, fixes=tuple(fix for fix in finding.fixes if fix.target not in excluded))
        for finding in found
        if finding.file not in excluded
    ]
    findings.sort(key=lambda finding: (_WORST_FIRST.index(finding.kind), finding.file, finding.line))
    audited = [own for own in surveyed.files if own.name not in excluded]
    budget = load_config().token_budget
    files = [
        FileCost(own.name, estimate_tokens(own.file.text), budget, tuple(own.readers), bool(own.scope))
        for own in audited
    ]
    notices = [
        f"{own.name}:{line + 1}: this code fence or comment never closes, so nothing after it was audited."
        for own in audited
        if (line := own.file.outline.unclosed) is not None
    ]
    notices += [
        f"{own.name} has lines that end in a bare CR, which are read as one. Save it with LF or CRLF."
        for own in audited
        if "\r" in own.file.text.replace("\r\n", "")
    ]
    return AuditReport(findings, files, notices, FixChecker(surveyed, written, pairs))


def _managed_lines(own: Surveyed) -> set[int]:
    """Counted from 1. A tool writes them, so tidying them is not up to the person."""
    spans = managed_spans(own.file.outline, own.file.text.count("\n") + 1)
    return {line + 1 for span in spans for line in range(span.start, span.end)}


class _FixSaver:
    def __init__(self, change: Change, consequences: FixChecker) -> None:
        self._change, self._consequences = change, consequences
        ours = [p for p in change.state.proposals.values() if p.prompted_by == "audit" and p.state != "applied"]
        self._known = {(proposal.subject, proposal.choice): proposal for proposal in ours}
        self._seen: Counter[str] = Counter()
        self._problems: list[str] = []
        self._pending: set[str] = set()
        self._postponed = 0

    def save(self, finding: Finding) -> tuple[Proposal, ...]:
        return tuple(saved for fix in finding.fixes if (saved := self._save(self._named(finding, fix))))

    def withdraw_the_rest(self) -> None:
        for proposal in self._known.values():
            if proposal.state == "pending" and proposal.id not in self._pending:
                self._change.drop(proposal)

    def notices(self) -> list[str]:
        more = f"{self._postponed} more fixes will be proposed by the next audit, once these are decided."
        return list(dict.fromkeys(self._problems)) + ([more] if self._postponed else [])

    def _named(self, finding: Finding, fix: Proposal) -> Proposal:
        """The name outlasts a change of line number. Copies of one line are counted, but a command is denied once."""
        source, old = getattr(fix.kind, "source", ""), getattr(fix.kind, "old", "")
        key = digest(repr((finding.kind, fix.action, source, fix.target, old, fix.text)).encode())
        self._seen[key] += finding.kind == "duplicate"
        return structs.replace(fix, prompted_by="audit", subject=f"{key}:{self._seen[key]}")

    def _save(self, fix: Proposal) -> Proposal | None:
        change, known = self._change, self._known.get((fix.subject, fix.choice))
        if known and known.state == "rejected":
            return None
        if not known and len(self._pending) + len(self._problems) >= MOST_PROPOSED:
            self._postponed += 1
            return None
        try:
            self._consequences.require_none(plan(change.project, change.state, fix))
        except ForgeError as error:
            cause = _ADVICE_TO_REJECT.sub("", str(error))  # there is no proposal to reject
            self._problems.append(f"No diff for {fix.target}: {cause}")
            return None
        fresh = known or structs.replace(fix, id=change.new_id("P"), created=clock.stamp())
        saved = self._known[fix.subject, fix.choice] = change.put(derive(fresh, kind=fix.kind, reason=fix.reason))
        self._pending.add(saved.id)
        return saved
