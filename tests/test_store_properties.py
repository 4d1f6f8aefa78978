"""Seeded random use of the store. `make test ARGS="--kills 200 -k random_use"` tries more sequences."""

import random
import re
import shutil
from contextlib import suppress

from msgspec import structs

from pipeline.errors import ForgeError
from pipeline.extras.forget.sessions import forget
from pipeline.extras.notes.recording import record_note
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.stages.propose.patches import publish
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.apply import undo
from pipeline.stages.review.editing import edit
from pipeline.stages.review.resolve import resolve
from pipeline.stages.review.verdicts import accept_lesson, drop_quote, keep, merge, reject, snooze
from pipeline.store import replay
from pipeline.store.base import KnowledgeBase
from pipeline.store.journal import TABLES
from pipeline.store.views import sync
from pipeline.store.views.document import patch
from pipeline.store.views.layout import VIEWS
from tests.test_incremental import SAID, act

RULES = (
    "always use pnpm, never npm",
    "never push to main, always open a pull request",
    "Always squash feature commits",
    "Never squash feature commits",
    "never mock the database in tests",
    "always write *dates* as <b>UTC</b>: see @docs/é.md # really",
)
FILE = "\ufeff## Git\r\n\r\n- Always squash feature commits."


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("kills") // 2))


class Person:
    def __init__(self, world, seed):
        self.world, self.random = world, random.Random(seed)

    def pick(self, records):
        if not (records := list(records)):
            raise ForgeError("nothing to choose from")
        return self.random.choice(records)

    def verdict(self):
        world, base, pick = self.world, self.world.base, self.pick
        lesson, words = pick(world.state.observations.values()), f"{pick(RULES)} on day {pick(range(99))}"
        how = pick(["keep-old", "take-new", "dismiss", "scope-both"])
        verdicts = [
            lambda: accept_lesson(base, lesson.id),
            lambda: reject(base, [lesson.id]),
            lambda: snooze(base, [lesson.id]),
            lambda: keep(base, lesson.id),
            lambda: edit(base, lesson.id, rule=words),
            lambda: edit(base, lesson.id, status=pick(["refuted", "weakened"])),
            lambda: merge(base, [lesson.id, pick(world.state.observations)]),
            lambda: drop_quote(base, lesson.id, pick(lesson.evidence).key),
            lambda: resolve(base, pick(open_conflicts(world.state)).id, how, words, f"{words}, mostly"),
            *[lambda: world.apply(pick(pending_proposals(world.state)).id)] * 3,
        ]
        pick(verdicts)()

    def verdict_and_undo(self):
        before, seq = self.everything(), self.world.state.seq
        self.verdict()
        if self.world.state.seq != seq:
            publish(self.world.base)
            undo(self.world.base)
        assert self.everything() == before

    def everything(self):
        return [getattr(self.world.state, table) for table in TABLES.values()], self.world.read("CLAUDE.md")

    def talk(self):
        self.pick([self.world.claude, self.world.codex])().user(self.pick(RULES)).agent("Done.").user(self.pick(RULES))
        self.run_keeping_verdicts(rebuild=False)

    def rebuild(self):
        self.run_keeping_verdicts(rebuild=True)

    def run_keeping_verdicts(self, rebuild):
        decided = {o.id: o.verdict for o in self.world.state.observations.values() if o.verdict != "pending"}
        self.world.run(rebuild=rebuild)
        assert {key: self.world.state.observations[key].verdict for key in decided} == decided

    def note(self):
        record_note(self.world.base, f"Shard {self.pick(range(9))} is slow", "insight", at_terminal=True)

    def edit_by_hand(self):
        publish(self.world.base)
        name, old, new = self.pick(
            [
                ("staging/observations.yaml", r'(content: ".*)"', r'\1 by hand"  # mine'),
                ("staging/observations.yaml", r"  - id:.*\n(?:    .*\n)+", ""),
                ("trace/exploration_tree.yaml", r'(title: ".*)"', r'\1 by hand"  # mine'),
                ("trace/exploration_tree.yaml", r"\n(?=  - id:)|\n\Z", "\n# a remark\n"),
                ("trace/exploration_tree.yaml", r"  - id:.*\n(?:    .*\n)+", ""),
                ("logic/heuristics.md", r"(\*\*Rule\*\*:.*)", r"\1 by hand"),
                ("logic/heuristics.md", r"## H.*\n(?:- .*\n)+", ""),
                ("logic/claims.md", r"\Z", f"\n## C{self.pick(range(100, 999))}: Mine\n- **Statement**: It is so.\n"),
            ]
        )
        path = self.world.forge / name
        text = path.read_text(encoding="utf-8")
        found = self.pick(re.finditer(old, text))
        path.write_text(text[: found.start()] + found.expand(new) + text[found.end() :], encoding="utf-8")
        self.world.base.refresh()

    def forget(self):
        forget(self.world.base, [self.pick(self.world.state.sessions)])

    def undo(self):
        undo(self.world.base)

    def clean(self):
        before = self.everything()
        shutil.rmtree(self.pick([self.world.forge, self.world.forge / ".cache"]), ignore_errors=True)
        self.world.reopen()
        assert self.everything() == before


def test_random_use_reopens_as_it_was_left(world, monkeypatch, seed):
    monkeypatch.setattr(replay, "_SNAPSHOT_AFTER_RECORDS", 100)
    monkeypatch.setattr(sync, "_SAVING_SECONDS", 0)
    world.write("CLAUDE.md", FILE)
    world.learn(*RULES[:2])
    me = Person(world, seed)
    steps = [me.verdict, me.verdict_and_undo] * 4 + [me.talk, me.edit_by_hand] * 2
    for step in me.random.choices([*steps, me.rebuild, me.note, me.forget, me.undo, me.clean], k=40):
        highest = world.state.highest
        with suppress(ForgeError):
            step()
        if me.random.random() < 0.5:
            publish(world.base)
        assert structs.asdict(KnowledgeBase.open(world.project).state) == structs.asdict(world.state)
        assert world.base.problems == []
        assert all(world.state.highest[prefix] >= count for prefix, count in highest.items())
    publish(world.base)
    for view in VIEWS:
        text = (world.forge / view.name).read_text(encoding="utf-8")
        blocks = sync._syntax(view).parse(view, text)
        assert patch(sync._syntax(view), view, text, view.records(world.state)) == text
        assert len(blocks) == len(view.records(world.state))
        assert {block.id for block in blocks} == view.records(world.state).keys()


def test_a_run_after_a_review_ends_where_going_over_everything_does(world, monkeypatch, seed):
    monkeypatch.setattr(sync, "_SAVING_SECONDS", 0)
    world.write("CLAUDE.md", FILE)
    world.learn(*RULES[:2])
    me = Person(world, seed)

    def rewrite_instructions():
        world.write("CLAUDE.md", "".join(f"- {rule}.\n" for rule in me.random.sample(RULES, 2)))

    def work():
        session = world.claude().user(me.pick(SAID)).agent("Done.")
        for _ in range(4):
            act(session, me.random)

    steps = [me.verdict] * 5 + [work] * 3 + [me.note, me.undo, me.edit_by_hand, rewrite_instructions]
    for _ in range(10):
        for step in me.random.choices(steps, k=3):
            with suppress(ForgeError):
                step()
        world.run()
        incremental = world.state
        world.base.cache.remove("digested")
        with world.base.change("run") as change:
            change.state.facts.digested = ""
        world.run()
        assert fields(incremental) == fields(world.state)


def fields(state):
    """All but the context, which is a node's title as it was when the lesson last changed."""
    tables = (state.observations, state.nodes, state.entries, state.conflicts, state.proposals)
    values = {(key, name): value for own in tables for key in own for name, value in structs.asdict(own[key]).items()}
    return {place: value for place, value in values.items() if place[1] != "context"}
