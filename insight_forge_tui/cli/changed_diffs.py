"""Shows again the diffs that the person's own command changes, so that `accept` can follow it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from insight_forge_tui.cli.listing import say_plan
from insight_forge_tui.cli.output import say
from pipeline.errors import ForgeError
from pipeline.stages.propose.plan import Plan, plan
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.shown import changed_since_shown, was_shown
from pipeline.store.base import KnowledgeBase


@contextmanager
def showing_changed_diffs(base: KnowledgeBase) -> Iterator[None]:
    """A diff that something else had changed before is left for `accept` to refuse."""
    before = _changed_diffs(base)
    yield
    for proposal_id, planned in _changed_diffs(base).items():
        if proposal_id not in before:
            say(f"\nThat changes {proposal_id}, which still awaits your accept:")
            say_plan(planned)


def _changed_diffs(base: KnowledgeBase) -> dict[str, Plan]:
    changed = {}
    for proposal in [own for own in pending_proposals(base.state) if was_shown(base, own)]:
        with suppress(ForgeError):
            planned = plan(base.project, base.state, proposal)
            if changed_since_shown(base, planned):
                changed[proposal.id] = planned
    return changed
