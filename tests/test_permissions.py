import json

import pytest

from pipeline.agents.claude.permissions import SHARED as CLAUDE_SHARED
from pipeline.errors import ForgeError
from pipeline.stages.propose.permissions import stops, with_denial
from pipeline.stages.propose.proposals import new_proposal
from pipeline.stages.review.apply import undo
from pipeline.store.proposal_kinds import Denial, Move, Removal, Setting, Verbatim

CODEX_RULES = ".codex/rules/insight-forge.rules"
FULL = {"model": "opus", "permissions": {"allow": ["Bash(ls:*)"], "deny": ["Read(.env)"]}}


FORCE = [f"Bash(git push {form.format(flag)})" for flag in ("--force", "-f") for form in ("{}:*", "* {}", "* {} *")]


def propose(world, **fields):
    with world.base.change("test") as change:
        return new_proposal(change, **fields).id


def deny(world, target=CLAUDE_SHARED, command="git push --force"):
    return propose(world, kind=Denial(), target=target, text=command)


@pytest.mark.parametrize("settings", [{}, {"model": "é"}, {"permissions": {}}, {"permissions": {"deny": []}}, FULL])
@pytest.mark.parametrize(
    "saved",
    [
        lambda value: json.dumps(value, ensure_ascii=False),
        lambda value: json.dumps(value, indent=2) + "\n",
        lambda value: "\ufeff" + json.dumps(value, indent="\t").replace("\n", "\r\n"),
    ],
)
def test_a_ban_is_one_insertion_and_undo_restores_every_byte(world, settings, saved):
    world.write(CLAUDE_SHARED, before := saved(settings))
    world.apply(deny(world))
    after = world.read(CLAUDE_SHARED)
    old = settings.get("permissions", {})
    denied = [*old.get("deny", []), *FORCE]
    assert json.loads(after.lstrip("\ufeff")) == settings | {"permissions": old | {"deny": denied}}
    added = len(after) - len(before)
    assert any(after[:at] + after[at + added :] == before for at in range(len(before)))
    undo(world.base)
    assert world.read(CLAUDE_SHARED) == before


def test_undo_finds_the_ban_in_settings_that_the_agent_rewrote(world):
    world.apply(deny(world))
    world.write(CLAUDE_SHARED, json.dumps({"permissions": {"deny": ["Read(.env)", *FORCE]}}))
    undo(world.base)
    assert json.loads(world.read(CLAUDE_SHARED)) == {"permissions": {"deny": ["Read(.env)"]}}


@pytest.mark.parametrize(
    ("call", "stopped"),
    [
        ("git push --force", True),
        ("git push -f origin main", True),
        ("git push origin main --force", True),
        ("git push origin -f main", True),
        ("git push origin main --force-with-lease", False),
        ("git push origin fix-f", False),
        ("git -C web push --force", False),
    ],
)
def test_what_a_denial_stops(call, stopped):
    assert stops(CLAUDE_SHARED, with_denial(CLAUDE_SHARED, "", "git push --force"), call) is stopped


def test_only_the_missing_forms_are_added():
    after = with_denial(CLAUDE_SHARED, json.dumps({"permissions": {"deny": FORCE[:1]}}), "git push --force")
    assert json.loads(after)["permissions"]["deny"] == FORCE
    with pytest.raises(ForgeError, match="already forbids"):
        with_denial(CLAUDE_SHARED, '{"permissions": {"deny": ["Bash(git push *)"]}}', "git push --force")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('{"a": 1,}', "not valid JSON"),
        ("[]", "not a JSON object"),
        ('{"permissions": {"deny": "x"}}', "not a list"),
        ('{"env": {"TOKEN": "ghp_' + "a1B2" * 9 + '"}}', "secret"),
    ],
)
def test_settings_that_cannot_be_edited_safely_are_refused(world, settings, cause):
    world.write(CLAUDE_SHARED, settings)
    with pytest.raises(ForgeError, match=cause):
        world.plan(deny(world))


SKILL = ".claude/skills/x/SKILL.md"
AGENT = ".claude/agents/reader.md"


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": Denial(), "target": CLAUDE_SHARED, "text": 'x)"], "allow": ["Bash(*'},
        {"kind": Denial(), "target": CODEX_RULES, "text": 'x"], decision="allow")\n#'},
        {"kind": Denial(), "target": "~/.claude/settings.json", "text": "npm"},
        {"kind": Setting(), "target": CLAUDE_SHARED, "text": "permissions.defaultMode"},
        {"kind": Verbatim(), "target": CLAUDE_SHARED, "text": "{}"},
        {"kind": Removal(old="x"), "target": CODEX_RULES},
        {"kind": Move(source=CLAUDE_SHARED, old="{}"), "target": "CLAUDE.md"},
        {"kind": Verbatim(), "target": SKILL, "text": "---\nname: x\nallowed-tools: Bash\n---"},
        {"kind": Verbatim(), "target": SKILL, "text": '---\n{"hooks": {}}\n---'},
        {"kind": Verbatim(), "target": SKILL, "text": "Status: !`touch x`"},
        {"kind": Verbatim(old="tools: Read"), "target": AGENT, "text": ""},
    ],
)
def test_no_proposal_widens_what_an_agent_may_do(world, fields):
    world.write(CLAUDE_SHARED, "{}")
    world.write(CODEX_RULES, "x")
    world.write(AGENT, "---\nname: reader\ntools: Read\n---\n")
    with pytest.raises(ForgeError):
        world.plan(propose(world, **fields))


def test_linked_settings_are_not_followed(world, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (world.root / ".claude").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ForgeError, match="symbolic link"):
        world.plan(deny(world))


@pytest.mark.parametrize("target", [SKILL, "~/.agents/skills/x/SKILL.md", "~/.claude/agents/x.md"])
def test_a_plain_draft_is_allowed(world, target):
    draft = '---\nname: x\ndescription: "Release: tag it"\n---\n\nTag it.\n'
    assert world.plan(propose(world, kind=Verbatim(), target=target, text=draft)).edits[0].after == draft.encode()
