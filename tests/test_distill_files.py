"""What a model's answer does with the instruction files."""

import os

import pytest

from pipeline import clock
from pipeline.extras.forget.sessions import forget
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.report import audit, propose_fixes
from pipeline.stages.distill.form import SCHEMA
from pipeline.stages.distill.steps import plan_distill
from pipeline.stages.distill.written import WHOLE_TOKENS
from pipeline.stages.guards.library import guards_in_force
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.apply import undo
from pipeline.stages.review.resolve import resolve
from pipeline.stages.review.verdicts import accept_lesson, reject
from tests.test_distill import answer, cite, prepare

FILE = """# Bakery

## Ovens

- Preheat before a demo.
- Be careful with trays. Wash them daily.

## Orders

- Confirm every order by phone.
- Ring the customer once an order is in.
- Take orders without a call.

```sh
bake --dry  # always try a recipe first
```
"""
SAID = "the trays get stacked by size, biggest below"
RULE = "Stack trays by size, with the biggest below."


@pytest.fixture
def bakery(world):
    world.write("CLAUDE.md", FILE)
    world.write("till/CLAUDE.md", "# Till\n\n- A NESTED RULE\n")
    world.claude().user(f"Add a shelf, and {SAID}")
    world.run()
    return world


def line(number, quote, file="CLAUDE.md"):
    return {"ref": f"{file}:{number}", "quote": quote}


def tell(world, *written, **fields):
    """Answer with these remarks, and with the lesson if it is given any fields."""
    packet = prepare(world, afresh=True)
    lessons = [{"rule": RULE, "evidence": [cite(packet, SAID)]} | fields] if fields else []
    return answer(world, packet, *lessons, written=written)


def findings(world, kind):
    report = propose_fixes(world.base, audit(world.base, Activity(world.base)))
    return [finding for finding in report.findings if finding.kind == kind]


def test_the_schema_is_strict_throughout():
    def check(schema):
        if schema.get("type") == "object":
            assert (schema["required"], schema["additionalProperties"]) == (list(schema["properties"]), False)
        for part in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")):
            if part:
                check(part)

    check(SCHEMA)


@pytest.mark.parametrize("content", [FILE, "\ufeff" + FILE.replace("\n", "\r\n")], ids=["plain", "bom-crlf"])
def test_the_packet_numbers_the_lines_and_only_names_nested_files(bakery, content):
    bakery.write("CLAUDE.md", content)
    text = prepare(bakery).text
    assert "1|# Bakery\n3|## Ovens\n5|- Preheat before a demo.\n" in text
    assert "till/CLAUDE.md (till)" in text
    assert "NESTED RULE" not in text


def test_a_main_file_that_is_a_link_has_one_name(bakery):
    (bakery.root / "CLAUDE.md").rename(bakery.root / "AGENTS.md")
    (bakery.root / "CLAUDE.md").symlink_to("AGENTS.md")
    assert "The main file is AGENTS.md.\n### File AGENTS.md" in prepare(bakery).text
    tell(bakery, file="AGENTS.md", heading="Ovens")
    bakery.adopt(RULE)
    assert [proposal.target for proposal in bakery.state.proposals.values()] == ["AGENTS.md"]


def test_a_secret_of_several_lines_is_not_sent_and_shifts_no_number(bakery):
    body = "\n".join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"] * 3)
    bakery.write("CLAUDE.md", f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n\n- Knead well.\n")
    text = prepare(bakery).text
    assert "MIIE" not in text
    assert "7|- Knead well." in text


def test_of_a_huge_or_known_file_the_headings_and_the_closest_lines_are_sent(bakery):
    filler = "".join(f"- Loaf {n} rests under cloth number {n}.\n" for n in range(2000))
    bakery.write("CLAUDE.md", f"# Bakery\n{filler}## Last\n- Sourdough wants a linen basket.\n- Trays are stacked.\n")
    first = prepare(bakery)
    assert first.tokens < WHOLE_TOKENS + 4000
    assert "|## Last" in first.text
    assert "Trays are stacked" in first.text
    answer(bakery, first)
    bakery.claude().user("which basket does the sourdough get?")
    bakery.run()
    later = prepare(bakery)
    assert later.tokens < 5000
    assert "linen basket" in later.text
    answer(bakery, later)
    bakery.write("CLAUDE.md", FILE)
    assert plan_distill(bakery.base).packets == []


@pytest.mark.parametrize(
    ("fields", "target", "expected"),
    [
        ({"file": "CLAUDE.md", "heading": "## Ovens"}, "CLAUDE.md", f"{RULE}\n\n## Orders"),
        ({"file": "CLAUDE.md", "line": line(10, "Confirm every")}, "CLAUDE.md", f"phone.\n- {RULE}\n- Ring"),
        ({"file": "CLAUDE.md", "heading": "Storage"}, "CLAUDE.md", f"## Storage\n\n- {RULE}\n"),
        ({"file": "till/CLAUDE.md"}, "till/CLAUDE.md", RULE),
        ({"file": "personal", "heading": "Mine"}, "CLAUDE.local.md", f"## Mine\n\n- {RULE}\n"),
        ({"file": "../../elsewhere.md", "heading": "Ovens"}, "CLAUDE.md", RULE),
        ({"edit": "sharpen", "line": line(6, "careful with trays")}, "CLAUDE.md", f"demo.\n- {RULE}\n\n## Orders"),
        ({"edit": "sharpen", "line": line(9, "careful with trays")}, "CLAUDE.md", f"demo.\n- {RULE}\n\n## Orders"),
    ],
)
def test_a_lesson_goes_where_the_model_put_it(bakery, fields, target, expected):
    assert tell(bakery, **fields).problems == []
    bakery.run(rebuild=True)
    bakery.adopt(RULE)
    assert [proposal.target for proposal in bakery.state.proposals.values()] == [target]
    assert expected in bakery.read(target)
    bakery.claude(days_ago=-1).user(SAID)
    bakery.run()
    assert pending_proposals(bakery.state) == []


@pytest.mark.parametrize(
    ("rule", "written"),
    [
        ("**Trays**: stack them by size, **biggest below**.", None),
        ("**Stack `trays`.** The biggest go below.", None),
        ("トレイは、**大きい順に**重ねる", None),
        ("**Trays @a.md**: stack them in src/**/*.py", "**Trays `@a.md**`: stack them in `src/**/*.py`"),
    ],
)
def test_a_rule_keeps_its_bold_words_and_gains_no_other_markup(bakery, rule, written):
    tell(bakery, rule=rule, file="CLAUDE.md", line=line(5, "Preheat"))
    bakery.adopt(rule)
    assert f"\n- {written or rule}\n" in bakery.read("CLAUDE.md")


def test_an_agent_that_loads_another_file_gets_the_lesson_too(bakery):
    bakery.write("AGENTS.md", "# Bakery\n\n- Sweep the floor.\n")
    bakery.codex().user("Add a door.")
    bakery.run()
    tell(bakery, file="CLAUDE.md", heading="Ovens")
    bakery.adopt(RULE)
    assert RULE in bakery.read("CLAUDE.md")
    assert RULE in bakery.read("AGENTS.md")


def test_an_invented_line_is_reported_and_the_lesson_is_added_instead(bakery):
    (problem,) = tell(bakery, edit="said", line=line(6, "Stack the trays")).problems
    assert "CLAUDE.md:6 does not say" in problem
    assert [lesson.rule for lesson in bakery.queue()] == [RULE]


def test_a_rewording_of_a_line_that_has_gone_becomes_an_addition(bakery):
    tell(bakery, edit="sharpen", line=line(6, "careful with trays"))
    accept_lesson(bakery.base, bakery.lesson(RULE).id)
    bakery.write("CLAUDE.md", "# Bakery\n")
    bakery.run()
    assert [proposal.action for proposal in pending_proposals(bakery.state)] == ["add"]


@pytest.mark.parametrize("cited", [line(6, "careful with trays"), line(15, "try a recipe")], ids=["item", "code"])
def test_what_a_line_says_already_stays_out_of_the_queue_while_that_line_stands(bakery, cited):
    assert len(tell(bakery, edit="said", line=cited).already_said) == 1
    bakery.write("CLAUDE.md", f"Intro.\n\n{FILE}")
    bakery.run()
    assert bakery.queue() == []
    assert bakery.lesson(RULE).covered_by == f"CLAUDE.md:{int(cited['ref'][10:]) + 2}"
    bakery.write("CLAUDE.md", "# Bakery\n")
    bakery.run()
    assert [lesson.rule for lesson in bakery.queue()] == [RULE]


def test_one_mention_in_passing_does_not_show_that_a_rule_is_ignored(bakery):
    tell(bakery, edit="said", line=line(6, "careful with trays"))
    os.utime(bakery.root / "CLAUDE.md", (1e9, 1e9))
    assert findings(bakery, "ignored") == []


def test_the_packet_names_usual_commands_and_folders_but_no_arguments(bakery):
    bakery.claude().user("go").edited("ovens/heat.py").ran("make bake RECIPE=grandmas && ls private").ran("git add .")
    bakery.run()
    assert "\nCommands: make bake\nEdited: ovens/*.py\n" in prepare(bakery).text


def test_a_rule_counts_as_said_again_only_after_it_was_written(bakery):
    tell(bakery, form="corrected", edit="said", line=line(6, "careful with trays"))
    os.utime(bakery.root / "CLAUDE.md", (clock.now().timestamp(),) * 2)
    assert findings(bakery, "ignored") == []
    os.utime(bakery.root / "CLAUDE.md", (1e9, 1e9))
    (finding,) = findings(bakery, "ignored")
    assert (finding.line, SAID in finding.evidence[0].quote) == (6, True)
    assert "+- IMPORTANT: Be careful" in bakery.plan(finding.fixes[0].id).diff()


def test_an_overruled_line_is_a_conflict_whose_settling_rewrites_it(bakery):
    new = "Stack trays by size. Wash them daily."
    tell(bakery, rule=new, form="repeated", edit="overrule", line=line(6, "careful with trays"))
    bakery.run(rebuild=True)
    (conflict,) = open_conflicts(bakery.state)
    assert [finding.related for finding in findings(bakery, "conflict")] == [(conflict.id,)]
    (proposal,) = resolve(bakery.base, conflict.id, "take-new").proposals
    bakery.apply(proposal)
    assert bakery.read("CLAUDE.md") == FILE.replace("Be careful with trays.", "Stack trays by size.")


def test_a_line_that_causes_friction_is_a_finding_until_the_lesson_is_rejected(bakery):
    tell(bakery, edit="friction", line=line(5, "Preheat"))
    assert [finding.line for finding in findings(bakery, "friction")] == [5]
    reject(bakery.base, [bakery.lesson(RULE).id])
    assert findings(bakery, "friction") == []


REPEAT = {"kind": "repeats", "line": line(11, "Ring the customer"), "other": line(10, "Confirm every order")}
CLASH = {"kind": "contradicts", "line": line(12, "without a call"), "other": line(10, "by phone"), "why": "Teacakes."}


def test_a_repeat_and_a_contradiction_come_with_diffs_that_an_audit_keeps_and_undo_takes_back(bakery):
    assert tell(bakery, REPEAT, CLASH).findings == 2
    made = [proposal.id for proposal in pending_proposals(bakery.state)]
    (repeat,), (clash,) = findings(bakery, "duplicate"), findings(bakery, "conflict")
    assert sorted(fix.id for fix in repeat.fixes + clash.fixes) == made
    assert "-- Ring the customer" in bakery.plan(repeat.fixes[0].id).diff()
    assert [fix.kind.line for fix in clash.fixes] == [12, 10]
    undo(bakery.base)
    assert pending_proposals(bakery.state) == findings(bakery, "conflict") == []


def test_a_finding_ends_when_either_line_changes(bakery):
    tell(bakery, REPEAT)
    bakery.write("CLAUDE.md", FILE.replace("by phone", "by post"))
    assert findings(bakery, "duplicate") == pending_proposals(bakery.state) == []


def test_forgetting_a_session_erases_the_models_reasons(bakery):
    tell(bakery, CLASH)
    forget(bakery.base, list(bakery.state.sessions))
    assert b"Teacakes" not in bakery.stored_bytes()


@pytest.mark.parametrize(
    ("remark", "cause"),
    [
        (REPEAT | {"other": line(10, "Never said")}, "does not say"),
        (REPEAT | {"other": REPEAT["line"]}, "one line twice"),
        (REPEAT | {"line": line(3, "NESTED", "till/CLAUDE.md")}, "does not say"),
        ({"kind": "remove", "line": line(5, "Preheat")}, "is no heading"),
        ({"kind": "move", "line": line(3, "Ovens"), "paths": ["mill/**"]}, "match no file"),
        ({"kind": "guard", "line": line(5, "Preheat"), "guard": "never: {command: frobnicate}"}, "frobnicate"),
        ({"kind": "guard", "line": line(5, "Preheat"), "guard": "never: ["}, "not valid YAML"),
        ("nonsense", "Expected `object`"),
    ],
)
def test_a_remark_that_the_files_do_not_bear_out_is_dropped(bakery, remark, cause):
    report = tell(bakery, remark)
    assert cause in report.problems[0]
    assert (report.findings, report.guards) == (0, 0)


def test_a_section_of_a_file_over_budget_moves_whole_to_a_scoped_rule(bakery):
    move = {"kind": "move", "line": line(8, "## Orders"), "paths": ["till/**"]}
    assert tell(bakery, move).findings == 0
    padding = "\n## Story\n\n" + "Once there was a loaf. " * 500 + "\n"
    bakery.write("CLAUDE.md", FILE + padding)
    (finding,) = findings(bakery, "over-budget")
    bakery.apply(finding.fixes[0].id)
    kept, moved = FILE.split("## Orders")
    assert bakery.read("CLAUDE.md") == kept + padding.lstrip()
    assert bakery.read(".claude/rules/orders.md") == f'---\npaths:\n  - "till/**"\n---\n\n## Orders{moved}'


def test_guards_are_kept_for_a_lesson_and_for_a_written_rule(bakery):
    remark = {"kind": "guard", "line": line(5, "Preheat"), "guard": 'never: {command: "bake --dry"}'}
    assert tell(bakery, remark, guard='never: {edit: "till/**"}').guards == 2
    assert {(guard.lessons, guard.rule) for guard in bakery.state.guards.values()} == {
        ((bakery.lesson(RULE).id,), ""),
        ((), "Preheat before a demo."),
    }


def test_a_guard_belongs_to_the_quoted_sentence_of_its_line(bakery):
    tell(bakery, {"kind": "guard", "line": line(6, "Wash them"), "guard": 'never: {command: "bake --dry"}'})
    assert [guard.rule for guard in guards_in_force(bakery.base)] == ["Wash them daily."]


def test_an_unsure_lesson_waits_in_the_second_tier(bakery):
    tell(bakery, strength="unsure")
    assert bakery.queue() == []
    assert [(lesson["rule"], lesson["tier"]) for lesson in bakery.json("queue", "--all") if lesson["tier"]] == [
        (RULE, 2)
    ]
    assert "1 less certain lesson" in bakery.cli("queue").stderr


def test_a_line_that_a_tool_writes_is_marked_and_never_reworded(bakery):
    bakery.write("CLAUDE.md", "# Bakery\n\n<!-- oven:start -->\n- Be careful with trays.\n<!-- oven:end -->\n")
    assert "a tool writes lines 3-5" in prepare(bakery).text
    assert "a tool writes CLAUDE.md:4" in tell(bakery, edit="sharpen", line=line(4, "careful with trays")).problems[0]
    accept_lesson(bakery.base, bakery.lesson(RULE).id)
    assert [proposal.action for proposal in pending_proposals(bakery.state)] == ["add"]
