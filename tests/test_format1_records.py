"""The records here have the forms that version 933b00f writes."""

import msgspec
import pytest

from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.report import audit, propose_fixes
from pipeline.store.proposal_kinds import Addition, Denial, Move, Removal, Rewrite, Verbatim
from pipeline.store.records import Observation, Proposal
from pipeline.store.upgrade import upgrade_record

SHARED = {"id": "P01", "target": "CLAUDE.md", "entry": "H01", "text": "New.", "reason": "Why.", "state": "rejected"}
SHARED |= {"pinned": ("paths", "target"), "paths": ("src/**",), "created": "2027-03-01", "decided": "2027-03-02"}


def upgraded(fields):
    record = upgrade_record({"record": "proposal", **fields})
    assert upgrade_record(record) == record
    return msgspec.convert(record, Proposal)


@pytest.mark.parametrize(
    ("old", "kind"),
    [
        ({}, Addition()),
        ({"action": "rewrite", "old": "Old."}, Rewrite(old="Old.")),
        ({"action": "rewrite", "old": "Old.", "line": 4}, Rewrite(old="Old.", line=4)),
        ({"action": "remove", "old": "Old.", "line": 4}, Removal(old="Old.", line=4)),
        ({"action": "move", "old": "Old.", "line": 4, "source": "A.md"}, Move(old="Old.", line=4, source="A.md")),
        ({"action": "write"}, Verbatim()),
        ({"action": "write", "old": "rules:\n"}, Verbatim(old="rules:\n")),
        ({"action": "deny"}, Denial()),
    ],
)
def test_every_action_becomes_its_kind(old, kind):
    proposal = upgraded(SHARED | old)
    assert (proposal, proposal.action) == (Proposal(kind=kind, **SHARED), old.get("action", "add"))


@pytest.mark.parametrize(
    ("key", "prompted_by", "fields"),
    [
        ("promotion", "promotion", {}),
        ("audit:9a25a2de1cc8fa61:2", "audit", {"subject": "9a25a2de1cc8fa61:2"}),
        ("audit:2c968db2:0 either:c17f8de4", "audit", {"subject": "2c968db2:0", "choice": "c17f8de4"}),
        ("evolved:skill O01 O03", "evolve", {"subject": "skill", "sources": ("O01", "O03")}),
        ("evolved:agent O01 O02 O03", "evolve", {"subject": "agent", "sources": ("O01", "O02", "O03")}),
        ("evolved:command 74d0-f3e4 58aa-01", "evolve", {"subject": "command", "sources": ("74d0-f3e4", "58aa-01")}),
        ("tuned:unwanted-zebra=-4 O02 O03", "tuning", {"subject": "unwanted-zebra=-4", "sources": ("O02", "O03")}),
    ],
)
def test_every_key_becomes_fields(key, prompted_by, fields):
    assert upgraded(SHARED | {"key": key}) == Proposal(prompted_by=prompted_by, **SHARED, **fields)


def test_a_proposal_that_was_not_converted_is_not_taken_for_an_addition():
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(SHARED | {"action": "remove", "old": "Old."}, Proposal)


def test_a_fix_that_was_rejected_in_format_1_is_not_made_again(world):
    world.write("CLAUDE.md", "- Always squash commits.\n- Never squash commits.\n")
    old = {"id": "P01", "action": "remove", "target": "CLAUDE.md", "old": "Always squash commits.", "line": 1}
    with world.base.change("test") as change:
        change.put(upgraded(old | {"key": "audit:2c968db2119f4157:0 either:c17f8de476fc3c0b", "state": "rejected"}))
    (finding,) = propose_fixes(world.base, audit(world.base, Activity(world.base))).findings
    assert [fix.kind.old for fix in finding.fixes] == ["Never squash commits."]


@pytest.mark.parametrize("origin", ["mined", "distilled", "note", "import", "hand", "elsewhere"])
def test_an_observation_keeps_a_known_origin(origin):
    record = upgrade_record({"record": "observation", "id": "O01", "rule": "Use tabs.", "origin": origin})
    assert msgspec.convert(record, Observation).origin == ("hand" if origin == "elsewhere" else origin)
