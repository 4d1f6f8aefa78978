"""How much a model has yet to read, without building a packet on every run.

The size of the last packets built is cached, and ledger lines that came since are added by estimate.
"""

import zlib
from collections import Counter
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from pipeline.instructions.loading import files_in_play
from pipeline.store.base import KnowledgeBase
from pipeline.store.events import Batch, Call, Turn
from pipeline.store.files import identity
from pipeline.store.log import Position
from pipeline.text.literal import estimate_tokens

if TYPE_CHECKING:
    from pipeline.stages.distill.steps import DistillPlan

_QUICK_TO_PLAN = 4 << 20
"""Bytes of ledger."""
_FRAME_TOKENS = 4400
_MOST_FILE_TOKENS = 12_000
_TURN_LENGTH = 900
_FAILURE_TOKENS, _MOST_FAILURE_TOKENS = 40, 3500


class Size(Struct):
    turns: int = 0
    tokens: int = 0
    exact: bool = False
    end: Position = msgspec.field(default_factory=Position)
    """How much of the ledger it covers."""
    answered: int = 0
    """Changes with what a model has read."""
    journal: tuple[int, int] | None = None


def unread_size(base: KnowledgeBase, *, exact_if_quick: bool = False) -> Size:
    size, journal = base.cache.load("unread", Size), identity(base.journal.path)
    end = base.ledger.end()
    if size is None or (size.end, size.journal) != (end, journal):
        if size is None or size.answered != _answered(base) or not base.ledger.log.holds(size.end):
            size = Size(answered=_answered(base))
        _add(size, [batch for _, batch in base.ledger.between(size.end, end)], base)
        size.end, size.journal = end, journal
        base.cache.save("unread", size)
    if exact_if_quick and size.turns and not size.exact and end.offset <= _QUICK_TO_PLAN:
        return planned(base)[1]
    return size


def planned(base: KnowledgeBase, *, afresh: bool = False) -> tuple["DistillPlan", Size]:
    """The packets themselves. Their size is remembered."""
    from pipeline.stages.distill.steps import plan_distill

    size = Size(exact=True, end=base.ledger.end(), answered=_answered(base), journal=identity(base.journal.path))
    plan = plan_distill(base, afresh=afresh)
    size.turns, size.tokens = sum(packet.turns for packet in plan.packets), plan.tokens
    if not afresh:
        base.cache.save("unread", size)
    return plan, size


def sessions_by_agent(base: KnowledgeBase) -> Counter[str]:
    sessions = {(read.source.agent, read.source.session) for read in base.ledger.progress().values()}
    return Counter(agent for agent, _ in sessions)


def _answered(base: KnowledgeBase) -> int:
    return zlib.crc32(msgspec.json.encode(sorted(base.state.distilled.items())))


def _add(size: Size, batches: list[Batch], base: KnowledgeBase) -> None:
    from pipeline.stages.lessons.merge import distilled_to

    turns, errors = {}, set()
    for batch in batches:
        seen = distilled_to(base.state, batch.source.name)
        for event in batch.events:
            if type(event) is Turn and event.line > seen and not (event.scripted or batch.source.subagent):
                turns[event.id] = event.text[:_TURN_LENGTH] if event.kind not in ("slash", "shell") else ""
            elif type(event) is Call and event.error and event.line > seen:
                errors.add(event.error)
    if turns or errors:
        texts = [text for text in turns.values() if text]
        size.exact = False
        size.turns += len(texts)
        size.tokens = size.tokens or _frame_tokens(base)
        failures = min(_FAILURE_TOKENS * len(errors), _MOST_FAILURE_TOKENS)
        size.tokens += sum(map(estimate_tokens, set(texts))) + failures


def _frame_tokens(base: KnowledgeBase) -> int:
    """What a packet holds besides the history."""
    files = files_in_play(base.project, set(sessions_by_agent(base)))
    return _FRAME_TOKENS + min(sum(map(estimate_tokens, {file.text for file in files})), _MOST_FILE_TOKENS)
