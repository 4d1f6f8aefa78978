"""Names the records that a link can lead to."""

from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.wording import kind_name, side_rule


def link_labels(lists: ReviewLists, ids: list[str]) -> dict[str, str]:
    """A line for each id whose record can still be shown."""
    state, labels = lists.state, {}
    for key in ids:
        if (node := state.nodes.get(key)) and not node.hidden:
            kind, text = kind_name(node.type), f"{node.timestamp[:10]}  {node.title}"
        elif (lesson := state.observations.get(key)) and not lesson.hidden:
            kind, text = "lesson", lesson.rule
        elif (entry := state.entries.get(key)) and not entry.hidden:
            kind, text = "rule", entry.rule
        elif conflict := state.conflicts.get(key):
            kind, text = "conflict", f"{side_rule(state, conflict.old)} ≠ {side_rule(state, conflict.new)}"
        elif proposal := state.proposals.get(key):
            kind, text = "diff", f"{proposal.action}: {proposal.target}"
        else:
            continue
        labels[key] = f"{key:<5} {kind:<10} {text}"
    return labels
