"""Settling a conflict, which leads to the proposal that makes the files agree."""

from msgspec import structs

from pipeline.errors import ForgeError
from pipeline.instructions.judged import judged_instructions
from pipeline.instructions.loading import Instruction
from pipeline.instructions.phrasing import sentences
from pipeline.stages.mature.conflicts import contested, open_conflicts
from pipeline.stages.propose.proposals import new_proposal, propose_entry
from pipeline.stages.review.editing import reword, tidy_rule
from pipeline.stages.review.lookup import find
from pipeline.stages.review.verdicts import Outcome, deciding, endorse, with_diffs, withdraw
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.proposal_kinds import Removal, Rewrite
from pipeline.store.records import Conflict, Proposal, Resolution, Side
from pipeline.text.relation import relate


def resolve(base: KnowledgeBase, conflict_id: str, how: Resolution, old_rule: str = "", new_rule: str = "") -> Outcome:
    """For `scope-both`, the two rules are reworded to say when each holds."""
    with deciding(base, "resolve") as change:
        conflict = find(change.state, conflict_id)
        if not isinstance(conflict, Conflict) or conflict not in open_conflicts(change.state):
            raise ForgeError(f"{conflict.id} is not an open conflict. `insight-forge conflicts` lists those.")
        change.put(structs.replace(conflict, resolution=how))
        if node := change.state.nodes.get(conflict.node):
            change.put(structs.replace(node, status="resolved", choice=how))
        proposals: list[Proposal] = []
        if how == "keep-old":
            proposals = _prefer(change, conflict.old, conflict.new)
        elif how == "take-new":
            proposals = _prefer(change, conflict.new, conflict.old)
        elif how == "scope-both":
            if not old_rule.strip() or not new_rule.strip():
                raise ForgeError("To scope both, give each rule a wording that says when it holds.")
            proposals = _scope(change, conflict.old, old_rule) + _scope(change, conflict.new, new_rule)
        change.label = f"Resolved {conflict.id} ({how})"
    return with_diffs(change.label, proposals)


def _lines(change: Change, side: Side) -> list[Instruction]:
    """The lines in force that say what this side says."""
    indexes = judged_instructions(change.project, change.state)
    return list(dict.fromkeys(line for index in indexes for line in index.covering(side.rule)[:1]))


def _prefer(change: Change, winner: Side, loser: Side) -> list[Proposal]:
    outdated = _lines(change, loser)
    if lost := change.state.observations.get(loser.observation):
        withdraw(change, lost)
    won = change.state.observations.get(winner.observation)
    if won is None or _lines(change, winner):
        return [_take_out(change, line, winner.rule) for line in outdated]
    # The winner cannot take the place of an item in a list of bans, or of one that says other things too.
    # A model's rewording of a line keeps those other things.
    reworded = won.placement.replaced.text if won.placement and won.placement.replaced else ""
    replaced = [x for x in outdated if x.text == reworded or not (_is_listed_ban(x) or _rest(x, winner.rule))]
    taken_out = [_take_out(change, line, winner.rule) for line in outdated if line not in replaced]
    return taken_out + _put_forward(change, won.id, replaced)


def _is_listed_ban(line: Instruction) -> bool:
    """Only its heading or lead-in makes it a ban."""
    return relate(line.meaning, line.text) != "same"


def _rest(line: Instruction, winner: str) -> str:
    """The line without its sentences that oppose the winner. Empty if it stands or falls as a whole."""
    own = sentences(line.text)
    kept = [sentence for sentence in own if relate(sentence, winner) != "opposes"]
    return " ".join(kept) if len(kept) < len(own) and not _is_listed_ban(line) else ""


def _take_out(change: Change, line: Instruction, winner: str) -> Proposal:
    rest, reason = _rest(line, winner), f"Contradicts: {winner}"
    kind = (Rewrite if rest else Removal)(old=line.text)
    return new_proposal(change, kind=kind, target=line.file, text=rest, reason=reason)


def _scope(change: Change, side: Side, wording: str) -> list[Proposal]:
    lines = _lines(change, side)
    if lesson := change.state.observations.get(side.observation):
        return _put_forward(change, reword(change, lesson, wording).id, lines)
    text = tidy_rule(wording)
    return [new_proposal(change, kind=Rewrite(old=x.text), target=x.file, text=text) for x in lines if x.text != text]


def _put_forward(change: Change, lesson_id: str, replaced: list[Instruction]) -> list[Proposal]:
    entry = endorse(change, change.state.observations[lesson_id])
    if not replaced:
        return [] if lesson_id in contested(change.state) else propose_entry(change, entry)
    for proposal in list(change.state.proposals.values()):
        if proposal.entry == entry.id and proposal.state == "pending" and proposal.kind.follows_lesson:
            change.drop(proposal)
    return [new_proposal(change, entry=entry.id, kind=Rewrite(old=x.text), target=x.file) for x in replaced]
