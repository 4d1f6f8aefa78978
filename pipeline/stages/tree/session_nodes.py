"""Tells one transcript as a story: each request, and under it what was tried, decided, dropped or redirected."""

from typing import Any

from msgspec import Struct, field, structs

from pipeline.stages.harvest.history import Transcript
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import Action, Break, Call, Event, Reply, Turn
from pipeline.store.records import NOT_EXPLORED, Node, NodeType
from pipeline.text.literal import one_line, plural

_TITLE = 80
_DETAIL = 240
_HOUSEKEEPING = frozenset({"/clear", "/compact", "/exit", "/model", "/login", "/resume", "/branch", "/plugin", "/copy"})


class NodeDraft(Struct, array_like=True, gc=False):
    """A node that has no id yet; `node.key` names it."""

    node: Node
    children: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """Files and failures that may tie it to a node of another session."""
    attempts: int = 0
    failures: int = 0


class SessionNodes:
    def __init__(self, transcript: Transcript, rules: Rulebook) -> None:
        self._source = transcript.source
        self._rules = rules
        self.drafts: list[NodeDraft] = []
        self._request: NodeDraft | None = None
        self._series: dict[str, NodeDraft] = {}
        self._doing = ""
        self._trigger = ""
        for event in transcript.events:
            if type(event) is Call:
                self._call(event)
            elif type(event) is Turn:
                self._turn(event)
            elif type(event) is Action:
                self._action(event)
            elif type(event) is Break:
                self._trigger = "rewind" if event.kind == "rewind" else "interruption"
            elif type(event) is Reply and self._request and not event.subagent:
                self._request.node = structs.replace(self._request.node, status="resolved")

    def _add(self, event: Event, kind: NodeType, title: str, *, root: bool = False, **fields: Any) -> NodeDraft:
        fields.setdefault("provenance", "user" if type(event) is Turn else "ai-executed")
        node = Node(
            id="N0",
            key=f"{kind}:{event.id}",
            type=kind,
            title=one_line(title[:400], _TITLE),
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

    def _turn(self, turn: Turn) -> None:
        if turn.kind == "shell" or (turn.kind == "slash" and " " not in turn.text and turn.text in _HOUSEKEEPING):
            return
        text = one_line(turn.text[: 2 * _DETAIL], _DETAIL)
        trigger, self._trigger = self._trigger, ""
        if turn.rewound:
            self._dead_end(turn, text, text, "the person took this turn back")
            self._doing, self._trigger = text, "rewind"
        elif turn.kind == "answer":
            others = tuple(option for option in turn.options if option != turn.text)
            self._add(turn, "decision", text, choice=text, alternatives=others, evidence=(one_line(turn.question),))
        elif self._rules.says("driving", text):
            return
        elif self._request and self._rules.says("abandon", text):
            self._dead_end(turn, text, self._request.node.title, text)
        elif self._request and (trigger or turn.kind == "feedback" or self._rules.says("correction", text)):
            before = self._doing or self._request.node.title
            self._add(turn, "pivot", text, from_=one_line(before, _DETAIL), to=text, trigger=trigger or "correction")
        elif self._rules.says("choice", text):
            self._add(turn, "decision", text, root=self._request is None, choice=text)
        elif turn.kind in ("prompt", "slash") or self._request is None:
            self._add(turn, "question", text, root=True, description=text if len(text) > _TITLE else "", status="open")
            self._doing = ""

    def _dead_end(self, event: Event, title: str, hypothesis: str, failure: str) -> None:
        self._add(
            event, "dead_end", title, hypothesis=hypothesis, failure_mode=failure, could_have_worked_if=NOT_EXPLORED
        )

    def _action(self, action: Action) -> None:
        if action.kind == "notice":
            return
        self._doing = f"{action.kind} {action.detail}"
        if action.declined:
            self._dead_end(action, f"Refused: {self._doing}", self._doing, "the person declined it")
            self._trigger = "refusal"
        elif action.kind == "plan":
            title = f"Approved plan: {action.detail}"
            self._add(
                action, "decision", title, root=self._request is None, choice=action.detail, provenance="user-revised"
            )
        elif action.kind == "edit" and self._request:
            self._request.links.append(f"file:{action.detail}")

    def _call(self, call: Call) -> None:
        if call.subagent:
            return
        self._doing = call.command
        if call.status == "declined":
            command = one_line(call.command, _DETAIL)
            self._dead_end(call, f"Refused: {command}", command, "the person declined or stopped it")
            self._trigger = "refusal"
        elif call.status == "denied":
            return
        elif check := self._rules.first("check", call.command[:160]):
            self._attempt(call, check[1][check[1].lastindex or 0])
        elif call.status == "ok" and self._rules.says("revert", call.command[:160]):
            tried = self._request.node.title if self._request else ""
            self._dead_end(call, f"Reverted: {call.command}", tried, "the change was reverted")

    def _attempt(self, call: Call, name: str) -> None:
        series = self._series.get(name) or self._series.setdefault(name, self._add(call, "experiment", name))
        failed = call.status == "failed"
        series.attempts += 1
        series.failures += failed
        outcome = "failed" if failed else "passed" if call.status == "ok" and not call.error else "result unclear"
        tally = f" ({plural(series.attempts, 'run')}, {series.failures} failed)" if series.attempts > 1 else ""
        series.node = structs.replace(
            series.node, result=outcome + tally, status="unresolved" if failed else "resolved"
        )
        if failed and call.error:
            error = one_line(call.error.partition("\n")[0], _DETAIL)
            series.node = structs.replace(series.node, evidence=(error,))
            series.links.append(f"failure:{name}:{error}")
