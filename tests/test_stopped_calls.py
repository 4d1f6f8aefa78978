"""Which calls a ban covers, and which of them a permission rule would really have stopped."""

import pytest

from pipeline.agents.claude.permissions import SHARED as CLAUDE_SHARED
from pipeline.stages.guards.bans import bans_in
from pipeline.stages.propose.permissions import stops, with_denial
from tests.test_audit import audited, written_long_ago


@pytest.mark.parametrize(
    ("call", "stopped"),
    [
        ("yarn add 'left pad'", True),
        ("cd web && yarn add x", True),
        ("yarn add x | head", True),
        ("yarn add x >out.txt", True),
        ("DEBUG=1 yarn add x", True),
        ("DEBUG=1 make && yarn add x", True),
        ('yarn add "$NAME"', True),
        ("yarn add ./kits/*", True),
        ("(cd web; yarn add x)", True),
        ("bash -c 'yarn add x'", False),
        ("/opt/bin/yarn add x", False),
        ("echo yarn add x", False),
    ],
)
def test_what_a_denial_stops(call, stopped):
    assert stops(CLAUDE_SHARED, with_denial(CLAUDE_SHARED, "", "yarn add"), call) is stopped


def test_only_stopped_calls_are_claimed(world):
    written_long_ago(world, "- Never run `yarn add`.\n")
    for call in ("yarn add a", "yarn add b", "bash -c 'yarn add c'", "/opt/bin/yarn add d"):
        world.claude().user("ship it").ran(call)
    world.run()
    (finding,) = audited(world).findings
    assert "broke it 4 times" in finding.detail
    assert "would have stopped 2 calls" in finding.fixes[0].reason


def test_codex_is_offered_a_guard_and_no_prefix_rule(world):
    written_long_ago(world, "- Never run `yarn add`.\n", "AGENTS.md")
    for _ in range(2):
        world.codex().user("ship it").ran("yarn add a")
    world.run()
    (finding,) = audited(world).findings
    assert "guards enforce G" in finding.advice
    assert "deny" not in [fix.action for fix in finding.fixes]


def test_a_bash_denial_is_not_offered_for_powershell(world):
    written_long_ago(world, "- Never run `yarn add`.\n")
    for _ in range(2):
        path = world.claude().user("ship it").ran("yarn add a").path
        path.write_text(path.read_text().replace('"Bash"', '"PowerShell"'))
    world.run()
    (finding,) = audited(world).findings
    assert "broke it 2 times" in finding.detail
    assert "deny" not in [fix.action for fix in finding.fixes]


@pytest.mark.parametrize(
    ("rule", "banned"),
    [
        ("Since master is shared, do not push to it.", ["git push origin master"]),
        ("The `main` branch deploys itself, so never push directly to it.", ["git push origin main"]),
        ("`git clean` wipes local data - never run it.", ["git clean"]),
        ("For safety, never run `terraform destroy`.", ["terraform destroy"]),
        ("History is shared: never force push.", ["git push --force"]),
        ("`make db` calls `psql`: never run it.", []),
        ("main is frozen on Fridays: never push to it then.", []),
        ("For hotfixes, never run `git rebase`.", []),
    ],
)
def test_a_ban_may_follow_its_reason(rule, banned):
    assert [ban.command for ban in bans_in(rule) if not ban.implied] == banned
