"""Writes a rule edit as a proposal for the project's `rules.yaml`."""

import textwrap

from msgspec import structs

from pipeline.errors import ForgeError
from pipeline.extras.tuning.trials import Trial
from pipeline.instructions.loading import label
from pipeline.stages.mining.rulebook import PROJECT_RULES, Rule
from pipeline.stages.propose.proposals import new_proposal
from pipeline.store.base import KnowledgeBase
from pipeline.store.proposal_kinds import Verbatim
from pipeline.store.records import Proposal
from pipeline.store.views.yaml_syntax import compose, read_yaml, scalar
from pipeline.text.literal import plural


def propose_edit(base: KnowledgeBase, trial: Trial) -> Proposal:
    """It takes the place of an earlier pending edit, which was measured against other verdicts."""
    path = base.path(PROJECT_RULES)
    old, text = _placed(read_yaml(path) if path.is_file() else "", trial.edit.rule)
    effects = f"It would also hide {trial.hidden} and bring up {plural(trial.surfaced, 'other lesson')}."
    reason = f"To agree with your verdicts on {', '.join(trial.fixed)}: {trial.edit.summary}. {effects}"
    fields = {"kind": Verbatim(old=old), "text": text, "subject": trial.edit.name, "sources": tuple(trial.fixed)}
    with base.change("tune", undoable=True) as change:
        for earlier in list(change.state.proposals.values()):
            if earlier.prompted_by == "tuning" and earlier.state == "pending":
                if structs.replace(earlier, **fields) == earlier:
                    return earlier
                change.drop(earlier)
        proposal = new_proposal(change, prompted_by="tuning", target=label(base.project, path), reason=reason, **fields)
        change.label = f"Proposed {proposal.id} for {PROJECT_RULES}"
    return proposal


def _placed(current: str, rule: Rule) -> tuple[str, str]:
    """The lines to replace, or "" to add at the end, and the lines to put there."""
    root = compose(current)
    if root is None:
        return "", "rules:\n" + _item(rule, "  ")
    key, items = next(pair for pair in root.value if pair[0].value == "rules")
    lines = current.split("\n")
    if not items.value and not root.flow_style:
        return "\n".join(lines[key.start_mark.line : items.end_mark.line + 1]), "rules:\n" + _item(rule, "  ")
    if items.flow_style or any(item.flow_style for item in items.value):
        raise ForgeError(f"{PROJECT_RULES} uses YAML's bracket style. Write its rules as `- id: …` items, then retry.")
    for item in reversed(items.value):
        fields = {name.value: (name, value) for name, value in item.value}
        if fields["id"][1].value == rule.id:  # only the weight differs, so the rest stays as the person wrote it
            first, margin = item.start_mark.line, " " * item.start_mark.column
            name, value = fields.get("weight", fields["id"])
            own = lines[first : max(value.end_mark.line, fields["id"][1].end_mark.line) + 1]
            new, at = list(own), name.start_mark.line - first
            if "weight" in fields:
                new[at] = (
                    f"{own[at][: name.start_mark.column]}weight: {rule.weight:g}{own[at][value.end_mark.column :]}"
                )
            else:
                new.insert(at + 1, f"{margin}weight: {rule.weight:g}")
            return "\n".join(own), "\n".join(new) + "\n"
    heading = lines[key.start_mark.line]
    return heading, f"{heading}\n{_item(rule, ' ' * items.start_mark.column)}"


def _item(rule: Rule, margin: str) -> str:
    given = {
        name: value for name, value in structs.asdict(rule).items() if value or name.startswith(("must", "weight"))
    }
    fields = [f"{name}: {scalar(value)}" for name, value in given.items()]
    return textwrap.indent("- " + "\n  ".join(fields), margin) + "\n"
