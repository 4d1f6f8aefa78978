import pytest

from pipeline.errors import ForgeError
from pipeline.extras.instincts.exchange import import_instincts
from pipeline.extras.instincts.library import Library
from pipeline.extras.instincts.parsing import MOST_INSTINCTS, SIZE_LIMIT, read_instincts
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.apply import undo
from pipeline.stages.review.verdicts import reject
from tests.world import World

SAMPLE = """\
---
id: small-migrations
trigger: "when changing the schema"
confidence: 0.9
domain: "Database"
scope: global
project_id: 012345678901
---

# Small migrations

## Action
Keep each migration
to one table.

## Evidence
- Said in a private chat
"""
ACTION = "Keep each migration to one table."


def bring(world, text, **options):
    return import_instincts(world.base, read_instincts(world.write("in.md", text)), **options)


def test_an_import_is_a_tentative_staged_suggestion_whatever_it_claims(world):
    bring(world, SAMPLE)
    world.learn()
    world.run(rebuild=True)
    (lesson,) = world.queue()
    found = Library(world.base).instinct(lesson)
    assert (found.rule, found.trigger, found.domain) == (ACTION, "when changing the schema", "database")
    assert (found.confidence.value, found.scope, lesson.provenance) == (0.3, "project", "ai-suggested")
    assert (lesson.promoted, pending_proposals(world.state)) == (False, [])
    assert b"private chat" not in world.stored_bytes()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SAMPLE.replace("\n", "\r\n"),
        SAMPLE.partition("\n\n## Evidence")[0],
        "# Exported today\n\n" + SAMPLE.replace("---\n", "---  \n") + "\n---\n",
        SAMPLE.replace("## Action\n", ""),
        SAMPLE.replace("Keep each", "- Keep each"),
        '[{"id": "x", "action": "Keep each migration to one table.", "confidence": 0.9}]',
    ],
)
def test_files_as_people_save_them(world, text):
    assert [(item.action, item.confidence) for item in read_instincts(world.write("in.md", text))] == [(ACTION, 0.9)]


def test_a_folder_and_several_instincts_in_a_file(world):
    world.write("shared/a.yaml", SAMPLE + "\n---\n\n" + SAMPLE.replace("one table", "a single purpose"))
    world.write("shared/more/b.md", SAMPLE)
    assert len(read_instincts(world.root / "shared")) == 3


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (SAMPLE.replace("0.9", "high"), ":18: the confidence"),
        (SAMPLE.replace("0.9", "1.5"), ":18: the confidence"),
        (SAMPLE.replace("id: small-migrations\n", ""), ":18: an instinct needs an `id`"),
        (SAMPLE.replace('"Database"', "[a, b]"), ":22: `domain`"),
        (SAMPLE.replace('schema"', "schema"), "not valid YAML"),
        (SAMPLE.replace("---\n\n#", "\n#"), ":18: this front matter is not closed"),
        (SAMPLE.replace("Keep each migration\nto one table.", ""), "has no text"),
        (SAMPLE.replace("Keep", "Keep " * 300), "longer than"),
        ("## Action\nSomething else.\n", "a second action"),
    ],
)
def test_one_malformed_instinct_refuses_the_file(world, bad, cause):
    with pytest.raises(ForgeError, match=r"in\.md") as refusal:
        bring(world, SAMPLE + bad)
    assert cause in str(refusal.value)
    assert not world.forge.exists()


@pytest.mark.parametrize("content", [b"", b"Just prose.", b"\xff\xfe-\0", b"[1]", b"{", b"[" * 5000], ids=len)
def test_other_files_are_refused_by_name(world, content):
    with pytest.raises(ForgeError, match=r"in\.md:1"):
        bring(world, content)


@pytest.mark.parametrize("text", [SAMPLE + " " * SIZE_LIMIT, SAMPLE * (MOST_INSTINCTS + 1)], ids=["size", "count"])
def test_the_limits(world, text):
    with pytest.raises(ForgeError, match="the limit for an import"):
        bring(world, text)


def test_known_and_rejected_lessons_are_left_as_they_are(world):
    world.learn("Always keep each migration to one table")
    before = dict(world.state.observations)
    assert (len(bring(world, SAMPLE).known), world.state.observations) == (1, before)
    reject(world.base, [world.lesson("migration").id])
    assert (len(bring(world, SAMPLE).rejected), world.queue()) == (1, [])


def test_dry_run_and_undo(world):
    assert len(bring(world, SAMPLE, dry_run=True).staged) == 1
    assert not world.forge.exists()
    bring(world, SAMPLE)
    undo(world.base)
    assert world.queue() == []


def test_an_imported_secret_is_not_stored(world):
    token = "ghp_" + "a1b2c3d4" * 5
    bring(world, SAMPLE.replace("table", token).replace("schema", token).replace("Database", token))
    assert b"a1b2c3d4" not in world.stored_bytes()


@pytest.mark.parametrize("name", ["out.md", "out.json"])
def test_an_export_holds_rules_only_and_can_be_imported(world, tmp_path, name):
    world.learn("That broke Ada's demo. Always run the tests before committing", "Always lint with ~/bin/lint")
    assert "Left out 1 rule" in world.cli("instincts", "export", "-o", name).stderr
    text = world.read(name)
    assert not [
        word for word in ("Ada", "basket", "jsonl", "~/bin", str(tmp_path), *world.state.sessions) if word in text
    ]
    (staged,) = World(tmp_path / "blog").json("instincts", "import", world.root / name)["staged"]
    assert (staged["rule"], staged["trigger"]) == ("Always run the tests before committing.", "before committing")
    assert world.json("instincts", "import", name)["staged"] == []
    world.cli("instincts", "export", "-o", name)


def test_an_export_overwrites_no_other_file(world):
    world.learn("Always run the tests before committing")
    world.write("mine.md", SAMPLE)
    assert "Choose another name" in world.cli("instincts", "export", "-o", "mine.md", code=1).stderr
    assert world.read("mine.md") == SAMPLE
