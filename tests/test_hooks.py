import json
import os
import subprocess
import sys

import pytest
from msgspec import structs

from pipeline.agents.registry import AGENTS
from pipeline.config import config_path
from pipeline.extras.notes.recording import record_note
from pipeline.hooks import respond as responding
from pipeline.hooks.bookmark import Bookmark
from pipeline.hooks.briefing import brief, model_context
from pipeline.hooks.new_lines import scan_new_lines
from pipeline.hooks.respond import BEFORE_COMPACTION, REFLECTION, HookCall, respond
from pipeline.stages.review.verdicts import accept_lesson, reject, snooze
from tests.outside import pass_days
from tests.world import World

MARKER = "LEARNED: The admin pages use the old auth module"
RULE = "always use pnpm, never npm"
BLOCK = {"decision": "block", "reason": REFLECTION}
both = pytest.mark.parametrize("agent", ["claude", "codex"])


def payload(session, event="Stop", **fields):
    where = {"session_id": session.session, "transcript_path": str(session.path), "cwd": session.cwd}
    return json.dumps({"hook_event_name": event, **where, **fields})


def call(session, event="Stop", **fields):
    agent = "codex" if session.path.name.startswith("rollout") else "claude"
    answer = respond(HookCall(payload(session, event, **fields).encode(), agent))
    return json.loads(answer) if answer.startswith("{") else answer


def work(session, messages=4, tools=10, command="ls"):
    for _ in range(messages):
        session.user("go on").agent("Done.")
    for _ in range(tools):
        if session.path.name.startswith("rollout"):
            given = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command})}
            session.write({"type": "response_item", "payload": given})
        else:
            session.ran(command)
    return session


@pytest.fixture
def used(world):
    world.learn(RULE)
    return world


@both
def test_stop_blocks_once_when_both_thresholds_are_met(world, agent):
    assert call(work(getattr(world, agent)(), messages=3, tools=30)) == ""
    session = work(getattr(world, agent)(), tools=9)
    assert call(session) == ""
    work(session, messages=0, tools=1)
    assert call(session, stop_hook_active=True) == ""
    assert call(session) == BLOCK
    assert call(work(session)) == ""


def test_generated_messages_do_not_make_a_session_substantial(world):
    session = work(world.claude(), messages=3)
    session.user("<task-notification>done</task-notification>").row("user", "Hook says hello", isMeta=True)
    assert call(session) == ""


@both
def test_a_marker_or_a_note_spares_the_reflection(world, agent):
    start = getattr(world, agent)
    assert call(work(start()).agent(MARKER)) == ""
    assert call(work(start(), command="/opt/bin/insight-forge note --kind idea 'try it'")) == ""
    assert call(work(start()).agent(f"```\n{MARKER}\n```").ran("cat x", MARKER)) == BLOCK


def test_thresholds_follow_the_config_even_mid_session(world):
    session = work(world.claude(), messages=1, tools=2)
    assert call(session) == ""
    config_path().parent.mkdir(parents=True)
    config_path().write_text("reflect_tool_turns: 2\nreflect_user_messages: 1\n")
    assert call(session) == BLOCK


@both
@pytest.mark.parametrize("event", ["Stop", "SubagentStop", "PreCompact"])
def test_markers_are_staged_at_once_and_only_once(used, agent, event):
    before = used.lesson("pnpm")
    session = getattr(used, agent)().user("look").agent(MARKER)
    answer = call(session, event)
    assert answer == (BEFORE_COMPACTION if (agent, event) == ("claude", "PreCompact") else "")
    used.reopen()
    staged = used.lesson("admin")
    assert used.lesson("pnpm") == before
    used.run()
    assert (used.lesson("admin").id, used.lesson("admin").evidence) == (staged.id, staged.evidence)


def test_a_subagents_own_transcript_is_captured(used):
    parent, helper = work(used.claude()), used.claude()
    helper.row("assistant", [{"type": "text", "text": MARKER}], isSidechain=True)
    assert call(parent, "SubagentStop", agent_transcript_path=str(helper.path)) == ""
    used.reopen()
    assert used.lesson("admin").provenance == "ai-suggested"


def test_a_marker_that_echoes_the_person_leaves_their_lesson_alone(world):
    world.claude().user(RULE).agent("Understood.")
    world.run()
    before = world.lesson("pnpm")
    call(world.claude().user("look").agent(f"LEARNED: {before.rule}"))
    assert list(world.reopen().state.observations.values()) == [before]


def test_a_file_that_lags_behind_the_payload_is_awaited(used, monkeypatch):
    session = work(used.claude())
    monkeypatch.setattr(responding.time, "sleep", lambda seconds: session.agent(MARKER))
    assert call(session, last_assistant_message=MARKER) == ""
    used.reopen()
    assert used.lesson("admin")


def test_a_torn_line_is_read_when_it_is_whole(used):
    session = used.claude().user("look").agent(MARKER)
    whole = session.path.read_bytes()
    session.path.write_bytes(whole[:-30])
    call(session)
    session.path.write_bytes(whole)
    call(session)
    used.reopen()
    assert used.lesson("admin")


def test_a_marker_stays_with_the_project_that_the_session_started_in(used, tmp_path):
    other = World(tmp_path / "other")
    other.learn(RULE)
    call(used.claude().user("look").agent(MARKER), cwd=str(other.root))
    assert b"admin" in used.stored_bytes() and b"admin" not in other.stored_bytes()


def test_a_project_without_a_knowledge_base_gets_none_and_loses_nothing(world):
    session = world.claude().user("look").agent(MARKER)
    assert [call(session, event) for event in ("SessionStart", "Stop", "SubagentStop")] == ["", "", ""]
    assert list(world.root.iterdir()) == []
    world.run()
    assert world.lesson("admin")


def test_a_locked_knowledge_base_is_tried_again_at_the_next_call(used):
    session = used.claude().user("look").agent(MARKER)
    with used.base.locked():
        done = used.cli("hook", "--agent", "claude", stdin=payload(session))
    assert done.stdout == "" and "locked" in done.stderr
    call(session)
    used.reopen()
    assert used.lesson("admin")


@pytest.mark.parametrize(
    "stdin",
    ["", "{", "[]", "[" * 100_000, "x" * 17_000_000, '{"hook_event_name": 7}', '{"hook_event_name": "Stop"}']
    + [json.dumps({"hook_event_name": "Stop", "transcript_path": path}) for path in ("/no/such", ".", "a\0b", None)]
    + [json.dumps({"hook_event_name": "SessionStart", "cwd": "/no/such"})],
    ids=lambda stdin: stdin[:60],
)
def test_bad_input_exits_zero_in_silence(world, stdin):
    assert world.cli("hook", "--agent=codex", stdin=stdin).stdout == ""


def test_bad_arguments_never_exit_with_the_blocking_status(world):
    assert "--agent" in world.cli("hook", "--agnet").stderr
    assert "--agent" in world.cli("--project", ".", "hook").stderr


def test_odd_rows_do_not_hide_a_later_marker(used):
    session = used.claude().user("look")
    with session.path.open("ab") as file:
        file.write(b'["assistant"]\n{"type":"assistant","message":7}\n\xff"user"\n{"type":"assistant"\n')
    call(session.agent(MARKER))
    used.reopen()
    assert used.lesson("admin")


def test_a_hook_with_nothing_to_store_imports_nothing_slow(used):
    session = work(used.claude())
    call(session)
    code = "import sys; from insight_forge_tui.entry import main; main(); print(*sys.modules)"
    command = [sys.executable, "-P", "-c", code, "hook", "--agent", "claude"]
    done = subprocess.run(command, input=payload(work(session)), capture_output=True, text=True, env=os.environ)
    loaded = set(done.stdout.split())
    assert "pipeline.hooks.new_lines" in loaded and not done.stderr
    assert not loaded & {"click", "msgspec", "filelock", "platformdirs", "yaml", "dataclasses", "pipeline.store"}


@both
def test_the_model_gets_only_what_this_person_accepted_and_has_not_applied(world, agent):
    session = getattr(world, agent)().user("hello")
    world.learn(RULE)
    assert list(call(session, "SessionStart")) == ["systemMessage"], "crystallized is not accepted"
    accept_lesson(world.base, world.lesson("pnpm").id)
    answer = call(session, "SessionStart", source="compact")
    assert list(answer) == ["hookSpecificOutput"] and "pnpm" in answer["hookSpecificOutput"]["additionalContext"]
    world.adopt("pnpm")
    assert call(session, "SessionStart", source="compact") == ""


def test_an_accept_that_came_by_clone_reaches_no_model(used):
    accept_lesson(used.base, used.lesson("pnpm").id)
    with used.base.change("accept") as change:
        change.put(structs.replace(used.lesson("pnpm"), verdict_by="somebody else"))
    assert model_context(used.base, "claude") == ""


def test_a_rule_taken_out_of_its_file_does_not_return_through_the_hook(used):
    used.adopt("pnpm")
    used.write("CLAUDE.md", "# Shop\n")
    assert model_context(used.base, "claude") == ""
    assert "pnpm" in model_context(used.base, "codex")


def test_the_models_context_stays_within_the_clients_limit(world):
    for n in range(40):
        text = " ".join(f"word{n}x{k}" for k in range(28))
        accept_lesson(world.base, record_note(world.base, text, "insight", at_terminal=True).observation.id)
    assert 8000 < len(model_context(world.base, "claude")) <= 9000


def test_the_briefing_shows_what_waits_and_what_sank(used, monkeypatch):
    record_note(used.base, "Try a read replica \x1b[2J for reports", "idea", at_terminal=True)
    snooze(used.base, [used.lesson("pnpm").id], days=3)
    assert brief(used.base).text() == ""
    pass_days(monkeypatch, 20)
    assert "Stale ideas" not in brief(used.base).text()
    used.claude(days_ago=0).user("add a till")
    used.run()
    text = brief(used.base).text()
    assert "last review 20 days ago" in text and "Back from snooze (1)" in text and "Stale ideas (1)" in text
    assert "\x1b" not in text
    reject(used.base, [used.lesson("pnpm").id])
    assert "pnpm" not in brief(used.base).text()


def test_our_own_output_is_not_relearned(used):
    accept_lesson(used.base, used.lesson("pnpm").id)
    before = {lesson.id: lesson.evidence for lesson in used.state.observations.values()}
    context = model_context(used.base, "claude")
    for _ in range(3):
        session = used.claude().write({"type": "attachment", "attachment": {"content": [context]}})
        session.row("user", f"Stop hook feedback:\n{REFLECTION}", isMeta=True)
        session.agent("\n".join([REFLECTION, BEFORE_COMPACTION, context, brief(used.base).text()]))
        used.codex().user(f'<hook_prompt hook_run_id="stop:0">{REFLECTION}</hook_prompt>')
        used.codex().user("$insight-forge reflect")
    used.run()
    assert {lesson.id: lesson.evidence for lesson in used.state.observations.values()} == before


def test_captured_lists_one_sessions_markers_and_notes(world, monkeypatch):
    session = world.codex().user("look").agent(MARKER)
    world.claude().user("see").agent("DECISION: queue all outgoing mail")
    assert [item["category"] for item in world.json("captured")] == ["decision"]
    monkeypatch.setenv("CODEX_THREAD_ID", session.session)
    world.cli("note", "--kind", "idea", "Try a read replica")
    assert {item["category"] for item in world.json("captured")} == {"idea", "learned"}
    assert len(world.json("captured", "--all")) == 3
    assert "No session" in world.cli("captured", "--session", "zzz", code=1).stderr


def test_only_the_end_of_a_long_transcript_is_scanned_and_a_run_finds_the_rest(world, monkeypatch):
    monkeypatch.setattr("pipeline.hooks.new_lines._MOST_SCANNED", 3000)
    world.learn(RULE)
    session = work(world.claude().user("look").agent(MARKER))
    session.user("go on").agent("LEARNED: The basket keeps its totals in cents")
    bookmark = Bookmark(session.session)
    scan_new_lines(AGENTS["claude"].hooks, str(session.path), bookmark)
    assert bookmark.unstored and bookmark.offset == session.path.stat().st_size
    assert 0 < bookmark.tool_turns < 10
    world.run()
    assert world.lesson("old auth module")
