"""Writes `stored.json`. Run it from a checkout of 933b00f, with that checkout's Python: `python - OUTPUT < make.py`."""

# ruff: noqa: I001
import json
import os
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

from pipeline import clock
from pipeline.mature.conflicts import open_conflicts
from pipeline.notes.recording import record_note
from pipeline.propose.patches import publish
from pipeline.propose.proposals import new_proposal, pending_proposals
from pipeline.review.editing import edit
from pipeline.review.resolve import resolve
from pipeline.review.verdicts import accept_lesson, reject, snooze
from tests.test_distill import answer, prepare, prose
from tests.world import World

HOME = Path("/tmp/format-1")
RULES = "## Git\n\n- Always squash commits when merging.\n- Tag each release.\n- Keep prices in cents.\n"

HOME.mkdir()
for variable, name in {
    "HOME": "",
    "CLAUDE_CONFIG_DIR": ".claude",
    "CODEX_HOME": ".codex",
    "INSIGHT_FORGE_HOME": "private",
}.items():
    os.environ[variable] = str(HOME / name)
clock.now = lambda: datetime(2027, 3, 1, 12, tzinfo=UTC)
world = World(HOME / "shop")
world.git("init")
world.write("CLAUDE.md", RULES)
world.claude(days_ago=6).user("Add a basket. The staff like plain prose.").agent(
    "LEARNED: Baskets expire after one hour"
)
world.claude(days_ago=6).user("Add a till, with plain prose for the staff").ran("make till", "no rule to make it", 2)
world.learn(
    "always use pnpm, never npm",
    "Never mock the database in tests",
    "Always write dates in UTC",
    "Never log card numbers",
    "never squash commits when merging",
    "Never edit generated migrations",
    "Always run the linter before committing",
)
for number in range(6):
    world.claude(days_ago=2).user(f"fix page {number} of the catalogue").agent("Done.")
    world.run()
packet = prepare(world)
answer(world, packet, prose(packet))
record_note(world.base, "The till rounds every price down", "insight", at_terminal=True)
reject(world.base, [world.lesson("pnpm").id])
snooze(world.base, [world.lesson("UTC").id])
edit(world.base, world.lesson("card numbers").id, rule="Keep card numbers out of every log.")
resolve(world.base, open_conflicts(world.state)[0].id, "take-new")
accept_lesson(world.base, world.lesson("migrations").id)
with world.base.change("audit") as change:
    for fields in (
        {"action": "remove", "old": "Tag each release.", "line": 4, "key": "audit:1a2b either:3c4d"},
        {"action": "move", "old": "Keep prices in cents.", "source": "CLAUDE.md", "target": "till/CLAUDE.md"},
        {"action": "write", "text": "# Ship\n", "target": ".claude/commands/ship.md", "key": "evolved:ship O01"},
        {"action": "deny", "text": "npm", "target": ".claude/settings.json", "key": "audit:5e6f"},
    ):
        new_proposal(change, **{"target": "CLAUDE.md"} | fields)
publish(world.base)
with (world.forge / "logic/heuristics.md").open("a") as file:
    file.write("\n## H40: Receipts\n- **Rule**: Print receipts in the buyer's language.\n")
tree = world.forge / "trace/exploration_tree.yaml"
tree.write_text(tree.read_text().replace('"fix page 0 of the catalogue"', '"The first page"  # mine', 1))
world.reopen()
world.run()
world.adopt("mock the database")
stored = [
    world.root / "CLAUDE.md",
    world.root / ".git/insight-forge-id",
    *world.forge.rglob("*"),
    *(HOME / "private").rglob("*"),
]
fixture = {
    "files": {
        path.relative_to(HOME).as_posix(): path.read_text()
        for path in sorted(stored)
        if path.is_file() and ".cache" not in path.parts and not path.name.endswith(".lock")
    },
    "diffs": {proposal.id: world.plan(proposal.id).diff() for proposal in pending_proposals(world.state)},
    "queue": [lesson.id for lesson in world.queue()],
}
Path(sys.argv[1]).write_text(json.dumps(fixture, indent=1) + "\n")
shutil.rmtree(HOME)
