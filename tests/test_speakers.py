"""Only typed words are the person's, each counts once, and none is lost in silence."""

import json

import pytest

RULE = "From now on, never touch the vendor folder."


def with_header(session, **fields):
    first, _, rest = session.path.read_text().partition("\n")
    row = json.loads(first)
    row["payload"] |= fields
    session.path.write_text(f"{json.dumps(row)}\n{rest}")
    return session


def event(session, kind, **fields):
    return session.write({"type": "event_msg", "payload": {"type": kind, **fields}})


def imported(world, *prompts):
    session = world.codex()
    for number, text in enumerate(prompts, 1):
        event(event(session, "task_started", turn_id=f"external-import-turn-{number}"), "user_message", message=text)
    return session


@pytest.mark.parametrize(
    "header",
    [{"source": "mcp"}, {"originator": "Claude Code"}, {"thread_source": "automation"}, {"originator": "codex_sdk_ts"}],
)
def test_a_programs_prompt_to_codex_is_no_rule(world, header):
    for _ in range(3):
        with_header(world.codex(), **header).user(RULE).ran("ls")
    assert world.run().notices == []
    assert world.queue() == [] and not world.state.entries
    assert len(list(world.history().calls())) == 3


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({"entrypoint": "sdk-ts"}, False),
        ({"entrypoint": "cli", "promptSource": "system"}, False),
        ({"entrypoint": "cli", "promptSource": "suggestion_accepted", "origin": {"kind": "human"}}, False),
        ({"entrypoint": "sdk-ts", "origin": {"kind": "human"}}, True),
        ({"entrypoint": "claude-vscode", "promptSource": "sdk"}, True),
    ],
)
def test_who_sent_a_prompt_to_claude(world, fields, counts):
    for _ in range(3):
        world.claude().write({"type": "queue-operation", "operation": "enqueue", "content": RULE}).row(
            "user", RULE, **fields
        )
    world.run()
    assert bool(world.queue()) == counts


def test_a_scripts_prompt_that_was_never_delivered_is_no_rule(world):
    session = world.claude().write({"type": "queue-operation", "operation": "enqueue", "content": RULE})
    session.write({"type": "system", "cwd": session.cwd, "entrypoint": "sdk-cli"})
    world.run()
    assert len(world.base.ledger.progress()) == 1 and world.turns() == []


def test_a_reply_in_a_scheduled_jobs_thread_is_the_persons(world):
    session = with_header(world.codex(), thread_source="automation").user("Tidy the backlog.").user(RULE)
    session.user("<heartbeat>\nNever wait.\n</heartbeat>").user("Automation: Tidy\nAutomation ID: tidy\n\nNever ask.")
    world.claude().user('<scheduled-task name="tidy" file="SKILL.md">\nNever ask.')
    world.run()
    assert world.turns() == [RULE]


def test_another_sessions_message_and_the_clients_notice_are_not_the_persons(world):
    relayed = f'Another Claude session sent a message:\n<teammate-message teammate_id="a">hi</teammate-message>\n{RULE}'
    world.claude().user("start").agent("ok").user(relayed).user("Unknown skill: bake")
    world.run()
    assert world.turns() == ["start"]


@pytest.mark.parametrize("delivery", ["meta", "peer", "fired", "attachment"])
def test_what_others_put_in_the_queue_is_not_the_persons(world, delivery):
    session = world.claude().user("start").agent("ok")
    session.write({"type": "queue-operation", "operation": "enqueue", "content": RULE})
    world.run()
    if delivery == "fired":
        session.write({"type": "system", "subtype": "scheduled_task_fire"}).user(RULE)
    elif delivery == "attachment":
        queued = {"type": "queued_command", "prompt": RULE, "origin": {"kind": "peer"}}
        session.write({"type": "attachment", "attachment": queued})
    else:
        session.row("user", RULE, **({"isMeta": True} if delivery == "meta" else {"origin": {"kind": "peer"}}))
    session.agent("ok").user("thanks")
    world.run()
    assert world.turns() == ["start", "thanks"] and world.queue() == []


@pytest.mark.parametrize("copy_first", [False, True])
def test_an_import_counts_once_and_what_follows_it_is_read(world, copy_first):
    world.claude().user("add a basket").user(RULE)
    imported(world, "add a basket", RULE).user("now the checkout")
    world.run(agent="codex" if copy_first else "claude")
    world.run()
    assert world.turns() == ["add a basket", RULE, "now the checkout"]
    assert world.base.ledger.log.path.read_text().count(RULE) == 1 + copy_first


def test_imports_whose_originals_are_gone_count_once_each(world):
    for task in ("add a basket", "add a basket", "add a search"):
        imported(world, task, RULE)
    world.run()
    assert world.turns() == ["add a basket", RULE, "add a search", RULE]


def test_answers_to_codex_are_read_without_the_question(world):
    replies = [{"question": "Always squash?", "answer": RULE, "id": 1}, {"question": "Which?", "answer": ["a", "b"]}]
    tag = "send_user_message_question_reply"
    world.codex().user(f"<{tag}>\n{json.dumps(replies)}\n</{tag}>\nand hurry")
    world.run()
    said = [(turn.text, turn.question) for _, turn in world.history().turns()]
    assert said == [(RULE, "Always squash?"), ("a, b", "Which?"), ("and hurry", "")]


@pytest.mark.parametrize("link", ["[the ticket](https://h.org/1)", "[https://h.org](https://h.org)", "http://h:80 too"])
def test_the_middle_of_a_message_that_starts_with_a_link_is_read(world, link):
    world.learn(f"{link}\n\n{RULE}\n\nthanks")
    assert world.lesson("vendor").worthy


def test_new_bookkeeping_is_listed_without_a_warning(world):
    world.claude().user("hello").write({"type": "window-size", "userType": "external"})
    world.codex().user("hello").write({"type": "quota", "payload": {}}).item("Sketch")
    assert world.run().notices == []
    assert "unknown record window-size" in world.cli("doctor").stdout


def _only_the_models_copy(world):
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": RULE}]}
    session = world.codex().write({"type": "response_item", "payload": message}).item("Request", text=RULE)
    event(session, "task_complete")


@pytest.mark.parametrize(
    "lose",
    [
        _only_the_models_copy,
        lambda world: world.codex().item("HumanInput", text=RULE),
        lambda world: world.codex().user("<send_user_message_question_reply>?</send_user_message_question_reply>"),
        lambda world: world.claude().user("hi").write({"type": "ask", "message": {"role": "user", "content": RULE}}),
        lambda world: world.claude().row("user", [{"type": "words", "text": RULE}]),
        lambda world: world.claude().row("user", None, message={"parts": [RULE]}),
    ],
)  # fmt: skip
def test_a_lost_prompt_is_reported(world, lose):
    lose(world)
    assert "1 invalid or unknown line that may hold your prompts" in world.run().notices[0]


def test_a_record_that_follows_a_torn_one_on_its_line_is_read(world):
    session = world.codex().user("first")
    with session.path.open("a") as file:
        file.write('{"timestamp": "2027-01-01T00:00:00Z", "type": "event_')
    session.item("UserMessage", content=[{"text": "second"}])
    world.run()
    assert world.turns() == ["first", "second"]


def test_claudes_own_words_for_leaving_its_questions_are_not_the_persons(world):
    asked = '- "Which store?"\n  Answer: keep sqlite\n- "Always squash?"\n  (No answer provided)'
    world.claude().declined("ls", f"The user wants to clarify these questions.\n    Questions asked:\n{asked}")
    world.run()
    assert [(turn.text, turn.question) for _, turn in world.history().turns()] == [("keep sqlite", "Which store?")]
