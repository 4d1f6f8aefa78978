"""Which records each readable file shows, and under which labels."""

from dataclasses import dataclass

from pipeline.store.journal import State
from pipeline.store.records import ENTRY_PREFIX, Entry, EntryKind, Node, Observation, Record, Run, Session

LOCAL = frozenset(
    {"from_staging", "proof", "dependencies", "promoted_to", "bound_to", "children", "also_depends_on", "session_id"}
)
"""Attributes that hold ids, which mean something else in another person's knowledge base."""


@dataclass(frozen=True)
class FileLayout:
    name: str
    kind: type[Record]
    heading: str
    """The top-level key of a YAML file, or the title of a Markdown one."""
    fields: dict[str, str]
    """Label in the file, and the record's attribute."""
    prefix: str = ""
    entry_kind: EntryKind | None = None
    id_label: str = "id"
    sparse: bool = False
    """Leave out empty fields."""

    @property
    def rule_label(self) -> str:
        return next(label for label, attribute in self.fields.items() if attribute == "rule")

    def records(self, state: State) -> dict[str, Record]:
        return {
            record.id: record
            for record in state.table(self.kind).values()
            if not record.hidden and (not isinstance(record, Entry) or record.kind == self.entry_kind)
        }


def _same(names: str) -> dict[str, str]:
    return {name.rstrip("_"): name for name in names.split()}


def _logic(kind: EntryKind, heading: str, fields: dict[str, str]) -> FileLayout:
    shared = {
        "Status": "status",
        "Provenance": "provenance",
        "Crystallized via": "crystallized_via",
        "From staging": "from_staging",
        "Sessions": "sessions",
    }
    return FileLayout(
        f"logic/{kind}s.md", Entry, heading, {"title": "title"} | fields | shared, ENTRY_PREFIX[kind], kind
    )


_RULE = {
    "Rule": "rule",
    "Rationale": "rationale",
    "Sensitivity": "sensitivity",
    "Code refs": "code_refs",
    "Counter-cases": "counter",
}
_CLAIM = {
    "Statement": "rule",
    "Counter-evidence": "counter",
    "Falsification criteria": "falsification",
    "Proof": "proof",
    "Dependencies": "dependencies",
    "Tags": "tags",
}
_DEAD_END = {
    "Hypothesis tested": "hypothesis",
    "Failure mode": "failure_mode",
    "Lesson": "rule",
    "Could have worked if": "counter",
    "Code refs": "code_refs",
    "Avoid signal": "avoid_signal",
}
_OBSERVATION = {"content": "rule", "potential_type": "type"} | _same(
    "timestamp provenance context bound_to promoted promoted_to crystallized_via stale last_referenced session_id "
    "verdict"
)
_NODE = _same(
    "type title provenance timestamp session_id description choice alternatives evidence result hypothesis "
    "failure_mode lesson could_have_worked_if from_ to trigger status children also_depends_on"
)
_SESSION = _same(
    "full_id agent date cwd turn_count file_size_kb summary events_extracted observations_staged crystallizations "
    "contradictions_flagged"
)

VIEWS = (
    FileLayout("staging/observations.yaml", Observation, "observations", _OBSERVATION, "O"),
    FileLayout("trace/exploration_tree.yaml", Node, "tree", _NODE, "N", sparse=True),
    FileLayout("trace/session_index.yaml", Session, "sessions", _SESSION),
    FileLayout("trace/pipeline_log.yaml", Run, "runs", _same("sessions_processed notes"), id_label="run_id"),
    _logic("claim", "Claims", _CLAIM),
    _logic("heuristic", "Heuristics", _RULE),
    _logic("dead_end", "Dead Ends", _DEAD_END),
    _logic("concept", "Concepts", _RULE),
    _logic("constraint", "Constraints", _RULE),
)
