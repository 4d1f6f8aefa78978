"""A scratch project with helpers to give it a history."""

import base64
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

from insight_forge_tui.demo.transcripts import ClaudeScript, CodexScript
from pipeline import clock
from pipeline.agents.claude import CLAUDE
from pipeline.agents.codex import CODEX
from pipeline.project import Project
from pipeline.run import RunOptions, run
from pipeline.stages.harvest.discover import Selection
from pipeline.stages.harvest.history import History
from pipeline.stages.mining import tables
from pipeline.stages.propose.patches import publish
from pipeline.stages.propose.plan import plan
from pipeline.stages.review.apply import apply_proposal
from pipeline.stages.review.queue import short_queue
from pipeline.stages.review.verdicts import accept_lesson
from pipeline.store.base import KnowledgeBase

COMMAND = [sys.executable, "-P", "-c", "from insight_forge_tui.entry import main; main()"]


def _cached_values(path):
    """The nodes and the miner's cache are compressed, which must hide nothing from a search."""
    if path.name == "state":
        packed = re.findall(rb'"(KLUv/[\w+/=]+)"', path.read_bytes())
        return b"\n".join(tables.unpacked(base64.b64decode(value)) for value in packed)
    if path.name != tables.FILE:
        return b""
    with closing(sqlite3.connect(path)) as database:
        return b"\n".join(tables.unpacked(value) for (value,) in database.execute("SELECT value FROM kept"))


class World:
    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.project = Project.locate(root)
        self.root, self.forge = self.project.root, self.project.forge
        self.base = KnowledgeBase(self.project)
        self._sessions = 0

    def _session(self, kind, home, days_ago, cwd):
        self._sessions += 1
        start = clock.now() - timedelta(days=days_ago) + timedelta(minutes=10 * self._sessions)
        return kind(home, f"{self.root.name}-{self._sessions}", cwd or self.root, start)

    def claude(self, days_ago=3, cwd=None):
        """A new session; each one starts after the one before."""
        return self._session(ClaudeScript, CLAUDE.home(), days_ago, cwd)

    def codex(self, days_ago=3, cwd=None):
        return self._session(CodexScript, CODEX.home(), days_ago, cwd)

    def run(self, rebuild=False, include_subagents=False, **selection):
        return run(self.base, RunOptions(Selection(**selection), rebuild, include_subagents))

    def reopen(self):
        """Open the knowledge base as another process would."""
        self.base = KnowledgeBase.open(self.project)
        return self.base

    @property
    def state(self):
        return self.base.state

    def history(self):
        return History(self.base.ledger.batches())

    def turns(self):
        return [turn.text for _, turn in self.history().turns()]

    def queue(self):
        return short_queue(self.state, self.base.author)

    def lesson(self, words):
        """The one observation whose rule contains these words."""
        (found,) = [o for o in self.state.observations.values() if words in o.rule and not o.merged_into]
        return found

    def learn(self, *rules):
        """State each rule in two sessions and run."""
        for _ in range(2):
            session = self.claude().user("add a basket page").agent("Done.")
            for rule in rules:
                session.user(rule).agent("Understood.")
        return self.run()

    def plan(self, proposal_id):
        return plan(self.project, self.state, self.state.proposals[proposal_id])

    def apply(self, proposal_id):
        outcome = apply_proposal(self.base, proposal_id, self.plan(proposal_id).seal)
        publish(self.base)
        return outcome

    def adopt(self, words):
        """Accept a lesson and apply its proposals."""
        for proposal_id in accept_lesson(self.base, self.lesson(words).id).proposals:
            self.apply(proposal_id)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def stored_bytes(self):
        """Everything that we wrote, in the knowledge base and in the private folder."""
        files = [path for folder in (self.forge, self.base.private) for path in folder.rglob("*") if path.is_file()]
        return b"\n".join(bytes(path) + b"\n" + path.read_bytes() + _cached_values(path) for path in files)

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.run(["git", *identity, *args], cwd=self.root, check=True, capture_output=True)

    def cli(self, *args, stdin="", code=0):
        """Run the real command, on the real clock."""
        done = subprocess.run([*COMMAND, *args], cwd=self.root, input=stdin, capture_output=True, encoding="utf-8")
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    def json(self, *args):
        return json.loads(self.cli(*args, "--json").stdout)
