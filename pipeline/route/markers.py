"""Observations from an agent's markers. They are the agent's words, so they wait for the person's accept."""

from pipeline.harvest.history import History
from pipeline.route.candidate import Candidate
from pipeline.store.events import Marker
from pipeline.store.records import Evidence, ObservationType
from pipeline.text.literal import one_line, plural

_RULE_LENGTH = 300
_TYPES: dict[str, ObservationType] = {
    "pattern": "heuristic",
    "antipattern": "dead_end",
    "learned": "claim",
    "decision": "architecture",
    "insight": "concept",
}


def marker_lessons(history: History) -> list[Candidate]:
    same_content: dict[str, list[tuple[Marker, Evidence]]] = {}
    for transcript in history.transcripts:
        for event in transcript.events:
            if type(event) is Marker:
                cited = transcript.cite(event, event.text, "ai-suggested")
                same_content.setdefault(" ".join(event.text.casefold().split()), []).append((event, cited))
    return [_candidate(group[0][0], tuple(cited for _, cited in group)) for group in same_content.values()]


def _candidate(marker: Marker, evidence: tuple[Evidence, ...]) -> Candidate:
    sessions = len({cited.session for cited in evidence})
    return Candidate(
        rule=one_line(marker.text, _RULE_LENGTH),
        type=_TYPES.get(marker.category, "unknown"),
        form="noted",
        category=marker.category,
        provenance="ai-suggested",
        evidence=evidence,
        score=0.2,
        reasons=(f"marked {marker.category.upper()} by the agent in {plural(sessions, 'session')}",),
        worthy=False,
        needs_edit=len(marker.text) > _RULE_LENGTH,
    )
