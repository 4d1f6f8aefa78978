"""A digest: the stages from the ledger to proposals, as one change that covers the sessions that changed."""

import os
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from msgspec import Struct, field

from pipeline import __version__, clock
from pipeline.extras.instincts.registry import register
from pipeline.instructions.loading import Parsed
from pipeline.processes import SECOND_CORE_FROM_SESSIONS, Task, on_second_core
from pipeline.stages.harvest.changes import LedgerIndex
from pipeline.stages.harvest.history import History
from pipeline.stages.lessons.matching import wordings_of
from pipeline.stages.lessons.merge import Placed, stage
from pipeline.stages.lessons.rebuild import discard_derived
from pipeline.stages.mature.advance import mature
from pipeline.stages.mature.counter import Counterevidence
from pipeline.stages.mature.index import credit_sessions, index_sessions, log_run
from pipeline.stages.mature.signals import attended_sessions
from pipeline.stages.mining.miner import Mined, Miner, StaleCache
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.tree.graph import SessionLinks, draft_tree, grow_tree
from pipeline.stages.tree.session_nodes import NodeDraft
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.files import write_whole
from pipeline.store.journal import State
from pipeline.text.relation import KNOWN_KEYWORDS, keywords

_Keywords = dict[str, frozenset[str]]


class Gains(NamedTuple):
    staged: int = 0
    crystallized: int = 0
    conflicts: int = 0
    proposals: int = 0


class _Digested(Struct):
    """What the last digest left for the next. Without it, every session counts as changed."""

    token: str = ""
    """The journal and the miner's cache hold it too, if they are of the same digest."""
    day: str = ""
    """A snooze can end with it."""
    ledger: LedgerIndex = field(default_factory=LedgerIndex)
    links: dict[str, SessionLinks] = {}
    attended: dict[str, str] = {}
    placed: Placed = field(default_factory=Placed)
    parsed: Parsed = {}
    keywords: _Keywords = {}


def digest(base: KnowledgeBase, sessions: list[str], inputs: str, *, rebuild: bool, include_subagents: bool) -> Gains:
    """`inputs` names all that it depends on besides verdicts, as it was beforehand: a file may change meanwhile."""
    rules = Rulebook.load(base.project.forge)
    gains, afresh = None, rebuild
    while gains is None:
        with suppress(StaleCache):
            miner = Miner(base.path(".cache"), rules, include_subagents=include_subagents)
            last = None if afresh else _last_digest(base, miner)
            if last is None:
                miner.clear()
            gains = _attempt(base, miner, last or _Digested(), sessions, inputs, rebuild)
        afresh = True
    register(base)
    latest = list(base.state.sessions)[-1:]
    write_whole(base.path(".last_run"), " ".join([clock.stamp(), *latest]).encode() + b"\n")
    return gains


def _last_digest(base: KnowledgeBase, miner: Miner) -> _Digested | None:
    last = base.cache.load("digested", _Digested)
    if last is None or not last.token.startswith(f"{__version__} ") or not base.ledger.log.holds(last.ledger.end):
        return None
    return last if last.token == miner.position == base.state.facts.token else None


def _attempt(
    base: KnowledgeBase, miner: Miner, last: _Digested, sessions: list[str], inputs: str, rebuild: bool
) -> Gains | None:
    """The slow part runs without the lock, so it is void if another process changes the ledger meanwhile."""
    KNOWN_KEYWORDS.update(last.keywords)
    indexing, batches = last.ledger.advanced(base.ledger)
    history = History(batches)
    touched = {batch.source.session for batch in batches}
    removed = touched - history.sessions.keys()
    large = len(history.sessions) >= SECOND_CORE_FROM_SESSIONS
    mined, drafts, index = _mine(miner, history, removed, indexing, large=large)
    now = _Digested(f"{__version__} {os.urandom(6).hex()}", clock.day(), index, placed=last.placed, parsed=last.parsed)
    with base.locked(), ExitStack() as stack:
        if base.ledger.end() != index.end or (last.token and base.state.facts.token != last.token):
            return None
        # With no lessons but the miner's, all searches are known now. So another process can make them, and save it.
        apart, counter = large and not (last.token or base.state.observations), Counterevidence(miner)
        searching = counter.search_ahead(mined.changed if apart else [])
        saving = Task(lambda: miner.save(now.token), type(None))
        stack.enter_context(on_second_core(searching, saving, worthwhile=apart))
        with base.change("rebuild" if rebuild else "run") as change:
            state, before = change.state, change.base.as_digested()
            if rebuild:
                discard_derived(change)
            if not last.token:
                state.facts.matured = ""
            if mined.changed or mined.gone or state.undigested or not last.token:
                now.placed = stage(change, mined.changed, mined.gone, last.placed, miner.candidates)
            staged = [lesson for key, lesson in state.observations.items() if key not in change.base.observations]
            now.links = grow_tree(change, before, history, drafts, last.links, removed)
            now.attended = {k: v for k, v in last.attended.items() if k not in touched} | attended_sessions(history)
            index_sessions(change, history, removed)
            del drafts, batches, history, indexing  # most of the memory, which the rest can then use
            base.ledger.unload_if_large()
            for rule, against in searching.result().items():
                miner.quotes.searched(rule, against)
            matured = mature(change, now.attended, counter, miner.rules, now.parsed, before)
            credit_sessions(change)
            proposing = now.day != last.day or state.undigested or _proposable(state) != _proposable(change.base)
            proposals = _propose(change) if proposing else 0
            notes = [f"Staged {o.id} as {o.type} ({o.form})." for o in staged if o.worthy]
            log_run(change, sessions, matured.notes + notes)
            state.facts.digested, state.facts.token = f"{inputs} {state.reviewed}", now.token
        with base.writing_views():
            if not apart:
                saving.result()  # first, since its sync would wait for the large files to reach the disk
            if proposing or state.entries != change.base.entries:
                from pipeline.stages.propose.patches import write_proposals

                write_proposals(base)
            now.keywords = _known_keywords(state, now.placed)
            base.cache.save("digested", now)
        if apart:
            base.write_views()
            saving.result()
    return Gains(len(staged), len(matured.entries), len(matured.conflicts), proposals)


def _propose(change: Change) -> int:
    from pipeline.stages.propose.proposals import propose_all  # most runs need not import it

    return len(propose_all(change))


def _known_keywords(state: State, placed: Placed) -> _Keywords:
    texts = [text for lesson in state.observations.values() for text in (lesson.rule, *wordings_of(lesson))]
    texts += [candidate.rule for candidate in placed.unquoted.values()]
    return {text: keywords(text) for text in texts if text in KNOWN_KEYWORDS}


def _mine(
    miner: Miner, history: History, removed: set[str], indexing: Task[LedgerIndex], *, large: bool
) -> tuple[Mined, list[NodeDraft], LedgerIndex]:
    """All that needs only the ledger. One other process takes its share."""
    drafting = Task(lambda: draft_tree(history, miner.rules), list[NodeDraft])
    with ExitStack() as stack:

        def start(*tasks: Task[Any]) -> None:
            stack.enter_context(on_second_core(*tasks, drafting, indexing, worthwhile=large))

        return miner.update(history, removed, start), drafting.result(), indexing.result()


def _proposable(state: State) -> object:
    """All that decides which proposals there are and what they change. More evidence for an entry does not."""
    applied = {proposal.entry for proposal in state.proposals.values() if proposal.state == "applied"}
    entries = [
        (entry.id, entry.rule, entry.status, o.covered_by, o.alive, o.needs_edit, entry.id in applied and o.evidence)
        for entry in state.entries.values()
        if (o := state.observations.get(entry.from_staging))
    ]
    return entries, state.conflicts, state.facts.matured
