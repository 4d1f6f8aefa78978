import random
import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from pipeline.processes import on_second_core
from pipeline.stages.harvest.history import History
from pipeline.stages.mature.counter import Counterevidence
from pipeline.stages.mining.miner import Miner, StaleCache
from pipeline.stages.mining.rulebook import Rule, Rulebook
from pipeline.stages.mining.tables import FILE
from pipeline.store.events import Batch, Call, Cursor, Marker, Source, Turn

SAID = [
    "always use pnpm, never npm",
    "use pnpm",
    "npm is fine for the docs folder",
    "never commit",
    "commit",
    "never push to main",
    "push to main",
    "looks good, and update the changelog",
    "update the changelog too",
    "fix the basket, then regenerate the oven fixtures",
    "add a receipt page and regenerate the oven fixtures please",
    "when done:\n- run the tidy skill\n- run the audit skill",
    "always run the unit tests",
    "always run the browser tests",
    "why is the basket empty?",
]
RUN = [
    [("pytest", "bash: pytest: command not found"), ("uv run pytest", "")],
    [("pytest", "")],
    [("shipit prod", "gate closed by operator")],
]


@pytest.fixture
def rules(tmp_path):
    return Rulebook.load(tmp_path)


def session(name, day, texts, runs=()):
    time = f"2027-01-{day:02}T10:00:00Z"
    steps = [(Turn, text) for text in texts] + [(Call, c, "failed" if e else "ok", e) for run in runs for c, e in run]
    if day % 3 == 0:
        steps.append((Marker, "LEARNED", "The oven needs a warm-up call"))
    events = [kind(f"{name}:{line}", line, time, *rest) for line, (kind, *rest) in enumerate(steps, 1)]
    source = Source("claude", f"{name}.jsonl", name, "/shop", started=time)
    return Batch(path=source.name, source=source, cursor=Cursor(), events=events)


def against(miner, lesson):
    return Counterevidence(miner).against(lesson)


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_updates_ends_where_one_from_scratch_does(tmp_path, rules, monkeypatch, seed):
    monkeypatch.setattr("pipeline.stages.mining.quotes.CALLS_COMPARED", 3)
    chance = random.Random(seed)
    present, lessons, counter = {}, {}, {}
    miner = Miner(tmp_path, rules)
    for step in range(25):
        if chance.random() < 0.7:
            miner = Miner(tmp_path, rules)
            assert miner.position == (f"after {step - 1}" if step else "")
        removed = [name for name in present if chance.random() < 0.04]
        names = [name for name in chance.sample("abcdefghijklmnop", 2) if name not in removed]
        given = {n: session(n, chance.randint(1, 20), chance.sample(SAID, 4), chance.sample(RUN, 1)) for n in names}
        present = {name: batch for name, batch in present.items() if name not in removed} | given
        changed, gone = miner.update(History(list(given.values())), removed)
        lessons = {key: lesson for key, lesson in lessons.items() if key not in gone} | {c.key: c for c in changed}
        for lesson in lessons.values():
            staged = SimpleNamespace(**vars(lesson), against=counter.get(lesson.key))
            if lesson in changed or Counterevidence(miner).may_have_changed(staged):
                counter[lesson.key] = against(miner, lesson)
        miner.save(f"after {step}")

        fresh = Miner(None, rules)
        expected = fresh.update(History(list(present.values()))).changed
        assert miner.candidates() == expected
        assert lessons == {lesson.key: lesson for lesson in expected}
        assert [counter[lesson.key] for lesson in expected] == [against(fresh, lesson) for lesson in expected]
    assert {"stated", "repeated", "failed-command", "noted"} <= {lesson.form for lesson in expected}
    assert any(counter.values())


def test_lessons_found_on_a_second_core_are_the_same(rules):
    history = History([session(name, 1, SAID[:2], RUN) for name in "abc"])
    alone = Miner(None, rules).update(history)
    with ExitStack() as stack:
        shared = Miner(None, rules).update(
            history, offer=lambda *tasks: stack.enter_context(on_second_core(*tasks, worthwhile=True))
        )
    assert shared == alone and any(lesson.remedies for lesson in alone.changed)


def test_a_rule_is_not_swallowed_by_a_request_in_the_same_sentence(rules):
    asked = [f"{task}, and regenerate the oven fixtures" for task in [*["fix it"] * 9, "always pin the vendor folder"]]
    history = History([session(f"s{day}", 3 * day + 1, [text]) for day, text in enumerate(asked)])
    found = [lesson.rule for lesson in Miner(None, rules).update(history).changed]
    assert len(found) == 2 and sum("vendor" in rule for rule in found) == 1


def saved(folder, rules):
    miner = Miner(folder, rules)
    found = miner.update(History([session("a", 1, ["never push to main", "always use pnpm, never npm"])])).changed
    miner.save("one")
    return found


def test_a_session_changes_only_the_lessons_that_it_speaks_of_and_their_keys_stay(tmp_path, rules):
    before = {lesson.rule: lesson.key for lesson in saved(tmp_path, rules)}
    changed, gone = Miner(tmp_path, rules).update(History([session("b", 2, ["never push to main", "hello there"])]))
    assert [(c.key, len(c.evidence)) for c in changed] == [(before["Never push to main."], 2)] and gone == []


def test_a_cache_from_another_folder_or_other_rules_is_not_believed(tmp_path, rules):
    saved(tmp_path / "here", rules)
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    assert Miner(tmp_path / "here", rules).position == "one"
    assert Miner(tmp_path / "there", rules).position == ""
    assert Miner(tmp_path / "here", Rulebook([*rules.rules, Rule("own", "lesson", [], [], "x")])).position == ""


@pytest.mark.parametrize("damage", [lambda data: data.replace(b"pnpm", b"yarn"), lambda data: data[:100]])
def test_a_damaged_cache_is_started_afresh(tmp_path, rules, damage):
    found = saved(tmp_path, rules)
    (tmp_path / FILE).write_bytes(damage((tmp_path / FILE).read_bytes()))
    if (miner := Miner(tmp_path, rules)).position:
        with pytest.raises(StaleCache):
            miner.candidates()
    assert Miner(tmp_path, rules).position == ""
    assert saved(tmp_path, rules) == found and Miner(tmp_path, rules).candidates() == found


def test_an_update_is_void_if_another_process_saved_meanwhile(tmp_path, rules):
    saved(tmp_path, rules)
    first, second = Miner(tmp_path, rules), Miner(tmp_path, rules)
    second.update(History([session("b", 2, ["never push to main"])]))
    second.save("two")
    with pytest.raises(StaleCache):
        first.update(History([session("c", 4, ["never push to main"])]))
    assert Miner(tmp_path, rules).position == "two"


def test_the_prompts_of_scripts_give_no_lesson(world):
    for _ in range(3):
        world.claude().row("user", "always use pnpm, never yarn, and update the changelog", entrypoint="sdk-cli")
    world.run()
    assert len(world.turns()) == 3 and not world.state.observations
