"""Tries a fix in memory, so that none is proposed which would make two rules repeat or contradict each other."""

from dataclasses import replace

from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError
from pipeline.instructions.loading import decode
from pipeline.instructions.markdown import imports_in
from pipeline.instructions.sentences import RuleSentence, sentences_in
from pipeline.instructions.survey import Survey, Surveyed
from pipeline.stages.audit.findings import Finding, quoted
from pipeline.stages.audit.pairs import duplicates_and_conflicts
from pipeline.stages.propose.plan import Plan


class FixChecker:
    def __init__(self, survey: Survey, written: list[RuleSentence], pairs: list[Finding]) -> None:
        self._survey, self._written, self._pairs = survey, written, pairs

    def require_none(self, plan: Plan) -> None:
        """Raises ForgeError if the planned edit would give a new duplicate or conflict."""
        if plan.proposal.kind.enforced or not plan.proposal.kind.writes_text:
            return
        changed = self._changed(plan)
        kept = [sentence for sentence in self._written if sentence.source not in changed]
        order = {changed.get(own, own): place for place, own in enumerate(self._survey.files)}
        after = sorted(kept + sentences_in(list(changed.values())), key=lambda sentence: order[sentence.source])
        pairs = list(duplicates_and_conflicts([sentence for sentence in after if sentence.is_rule]))
        known = {(finding.kind, finding.rule) for finding in self._pairs}
        new = [finding for finding in pairs if (finding.kind, finding.rule) not in known]
        # A known finding whose rule was reworded is not one more.
        if new and len(pairs) > len(self._pairs):
            verb = "repeat" if new[0].kind == "duplicate" else "contradict"
            raise ForgeError(f"afterwards {quoted(new[0].rule)} would {verb} another rule. Merge the two by hand.")

    def _changed(self, plan: Plan) -> dict[Surveyed, Surveyed]:
        """The files that would read differently, or that an agent would newly import."""
        changed = {}
        for edit in plan.edits:
            text = decode(edit.after or b"")
            if own := self._survey.at(edit.path):
                changed[own] = replace(own, file=replace(own.file, text=text))
        for name in imports_in(plan.proposal.text):
            if imported := self._survey.at(plan.edits[0].path.parent / name):
                importers = dict.fromkeys(name for name, agent in AGENTS.items() if agent.follows_imports)
                changed[imported] = replace(imported, readers=importers | imported.readers)
        return changed
