"""A floor under the short queue, on made-up histories whose sentences the model was not trained on."""

import pytest

from pipeline.stages.harvest.history import History
from pipeline.stages.mining.miner import Miner
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import Batch, Cursor, Reply, Source, Turn

TASKS = [
    "the loan list is sorted the wrong way round",
    "add a filter for overdue books",
    "why does the import skip rows with an empty author?",
    "the due date should always be shown in red once it has passed",
    "don't change the search yet, look at the logs",
    "make the member card a bit wider",
    "use a set instead of scanning the list each time",
    "it never finishes when the catalogue is large",
    "no, the second option",
    "can you explain how reservations expire?",
    "the fine must never be negative",
    "remove the old export button",
    "that broke the login page",
    "looks good, open a pr",
]
LESSONS = {
    "rebase": ["never rebase a branch that someone else has pulled"],
    "poetry": ["no, we use poetry here, not pip"],
    "docstring": ["from now on write docstrings in the google style"],
    "seed": ["always run the seed script before the integration tests"],
    "changelog": ["fix it and update the changelog", "did you update the changelog?", "update the changelog too"],
    "branch": ["do this on a new branch", "create a branch first", "put it on a separate branch please"],
    "shelfmark": ["check it using shelfmark", "usa shelfmark para verificar", "and use shelfmrak to verify"] * 2,
    "locale": [f"{task}, then run the locale check" for task in ("rename the tab", "reword it", "add the hint")],
}


def history(shift):
    """Twelve sessions of ordinary work, with the lessons' sentences spread among them."""
    turns = [[*TASKS[(day + shift) % 12 :: 12], "ok continue", "commit and push"] for day in range(12)]
    for number, said in enumerate(LESSONS.values()):
        for time, text in enumerate(said):
            turns[(number * 3 + time * 2 + shift) % 12].insert(1 + time % 2, text)
    batches = []
    for day, texts in enumerate(turns, 1):
        time = f"2027-01-{day:02}T10:00:00Z"
        steps = [step for text in texts for step in ((Turn, text), (Reply, "Done."))]
        events = [kind(f"{day}:{line}", line, time, text) for line, (kind, text) in enumerate(steps, 1)]
        source = Source("claude", f"{day}.jsonl", f"s{day}", "/library", started=time)
        batches.append(Batch(path=source.name, source=source, cursor=Cursor(), events=events))
    return History(batches)


def taught(lesson):
    quotes = {cited.quote for cited in lesson.evidence}
    return next((name for name, said in LESSONS.items() if quotes <= set(said)), None)


@pytest.mark.parametrize("shift", range(3))
def test_most_lessons_are_found_and_nothing_else_is_ready(tmp_path, shift):
    queue = [lesson for lesson in Miner(None, Rulebook.load(tmp_path)).update(history(shift)).changed if lesson.worthy]
    found = set(map(taught, queue)) - {None}
    ready = [taught(lesson) for lesson in queue if not lesson.needs_edit]
    assert len(found) >= 7 and len(queue) <= len(found) + 1
    assert None not in ready and len(set(ready)) == len(ready) >= 5
    assert not any("shelfmrak" in lesson.rule for lesson in queue if not lesson.needs_edit)
