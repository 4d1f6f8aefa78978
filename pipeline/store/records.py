"""What the knowledge base knows. Records are immutable; a change puts a new version under the same id."""

from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct, structs

from pipeline.agents.registry import DEFAULT
from pipeline.store.checks import Check
from pipeline.store.judgements import Placement, Remark
from pipeline.store.proposal_kinds import Addition, AnyKind

Provenance = Literal["user", "user-revised", "ai-executed", "ai-suggested"]
Signal = Literal["verbal-affirmation", "empirical-resolution", "artifact-commitment", "topic-abandonment"]
ObservationType = Literal["claim", "heuristic", "concept", "constraint", "architecture", "dead_end", "unknown"]
Form = Literal["stated", "corrected", "repeated", "failed-command", "noted"]
Origin = Literal["mined", "distilled", "note", "import", "hand"]
Verdict = Literal["pending", "accepted", "rejected"]
NodeType = Literal["question", "decision", "experiment", "dead_end", "pivot"]
EntryKind = Literal["claim", "heuristic", "dead_end", "concept", "constraint"]
EntryStatus = Literal["hypothesis", "supported", "weakened", "refuted", "revised"]
Resolution = Literal["keep-old", "take-new", "scope-both", "dismiss"]
GuardOrigin = Literal["hand", "model", "code"]
NumberedId = Annotated[str, Meta(pattern=r"^[A-Z][0-9]{1,9}\Z")]

NOT_EXPLORED = "not_explored"
QUOTE_LIMIT = 400
ENTRY_PREFIX: dict[EntryKind, str] = {
    "claim": "C",
    "heuristic": "H",
    "dead_end": "D",
    "concept": "K",
    "constraint": "R",
}


class Evidence(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    event: str
    """The ledger event that holds the quote."""
    session: str
    file: str
    line: int
    quote: str
    source: Provenance
    timestamp: str
    weak: bool = False
    """From a scripted run or a rewound turn."""

    @property
    def key(self) -> str:
        return f"{self.event}:{self.quote[:40]}"


class Flag(Struct, frozen=True, gc=False):
    """Something in a later session that speaks against a lesson along one axis."""

    axis: str
    quote: Evidence


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False, tag_field="record", tag=str.lower):
    id: str
    pinned: tuple[str, ...] = ()
    """Fields that the person set, which no run overwrites."""
    hidden: bool = False
    """Deleted by hand from its file."""


class Observation(Record, frozen=True, kw_only=True):
    """One lesson with all its evidence."""

    id: NumberedId
    rule: str
    type: ObservationType = "unknown"
    form: Form = "noted"
    origin: Origin = "hand"
    """`mined` when runs derive it from the ledger; otherwise how it arrived."""
    category: str = ""
    """A marker's or note's kind, such as `learned` or `idea`."""
    trigger: str = ""
    domain: str = ""
    """With `trigger`, set only by an import or by hand; otherwise both follow from the rule."""
    provenance: Provenance = "ai-suggested"
    timestamp: str = ""
    last_referenced: str = ""
    session_id: str = ""
    context: str = ""
    bound_to: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    remedies: tuple[Evidence, ...] = ()
    """Commands seen to do the job that the failing ones did not."""
    against: tuple[Evidence, ...] = ()
    outdated: bool = False
    """What a command lesson says is missing has worked since, so it leaves the queue."""
    flags: tuple[Flag, ...] = ()
    challenged: str = ""
    """When `challenge` last looked for `flags`."""
    searched: str = ""
    """What the search for counter-evidence covered."""
    dropped: tuple[str, ...] = ()
    """Keys of quotes that the person took out."""
    failing: str = ""
    """For a command lesson, the words of the command that fails."""
    score: float = 0.0
    reasons: tuple[str, ...] = ()
    worthy: bool = False
    """Worth a place in the short queue."""
    unsure: bool = False
    """A model found it, but thought the evidence thin. Unless it is worthy, it waits in the queue's second tier."""
    placement: Placement | None = None
    needs_edit: bool = False
    """The rule is a quote that cannot stand alone; it must be reworded before it is applied."""
    personal: bool = False
    also_in: int = 0
    """How many of the person's other projects show the same habit. If any, it is offered for the personal file."""
    decided_elsewhere: bool = False
    """The person has given their verdict on that habit in another project."""
    covered_by: str = ""
    """`file:line` of an instruction that already says it."""
    related: tuple[str, ...] = ()
    """Ids of lessons that are close to it, but not the same."""
    stale: bool = False
    kept_on: str = ""
    promoted_to: str | None = None
    crystallized_via: Signal | None = None
    signal_note: str = ""
    """Why the signal fired, or what is missing."""
    verdict: Verdict = "pending"
    verdict_by: str = ""
    snoozed_until: str = ""
    merged_into: str = ""

    @property
    def promoted(self) -> bool:
        return self.promoted_to is not None

    @property
    def alive(self) -> bool:
        return self.verdict != "rejected" and not self.merged_into and not self.hidden

    @property
    def is_idea(self) -> bool:
        return self.category == "idea"

    @property
    def all_against(self) -> tuple[Evidence, ...]:
        """With the quotes that a challenge has flagged."""
        return tuple(dict.fromkeys((*self.against, *(flag.quote for flag in self.flags))))

    @property
    def sessions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(cited.session for cited in self.evidence))

    @property
    def unreviewed(self) -> bool:
        """A run or a model found it, and the person has done nothing with it."""
        decided = self.verdict != "pending" or self.snoozed_until or self.kept_on or self.merged_into
        return self.origin in ("mined", "distilled") and not (decided or self.pinned or self.dropped or self.hidden)

    @property
    def untouched(self) -> bool:
        """Nothing but the ledger has shaped it, so it can be derived afresh."""
        return self.origin == "mined" and self.unreviewed


class Node(Record, frozen=True, kw_only=True):
    id: NumberedId
    type: NodeType
    title: str
    key: str = ""
    """What it was derived from, so that the next run finds it again."""
    provenance: Provenance = "user"
    timestamp: str = ""
    session_id: str = ""
    file: str = ""
    line: int = 0
    status: Literal["open", "resolved", "unresolved"] = "resolved"
    children: tuple[str, ...] = ()
    also_depends_on: tuple[str, ...] = ()
    description: str = ""
    choice: str = ""
    alternatives: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    result: str = ""
    hypothesis: str = ""
    failure_mode: str = ""
    lesson: str = ""
    could_have_worked_if: str = ""
    from_: str = ""
    to: str = ""
    trigger: str = ""


class Entry(Record, frozen=True, kw_only=True):
    """A crystallized lesson. Its evidence stays with the observation that it came from."""

    id: NumberedId
    kind: EntryKind
    rule: str
    title: str = ""
    status: EntryStatus = "supported"
    provenance: Provenance = "user"
    crystallized_via: Signal | None = None
    counter: str = NOT_EXPLORED
    from_staging: str = ""
    timestamp: str = ""
    sessions: tuple[str, ...] = ()
    proof: tuple[str, ...] = ()
    rationale: str = ""
    sensitivity: Literal["low", "medium", "high"] = "medium"
    code_refs: tuple[str, ...] = ()
    falsification: str = ""
    dependencies: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    hypothesis: str = ""
    failure_mode: str = ""
    avoid_signal: str = ""


class Proposal(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One small edit. Its diff is worked out from the file as it is when shown."""

    id: NumberedId
    kind: AnyKind = Addition()
    entry: str = ""
    target: str
    """Relative to the project, or absolute for a personal file."""
    paths: tuple[str, ...] = ()
    """Globs that scope a new rules file."""
    text: str = ""
    """What it writes; empty to follow the entry's wording."""
    reason: str = ""
    prompted_by: Literal["lesson", "audit", "promotion", "evolve", "tuning"] = "lesson"
    subject: str = ""
    """Which finding or edit of that feature it is, so that a rejected proposal is not made again."""
    sources: tuple[str, ...] = ()
    """Ids of the lessons or sessions that a draft was made from."""
    choice: str = ""
    """Shared by proposals that are alternatives: applying one makes the others needless."""
    state: Literal["pending", "applied", "rejected"] = "pending"
    created: str = ""
    decided: str = ""

    @property
    def is_automatic(self) -> bool:
        """It waits as its lesson made it, so a run may move or withdraw it."""
        return self.state == "pending" and self.kind.follows_lesson and not self.pinned

    @property
    def action(self) -> str:
        """The kind's name in output."""
        return str(self.kind.__struct_config__.tag)


class Side(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One side of a conflict: an observation, or a line of an instruction file."""

    rule: str
    observation: str = ""
    file: str = ""
    line: int = 0
    timestamp: str = ""


class Conflict(Record, frozen=True, kw_only=True):
    id: NumberedId
    old: Side
    new: Side
    node: str = ""
    resolution: Resolution | None = None


class Session(Record, frozen=True, kw_only=True):
    agent: str = DEFAULT
    date: str = ""
    cwd: str = ""
    turn_count: int = 0
    file_size_kb: int = 0
    summary: str = ""
    events_extracted: int = 0
    observations_staged: int = 0
    crystallizations: int = 0
    contradictions_flagged: int = 0

    @property
    def full_id(self) -> str:
        return self.id


class Run(Record, frozen=True, kw_only=True):
    """The pipeline's account of one run."""

    sessions_processed: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class Forgotten(Record, frozen=True, kw_only=True):
    """A session never to be read again, nor its events where another session copied them."""

    events: tuple[str, ...] = ()


class Guard(Record, frozen=True, kw_only=True):
    """A guard that a person or a model gave, or that the person has acted on. Its id is its check's."""

    check: Check
    origin: GuardOrigin = "hand"
    rule: str = ""
    file: str = ""
    """The instruction file that held the rule, if one did."""
    lessons: tuple[str, ...] = ()
    """It applies once one of these is written."""
    enforced: str = ""
    """When a person chose that, on some machine. Whether it is enforced on this one, `guards/enforced.py` knows."""


class FileReview(Record, frozen=True, kw_only=True):
    """A model has read the instruction file of this name."""

    version: str
    remarks: tuple[Remark, ...] = ()


AnyRecord = Guard | FileReview | Observation | Node | Entry | Proposal | Conflict | Session | Run | Forgotten
R = TypeVar("R", bound=Record)


def derive(record: R, **fields: object) -> R:
    """Update a record from the pipeline, leaving alone what the person has set."""
    for name in record.pinned:
        fields.pop(name, None)
    return structs.replace(record, **fields)


def pin(record: R, **fields: object) -> R:
    """Update a record on the person's word."""
    return structs.replace(record, pinned=tuple(sorted({*record.pinned, *fields})), **fields)


def number(record_id: str) -> int:
    return int(record_id[1:])
