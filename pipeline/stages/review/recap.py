"""The summary that is printed when the app closes."""

from collections import Counter
from pathlib import Path

from pipeline.instructions.loading import label
from pipeline.stages.review.lists import ReviewLists
from pipeline.stages.review.summary import is_shared
from pipeline.store.records import Observation, Proposal
from pipeline.text.literal import plural, tally

_DONE = {
    "accept": "accepted",
    "keep": "kept",
    "resolve": "resolved",
    "edit": "edited",
    "drop-quote": "edited",
    "add-quote": "edited",
    "pick": "made",
}


def recap(lists: ReviewLists, since: int) -> list[str]:
    """The person's verdicts after transaction `since` that still stand, the files written, and what is left."""
    verdicts: Counter[str] = Counter()
    written: Counter[str] = Counter()
    for seq, done in lists.state.undo_stack.items():
        if seq <= since or done.by != lists.author:
            continue
        written.update(label(lists.project, Path(splice.path)) for splice in done.splices)
        lessons = [record for record in done.put if isinstance(record, Observation)]
        if done.action == "reject":
            verdicts["rejected"] += len(lessons) + sum(isinstance(record, Proposal) for record in done.put)
        elif done.action in ("snooze", "merge"):
            verdicts[f"{done.action}d"] += len(lessons)
        elif done.action in _DONE:
            verdicts[_DONE[done.action]] += 1
    lines = [f"Wrote {plural(count, 'change')} to {name}." for name, count in written.items()]
    if any(is_shared(lists.project, name) for name in written):
        lines.append("For a commit message or pull request: insight-forge summary")
    if verdicts:
        lines.insert(0, f"Reviewed: {', '.join(f'{count} {word}' for word, count in verdicts.items())}.")
    left = tally({"lesson": len(lists.queue), "conflict": len(lists.conflicts), "diff": len(lists.proposals)})
    return [*(lines or ["No verdicts given."]), f"Still waiting: {left}." if left else "Nothing is waiting."]
