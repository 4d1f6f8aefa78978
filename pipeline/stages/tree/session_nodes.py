"""The nodes of one transcript: each request, and under it what was tried, decided, dropped or redirected.

A turn is a decision, dead end or pivot only where the transcript leaves little doubt. Any other is a plain request.
"""

from itertools import takewhile
from typing import Any

from msgspec import Struct, field, structs

from pipeline.stages.harvest.history import Transcript
from pipeline.stages.mining.remedies import commands_in
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.tree.turns import asks, decides, headline, is_client_command, is_for_now, opens_with, redirects
from pipeline.store.events import Action, Break, Call, Event, Reply, Turn
from pipeline.store.records import NOT_EXPLORED, Node, NodeType
from pipeline.text.lazy import regex
from pipeline.text.literal import one_line, plural
from pipeline.text.shell import command_head, simple_commands

TITLE = 80
DETAIL = 240
APPROVED_PLAN = "Approved plan: "
_EVENTS_AROUND = 4
_MOVES_WORK = regex(
    r"\bgit (?:stash|switch|checkout (?!-- |HEAD )|worktree|cherry-pick|apply|pull|rebase|merge |diff[^\n;&|]* > )"
    r"|\b(?:cp|mv|patch) "
)


class NodeDraft(Struct, array_like=True, gc=False):
    """A node that has no id yet; `node.key` names it."""

    node: Node
    children: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """Files and failures that may tie it to a node of another session."""
    attempts: int = 0
    failures: int = 0


def _keeps_work(event: Event) -> bool:
    """Whether it suggests that edits undone near it were saved, moved to another branch or only a probe."""
    if type(event) is Call:
        return bool(_MOVES_WORK.search(event.command))
    return isinstance(event, Turn | Reply) and is_for_now(event.text)


class SessionNodes:
    def __init__(self, transcript: Transcript, rules: Rulebook) -> None:
        self._source, self._events = transcript.source, transcript.events
        self._rules = rules
        self.drafts: list[NodeDraft] = []
        self._request: NodeDraft | None = None
        self._series: dict[str, NodeDraft] = {}
        self._edited: dict[str, str] = {}
        """The request for which each file was last edited."""
        self._committed: set[str] = set()
        self._doing = ""
        self._trigger = ""
        self._refused: Call | Action | None = None
        for position, event in enumerate(self._events):
            if type(event) is Call:
                self._call(event, position)
            elif type(event) is Turn:
                self._turn(event, position)
            elif type(event) is Action:
                self._action(event)
            elif type(event) is Break:
                self._trigger = "rewind" if event.kind == "rewind" else self._trigger or "interruption"
            elif type(event) is Reply and self._request and not event.subagent:
                self._request.node = structs.replace(self._request.node, status="resolved")

    def _add(self, event: Event, kind: NodeType, title: str, *, root: bool = False, **fields: Any) -> NodeDraft:
        fields.setdefault("provenance", "user" if type(event) is Turn and not event.scripted else "ai-executed")
        node = Node(
            id="N0",
            key=f"{kind}:{event.id}",
            type=kind,
            title=one_line(title[:400], TITLE),
            timestamp=event.time,
            session_id=self._source.session,
            file=self._source.name,
            line=event.line,
            **fields,
        )
        draft = NodeDraft(node)
        self.drafts.append(draft)
        if root:
            self._request, self._series = draft, {}
        elif self._request:
            self._request.children.append(node.key)
        return draft

    def _work_after(self, position: int) -> list[Event]:
        """What the agent did and said between a turn and the next."""
        following = map(self._events.__getitem__, range(position + 1, len(self._events)))
        return [event for event in takewhile(lambda e: type(e) is not Turn, following) if type(event) is not Break]

    def _turn(self, turn: Turn, position: int) -> None:
        if turn.kind == "shell" or is_client_command(turn) or (turn.kind == "slash" and not self._work_after(position)):
            return
        text = headline(turn.text, DETAIL)
        trigger, refused, self._trigger, self._refused = self._trigger, self._refused, "", None
        if turn.rewound:
            # Without work to throw away, the person was only retyping.
            if any(type(event) is Action and event.kind == "edit" for event in self._work_after(position)):
                self._dead_end(turn, f"Taken back: {text}", text, "you rewound it, after the agent had made edits")
                self._doing, self._trigger = text, "rewind"
        elif turn.kind == "answer" and (turn.text in turn.options or not asks(turn.text)):
            others = tuple(option for option in turn.options if option != turn.text)
            question = one_line(turn.question)
            title = f"{one_line(text, TITLE // 2)} — {question}" if question else text
            if decides(turn):
                self._add(turn, "decision", title, choice=text, alternatives=others, evidence=(question,))
            else:
                self._add(turn, "question", title, description=f"{text} — {question}" if question else text)
        elif not text or self._rules.says("driving", text):
            return
        elif turn.scripted or asks(text):
            self._plain_request(turn, text, bool(trigger))
        elif self._request and self._edited and opens_with(self._rules, "abandon", text) and not is_for_now(text):
            self._dead_end(turn, text, self._request.node.title, text)
        elif (
            self._request and self._doing and redirects(text, self._rules, self._doing, trigger) and not asks(turn.text)
        ):
            if refused and not self._done_later(refused, position):
                tried = one_line(self._doing, DETAIL)
                self._dead_end(refused, f"Refused: {tried}", tried, "you refused it", lesson=text)
            before = one_line(self._doing, DETAIL)
            self._add(turn, "pivot", text, from_=before, to=text, trigger=trigger or "correction")
        elif opens_with(self._rules, "choice", text):
            self._add(turn, "decision", text, root=self._request is None, choice=text)
        else:
            self._plain_request(turn, text, bool(trigger))

    def _plain_request(self, turn: Turn, text: str, stopped: bool) -> None:
        description = text if len(text) > TITLE else ""
        if self._request and (stopped or turn.kind == "feedback"):
            self._add(turn, "question", text, description=description)
        elif turn.kind in ("prompt", "slash") or self._request is None:
            self._add(turn, "question", text, root=True, description=description, status="open")
            self._doing = ""

    def _done_later(self, refused: Call | Action, position: int) -> bool:
        """Whether the agent went on to do much the same, so that the refusal only put it off or amended it."""
        later = self._events[position:]
        if isinstance(refused, Action):
            same = [e for e in later if type(e) is Action and e.kind == refused.kind and not e.declined]
            return refused.kind != "edit" or any(action.detail == refused.detail for action in same)
        ran = " ".join(event.command for event in self._work_after(position) if type(event) is Call)
        return any(command_head(words) in ran for words in commands_in(refused))

    def _dead_end(self, event: Event, title: str, hypothesis: str, failure: str, lesson: str = "") -> None:
        fields = {"hypothesis": hypothesis, "failure_mode": failure, "lesson": lesson}
        self._add(event, "dead_end", title, root=False, could_have_worked_if=NOT_EXPLORED, **fields)

    def _action(self, action: Action) -> None:
        if action.kind == "notice":
            return
        self._doing = f"{action.kind} {action.detail}"
        self._trigger, self._refused = ("refusal", action) if action.declined else ("", None)
        if action.declined:
            return
        if action.kind == "plan":
            title = APPROVED_PLAN + action.detail.removeprefix("Plan: ") if action.detail else "Approved a plan"
            self._add(
                action, "decision", title, root=self._request is None, choice=action.detail, provenance="user-revised"
            )
        elif action.kind == "edit" and self._request:
            self._request.links.append(f"file:{action.detail}")
            self._edited[action.detail] = self._request.node.title
            self._committed.discard(action.detail)

    def _call(self, call: Call, position: int) -> None:
        if call.subagent:
            return
        self._doing = call.command
        self._trigger, self._refused = ("refusal", call) if call.status == "declined" else ("", None)
        if call.status in ("declined", "denied"):
            return
        if check := self._rules.first("check", call.command[:160]):
            self._attempt(call, check[1][check[1].lastindex or 0])
        elif call.status == "ok" and self._edited and self._rules.says("revert", call.command[:160]):
            self._revert(call, position)
        if call.status == "ok" and "git commit" in call.command:
            self._committed = set(self._edited)

    def _revert(self, call: Call, position: int) -> None:
        """Git also resets branches and clears up after tools: only undoing the session's own edits drops an attempt."""
        reverting = [words for words in simple_commands(call.command) if self._rules.says("revert", " ".join(words))]
        undone = [word for words in reverting for word in words if word in self._edited and word not in self._committed]
        if undone and not any(
            map(_keeps_work, self._events[max(position - _EVENTS_AROUND, 0) : position + _EVENTS_AROUND])
        ):
            files = ", ".join(undone)
            self._dead_end(call, f"Reverted the edits to {files}", self._edited[undone[0]], "the edits were reverted")

    def _attempt(self, call: Call, name: str) -> None:
        series = self._series.get(name) or self._series.setdefault(name, self._add(call, "experiment", name))
        failed = call.status == "failed" or call.shows_failure  # a pipe hides the exit status
        series.attempts += 1
        series.failures += failed
        outcome = "failed" if failed else "passed" if call.status == "ok" and not call.error else "result unclear"
        failures = f", {series.failures} failed" if series.failures else ""
        tally = f" ({plural(series.attempts, 'run')}{failures})" if series.attempts > 1 else ""
        series.node = structs.replace(
            series.node, result=outcome + tally, status="unresolved" if failed else "resolved"
        )
        if failed and call.error:
            error = one_line(call.error.partition("\n")[0], DETAIL)
            series.node = structs.replace(series.node, evidence=(error,))
            series.links.append(f"failure:{name}:{error}")
