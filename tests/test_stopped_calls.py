"""Which calls a ban covers, and which of them a permission rule would really have stopped."""

import pytest

from pipeline.agents.claude.permissions import SHARED as CLAUDE_SHARED
from pipeline.agents.codex.permissions import RULES as CODEX_RULES
from pipeline.stages.audit.bans import bans_in
from pipeline.stages.propose.permissions import stops, with_denial
from tests.test_audit import audited, written_long_ago


@pytest.mark.parametrize(
    ("call", "by_claude", "by_codex"),
    [
        ("yarn add 'left pad'", True, True),
        ("cd web && yarn add x", True, True),
        ("yarn add x | head", True, False),
        ("yarn add x >out.txt", True, False),
        ("DEBUG=1 yarn add x", True, False),
        ("DEBUG=1 make && yarn add x", True, False),
        ('yarn add "$NAME"', True, False),
        ("yarn add ./kits/*", True, False),
        ("(cd web; yarn add x)", True, False),
        ("bash -c 'yarn add x'", False, False),
        ("/opt/bin/yarn add x", False, False),
        ("echo yarn add x", False, False),
    ],
)
def test_what_each_agent_stops(call, by_claude, by_codex):
    stopped = [stops(name, with_denial(name, "", "yarn add"), call) for name in (CLAUDE_SHARED, CODEX_RULES)]
    assert stopped == [by_claude, by_codex]


def test_only_stopped_calls_are_claimed(world):
    written_long_ago(world, "- Never run `yarn add`.\n", "AGENTS.md")
    for call in ("yarn add a", "yarn add b", "yarn add c 2>&1 | tail", "yarn add " + "d " * 400 + "| tail"):
        world.codex().user("ship it").ran(call)
    world.run()
    (finding,) = audited(world).findings
    assert "broke it 4 times" in finding.detail
    assert "would have stopped 2 calls" in finding.fixes[0].reason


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
    assert [str(ban) for ban in bans_in(rule) if not ban.implied] == banned
