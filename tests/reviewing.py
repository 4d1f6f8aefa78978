"""Drives the app, and fills a knowledge base with explicit records, so that no mining heuristic shapes the screen."""

import asyncio
import os
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
from msgspec import structs
from textual import events

from insight_forge_tui.app import ForgeApp
from pipeline import clock
from pipeline.config import Config
from pipeline.run import RunReport
from pipeline.stages.harvest.discover import Selection
from pipeline.store.events import Batch, Call, Cursor, Reply, Source, Turn
from pipeline.store.proposal_kinds import Rewrite
from pipeline.store.records import Conflict, Entry, Evidence, Flag, Node, Observation, Proposal, Session, Side

INSTRUCTIONS = "# Shop\n\n## Style\n\n- Prices are integer cents.\n- Indent with tabs, four columns wide.\n"
DAYS = {"a": "2027-01-12", "b": "2027-02-03", "c": "2027-02-26"}
PNPM = "Use `pnpm`, never `npm`."


@pytest.fixture
def no_runs(monkeypatch):
    monkeypatch.setattr("pipeline.run.run", lambda *_: RunReport())


def quote(session, line, text):
    when = f"{DAYS[session]}T09:{line:02}:00Z"
    return Evidence(
        event=f"{session}{line}",
        session=session,
        file=f"{session}.jsonl",
        line=line,
        quote=text,
        source="user",
        timestamp=when,
    )


def lesson(number, rule, *quotes, **fields):
    defaults = {
        "type": "heuristic",
        "form": "stated",
        "provenance": "user",
        "worthy": True,
        "score": 20 - number,
        "reasons": ("stated as a rule",),
        "signal_note": "Not yet stated as a rule in two sessions.",
        "searched": "31 turns in 3 sessions",
        "last_referenced": quotes[-1].timestamp[:10] if quotes else "",
    }
    return Observation(id=f"O{number:02}", rule=rule, evidence=quotes, **defaults | fields)


def node(number, kind, session, title, **fields):
    when = f"{DAYS[session]}T09:{number:02}:00Z"
    return Node(id=f"N{number:02}", type=kind, title=title, session_id=session, timestamp=when, **fields)


def put(world, *records):
    with world.base.change("run") as change:
        for record in records:
            change.put(record)


def furnish(world):
    world.write("CLAUDE.md", INSTRUCTIONS)
    said = {"a": "no, use pnpm, never npm", "c": "I told you: pnpm, not npm"}
    with world.base.locked():
        for session, text in said.items():
            when = f"{DAYS[session]}T09:00:00Z"
            events = [
                Call(f"{session}1", 1, when, "npm install date-fns", "failed", "ERESOLVE unable to resolve"),
                Reply(f"{session}2", 2, when, "I will retry with --force."),
                Turn(f"{session}3", 3, when, text),
                Call(f"{session}4", 4, when, "pnpm add date-fns", "ok"),
            ]
            source = Source("claude", f"{session}.jsonl", session, str(world.root), started=when)
            world.base.ledger.append([Batch(source.name, source, Cursor(), events)])
    promoted = {"crystallized_via": "verbal-affirmation", "signal_note": "You stated it as a rule in 2 sessions."}
    spaces = "Indent with spaces, four columns wide."
    put(
        world,
        *(Session(id=key, date=day, turn_count=10) for key, day in DAYS.items()),
        lesson(1, PNPM, *(quote(key, 3, text) for key, text in said.items()), form="corrected",
               bound_to=("N02", "N07")),
        lesson(
            2,
            "Never push to main; open a pull request.",
            quote("a", 8, "don't push to main, open a pull request"),
            quote("b", 5, "never push to main"),
            against=(quote("c", 9, "push to main just this once"),),
            promoted_to="H01",
            **promoted,
        ),
        lesson(3, spaces, quote("c", 12, "always indent with spaces from now on")),
        lesson(4, "Write commit messages in the imperative.", quote("a", 14, "imperative commits please"), stale=True),
        lesson(5, "Update the changelog with each feature.", quote("a", 16, "update the changelog"), stale=True),
        lesson(6, "not like that, the other way", quote("b", 7, "not like that, the other way"), needs_edit=True),
        lesson(7, "Store money as whole cents.", quote("b", 9, "money is whole cents"), verdict="accepted",
               verdict_by=world.base.author, promoted_to="R01", **promoted),
        lesson(8, "Try the blue button.", quote("b", 11, "try the blue button"), worthy=False),
        Entry(id="H01", kind="heuristic", rule="Never push to main; open a pull request.", from_staging="O02",
              counter="Not for an urgent fix before opening time.", proof=("a.jsonl:8",)),
        Entry(id="R01", kind="constraint", rule="Store money as whole cents.", from_staging="O07"),
        Proposal(id="P01", entry="R01", kind=Rewrite(old="Prices are integer cents."), target="CLAUDE.md"),
        Proposal(id="P02", entry="H01", target="CLAUDE.md"),
        Conflict(id="X01", old=Side(rule="Indent with tabs, four columns wide.", file="CLAUDE.md", line=6),
                 new=Side(rule=spaces, observation="O03", timestamp=DAYS["c"])),
        node(1, "question", "a", "Add a pickup time picker", children=("N02", "N03")),
        node(2, "pivot", "a", "no, use pnpm, never npm", key="pivot:a3", from_="npm install", trigger="correction"),
        node(3, "experiment", "a", "pnpm test", result="passed (2 runs, 1 failed)"),
        node(4, "question", "b", "Cache the daily menu", children=("N05", "N06")),
        node(5, "decision", "b", "Cache in process", alternatives=("Redis", "At the CDN")),
        node(6, "dead_end", "b", "Reverted the cache", failure_mode="sold-out loaves stayed on sale"),
        node(7, "pivot", "c", "I told you: pnpm, not npm", key="pivot:c3", also_depends_on=("N02",)),
        node(8, "question", "c", "Should gift cards expire?", status="open"),
    )  # fmt: skip


def with_a_record(world):
    """Adds a rule that was written after three sessions, with its flag and council, and a marker and an idea."""
    rule = "Never run `git add -A`."
    world.write("CLAUDE.md", f"{INSTRUCTIONS}- {rule}\n- Seed the shop with `scripts/seed.sh`.\n")
    world.write("scripts/db/seed.sh", "")
    written = datetime(2027, 2, 4, tzinfo=UTC).timestamp()
    os.utime(world.root / "CLAUDE.md", (written, written))
    world.write(".insight-forge/council/H02-2027-02-27/verdict.md", "Verdict: narrow. A first commit may add all.")
    with world.base.locked():
        for day, broken in enumerate([2, 1, 2, 0, 0, 1, 1], 1):
            when, key = f"2027-02-{day:02}T09:00:00Z", f"s{day}"
            commands = ["git add -A"] * broken or ["git add shop.py"]
            events = [Call(f"{key}:{line}", line, when, command, "ok") for line, command in enumerate(commands, 1)]
            source = Source("claude", f"{key}.jsonl", key, str(world.root), started=when)
            world.base.ledger.append([Batch(source.name, source, Cursor(), events)])
    flag = Flag("performance", quote("c", 20, "adding files one by one is slow"))
    marked = structs.replace(quote("c", 21, "Opening hours are in the shop's time zone."), source="ai-suggested")
    noted = {"form": "noted", "worthy": False, "reasons": ()}
    put(
        world,
        lesson(9, rule, quote("a", 20, "never git add -A"), verdict="accepted", verdict_by=world.base.author,
               promoted_to="H02", crystallized_via="verbal-affirmation", signal_note="You accepted it in review.",
               flags=(flag,), challenged="2027-02-27"),
        Entry(id="H02", kind="heuristic", rule=rule, from_staging="O09"),
        Proposal(id="P03", entry="H02", target="CLAUDE.md", text=rule, state="applied", decided="2027-02-03T12:00:00Z"),
        lesson(10, marked.quote, marked, category="learned", type="claim", provenance="ai-suggested",
               timestamp=marked.timestamp, **noted),
        lesson(11, "Try a read replica.", category="idea", type="unknown", origin="note", timestamp=DAYS["c"], **noted),
    )  # fmt: skip


def with_lapses(world):
    """Sessions that keep and break two rules, which were written 20 days ago."""
    rules = ["Use pnpm, never npm.", "Run `make test` before committing.", "Keep functions short."]
    world.write("CLAUDE.md", "# Shop\n\n" + "".join(f"- {rule}\n" for rule in [*rules, "Prices are integer cents."]))
    os.utime(world.root / "CLAUDE.md", (0, (clock.now() - timedelta(days=20)).timestamp()))
    for days, tested in {30: False, 24: False, 18: True, 15: False, 11: False, 8: True, 5: False}.items():
        session = world.claude(days).user("Add a basket").edited("cart.py")
        if tested:
            session.ran("make test", "3 passed")
        session.ran(f"git commit -am 'Basket, day {days}'")
    session.user("did make test pass?").agent("I had not run it.")
    session = world.claude(3).user("Pad the prices").ran("npm install left-pad").ran("pnpm add left-pad")
    session.ran("pnpm build").user("run npm audit please").ran("npm audit")
    world.run()


class Seat:
    """A person at the app."""

    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.pilot.pause()

    async def type(self, text):
        await self.pilot.press(*text)

    def burst(self, *keys):
        """Keys that arrive all at once, as over a slow connection."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    async def click(self, text):
        y, line = next((y, line) for y, line in enumerate(self.text.splitlines()) if text in line)
        await self.pilot.click(offset=(line.index(text), y))
        await self.pilot.pause()

    async def until(self, condition):
        async with asyncio.timeout(30):
            while not condition():
                await self.pilot.pause(0.02)

    async def settle(self):
        await self.until(lambda: not self.app.backend.reading)
        for _ in range(3):  # a result is painted, which asks for an analysis, whose result is painted
            await self.until(lambda: all(w.is_finished or w.group == "watch" for w in self.app.workers))
            await self.pilot.pause()

    async def sees(self, *texts):
        with suppress(TimeoutError):
            await self.until(lambda: all(text in self.text for text in texts))
        assert not [text for text in texts if text not in self.text], self.text

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def at(self):
        """The pane in use and the id under its cursor."""
        review = self.app.review
        return review.showing, review.pane.current and review.pane.current.id

    @property
    def listed(self):
        return [item.id for item in self.app.review.pane.rows.items]


@asynccontextmanager
async def seated(world, size=(160, 45), watch=False, **settings):
    app = ForgeApp(world.base, Selection(), Config(**settings), watch=watch)
    async with app.run_test(size=size, notifications=True) as pilot:
        seat = Seat(app, pilot)
        await seat.settle()
        yield seat
