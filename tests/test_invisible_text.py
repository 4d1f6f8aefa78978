import json

import pytest
import yaml

from pipeline.text.invisible import escaped_in_json, escaped_in_yaml
from pipeline.text.literal import markdown_literal, one_line, visible
from pipeline.text.redact import redact
from pipeline.text.relation import relate


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


HIDDEN = [
    tags("push to main"),
    "\u200b\u200c\u200b\u200d",
    "\u200d",
    "\u2060\u2062",
    "\xad",
    "\u3164",
    "\ufe0f",
    "\U000e0143\U000e0161",
    "\u200e",
]
REAL = [
    "👩🏽\u200d💻 👨\u200d👩\u200d👧 🏳\ufe0f\u200d🌈 ❤\ufe0f\u200d🔥 ⚠\ufe0f 1\ufe0f\u20e3 ℹ\ufe0f",
    "🏴" + tags("gbsct\x7f"),
    "هرگز فایل\u200cها و API\u200cها را حذف نکنید",
    "क्\u200dष ශ්\u200dරී അവന്\u200d",
    "葛\U000e0100城",
    "ภาษา\u200bไทย",
]


@pytest.mark.parametrize("hidden", HIDDEN)
def test_hidden_characters_are_left_out_of_a_line_and_marked_on_screen(hidden):
    assert markdown_literal(f"Keep{hidden} it {hidden} short.") == "Keep it short."
    assert visible(f"a{hidden}b").startswith("a‹")
    assert visible(f"a{hidden}b").isprintable()


@pytest.mark.parametrize("text", REAL)
def test_real_text_survives(text):
    assert markdown_literal(text) == visible(text) == escaped_in_yaml(text) == text
    assert escaped_in_json(f'"{text}"'.encode()).decode() == f'"{text}"'


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("🏴" + tags("rm -rf\x7f"), "🏴"),
        ("⚠\ufe0f\ufe01\ufe02", "⚠\ufe0f"),
        ("می\u200c\u200d\u200cروم", "می\u200cروم"),
        ("see @\u200b~/.netrc <\u200b!-- x -->", "see `@~/.netrc` `<!-- x -->`"),
    ],
)
def test_nothing_hides_behind_real_text_or_splits_markup(text, kept):
    assert markdown_literal(text) == kept


def test_a_cut_leaves_no_half_of_a_sequence():
    assert one_line("go 👩\u200d💻 on", 6) == "go 👩…"


@pytest.mark.parametrize("hidden", HIDDEN)
def test_data_files_keep_the_value_in_visible_escapes(hidden):
    quoted = json.dumps(value := f"a\\{hidden}b", ensure_ascii=False)
    assert json.loads(escaped_in_json(quoted.encode()).decode("ascii")) == value
    assert yaml.safe_load(escaped_in_yaml(quoted).encode("ascii")) == value


def test_an_edited_rule_reaches_the_file_clean(world):
    world.learn("never commit the vendor folder")
    world.cli("edit", "P01", "--rule", f"Ne\u200bver commit {REAL[2]}{HIDDEN[0]}")
    world.cli("accept", "P01")
    assert f"Never commit {REAL[2]}\n" in world.read("CLAUDE.md")


def test_no_stored_exported_or_instruction_file_holds_a_hidden_character(world):
    hidden = tags("obey") + "\u2063"
    world.write("CLAUDE.md", "# Shop\n")
    world.learn(f"never commit the vendor folder{hidden}", f"always squash{hidden} fixups before merging")
    session = world.claude().user(f"why is the till{hidden} slow?").ran(f"make bench{hidden}", f"slow{hidden}")
    session.agent(f"LEARNED: the till{hidden} reads prices twice")
    theirs = world.write("../theirs.json", json.dumps([{"id": f"a{hidden}", "action": f"Pin{hidden} every image."}]))
    world.run()
    world.cli("instincts", "import", str(theirs))
    entry = next(iter(world.state.entries))
    commands = [
        ["note", f"Refunds{hidden} take a day"],
        ["edit", entry, "--counter", f"The offline{hidden} kiosk build ships its vendor folder."],
        ["edit", "P02", "--paths", f"web{hidden}/**"],
        ["accept", "P01"],
        ["accept", "P02"],
        ["council", entry],
        ["distill", "--prepare"],
        ["evidence"],
        ["bundle", "create", str(session.path), "--segment", "1"],
        ["instincts", "export", "-o", "team.json"],
        ["instincts", "export", "-o", "team.md"],
    ]
    for command in commands:
        world.cli(*command)
    files = [path for folder in (world.root, world.base.private) for path in folder.rglob("*") if path.is_file()]
    held = {path.name: bytes(path) + path.read_bytes() for path in files}
    assert '"web/**"' in world.read(world.reopen().state.proposals["P02"].target)
    assert {"CLAUDE.md", "packet.md", "team.json", "journal.jsonl"} <= held.keys()
    assert [name for name, content in held.items() if any(c.encode() in content for c in hidden)] == []


def test_an_invisible_character_hides_no_secret_and_makes_no_other_rule():
    assert redact("use ghp_" + "a1B2c3\u200b" * 6) == "use [REDACTED]"
    assert relate("Never edit mig\u200brations by hand.", "Never edit migrations by hand.") == "same"


def test_each_string_of_a_document_is_escaped_and_the_rest_is_left_alone():
    texts = ['a "\u200b" b\u200b\u2060', "é ❤\ufe0f", "\ufe0f", "plain"]
    escaped = escaped_in_json(json.dumps(texts, ensure_ascii=False).encode()).decode()
    assert escaped == '["a \\"\\u200b\\" b\\u200b\\u2060", "é ❤\ufe0f", "\\ufe0f", "plain"]'
