"""Rules that an agent put into words. They stay `ai-suggested` unless the person endorses that very statement."""

from itertools import pairwise

from pipeline.stages.harvest.history import Transcript
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.mining.clauses import split
from pipeline.stages.mining.cues import weigh
from pipeline.stages.mining.readiness import is_ready
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.mining.wording import as_rule
from pipeline.store.events import Reply, Turn
from pipeline.text.literal import one_line

_SHORT_ANSWER = 120


def suggested_lessons(transcripts: list[Transcript], rules: Rulebook, include_subagents: bool) -> list[Candidate]:
    candidates = []
    for transcript in transcripts:
        for reply, following in pairwise([*transcript.events, None]):
            if type(reply) is not Reply:
                continue
            if reply.subagent:
                if include_subagents:
                    candidates += [_candidate(transcript, reply, text, None, rules) for text in _rules_in(reply, rules)]
            # With two rules in one reply, nobody can tell which of them the person meant.
            elif (
                isinstance(following, Turn)
                and _endorses(following, rules)
                and len(said := _rules_in(reply, rules)) == 1
            ):
                candidates.append(_candidate(transcript, reply, said[0], following, rules))
    return candidates


def _endorses(turn: Turn, rules: Rulebook) -> bool:
    if turn.weak or len(turn.text) > _SHORT_ANSWER:
        return False
    return rules.says("affirmation", turn.text) and not rules.says("tentative", turn.text)


def _rules_in(reply: Reply, rules: Rulebook) -> list[str]:
    clauses = [text for line in reply.text.splitlines() for text in split(line)]
    return [text for text in clauses if weigh(text, rules).rule_like]


def _candidate(transcript: Transcript, reply: Reply, text: str, endorsement: Turn | None, rules: Rulebook) -> Candidate:
    rule, needs_edit = as_rule(text)
    if needs_edit or not is_ready(rule, rules):
        rule, needs_edit = one_line(text), True
    evidence = [transcript.cite(reply, text, "ai-suggested")]
    if endorsement:
        evidence.append(transcript.cite(endorsement, endorsement.text, "user-revised"))
    return Candidate(
        key=f"suggested {reply.id} {text}",
        rule=rule,
        type="heuristic",
        form="noted",
        provenance="user-revised" if endorsement else "ai-suggested",
        evidence=tuple(evidence),
        score=0.55 if endorsement else 0.1,
        reasons=("you endorsed the agent's suggestion" if endorsement else "suggested by a subagent",),
        worthy=endorsement is not None,
        needs_edit=needs_edit,
    )
