"""Observations from an agent's markers. They are the agent's words, so they wait for the person's accept."""

from collections.abc import Iterator
from typing import Final

from msgspec import Struct

from pipeline.stages.harvest.history import History, Transcript
from pipeline.stages.mining.candidate import Candidate
from pipeline.store.events import Marker, Turn
from pipeline.store.records import Evidence, Observation, ObservationType
from pipeline.text.literal import one_line, plural
from pipeline.text.markers import CODE_OMITTED, MOST_PER_CAPTURE

RULE_LENGTH = 300
NOTE: Final = "note"
"""The origin of a note, which shares the category `insight` with markers."""
_TYPES: dict[str, ObservationType] = {
    "pattern": "heuristic",
    "antipattern": "dead_end",
    "learned": "claim",
    "decision": "architecture",
    "insight": "concept",
}


def is_marker(observation: Observation) -> bool:
    return observation.category in _TYPES and observation.origin != NOTE


class Marked(Struct, frozen=True):
    category: str
    text: str
    cited: Evidence


def markers_in(transcripts: list[Transcript]) -> Iterator[tuple[str, Marked]]:
    """Markers with the same content have the same key."""
    for transcript in transcripts:
        for marker in _within_limit(transcript):
            cited = transcript.cite(marker, marker.text.partition(CODE_OMITTED)[0].rstrip(), "ai-suggested")
            yield " ".join(["marker", *marker.text.casefold().split()]), Marked(marker.category, marker.text, cited)


def marker_lessons(history: History) -> list[Candidate]:
    """Without the miner, for a hook."""
    same_content: dict[str, list[Marked]] = {}
    for key, marked in markers_in(history.transcripts):
        same_content.setdefault(key, []).append(marked)
    return [marker_lesson(key, marked) for key, marked in same_content.items()]


def _within_limit(transcript: Transcript) -> Iterator[Marker]:
    """One capture is the answer to one turn, or all that a subagent wrote."""
    count = 0
    for event in transcript.events:
        if type(event) is Turn:
            count = 0
        elif type(event) is Marker and (count := count + 1) <= MOST_PER_CAPTURE:
            yield event


def marker_lesson(key: str, marked: list[Marked]) -> Candidate:
    marker, *others = sorted(marked, key=lambda own: own.cited.timestamp)
    evidence = tuple(own.cited for own in (marker, *others))
    category = marker.category.lower()
    sessions = len({cited.session for cited in evidence})
    # Without its marker, an antipattern would read as advice.
    whole = one_line(f"Avoid: {marker.text}" if category == "antipattern" else marker.text)
    rule = one_line(whole, RULE_LENGTH)
    needs_edit = rule != whole or CODE_OMITTED in rule
    # Agents write "Pattern:" in any report, and a `★ Insight` in every answer of some styles. Capitals are meant.
    meant = marker.category.isupper()
    return Candidate(
        key=key,
        rule=rule,
        type=_TYPES.get(category, "unknown"),
        form="noted",
        category=category,
        provenance="ai-suggested",
        evidence=evidence,
        context=marker.text if needs_edit else "",
        score=0.25 if meant else 0.15,
        reasons=(f"marked {category.upper()} by the agent in {plural(sessions, 'session')}",),
        worthy=meant and not needs_edit,
        needs_edit=needs_edit,
    )
