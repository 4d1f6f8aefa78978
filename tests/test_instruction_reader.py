import pytest

from pipeline.instructions.loading import instructions_in_force
from pipeline.instructions.markdown import imports_of, outline, possible_imports
from pipeline.stages.guards.library import guards_in_force


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("## Don't\n\n- Mock the clock.", "Do not mock the clock."),
        ("## 3. What NOT to do\n\n### Tests\n\n1. Mock the clock.", "Do not mock the clock."),
        ("**You must never:**\n* Vendor a library", "Do not vendor a library"),
        ("Never do the following without asking:\n\n- Drop a table.", "Do not drop a table without asking."),
        ("Do not commit:\n\n- Build output", "Do not commit build output"),
        ("## Forbidden commands\n\n- `make nuke`", "Avoid `make nuke`"),
        ("- Never:\n    - Edit the lock\n      file.", "Do not edit the lock file."),
        ("Avoid\r\n-----\r\n- Global state", "Avoid global state"),
        ("<rules>\nDon't:\n- Skip hooks.\n</rules>", "Do not skip hooks."),
        ("- ❌ Use floats for money.", "Do not use floats for money."),
        ("<forbidden_actions>\n- Skip hooks.\n</forbidden_actions>", "Do not skip hooks."),
        ("<do-not>\n\n- Skip hooks.\n\n</do-not>", "Do not skip hooks."),
        ("## À éviter\n\n- `make nuke`", "Avoid `make nuke`"),
        ("## Verboten\n\n- Skip hooks.", "Do not skip hooks."),
        ("Comandos prohibidos:\n\n- `make nuke`", "Avoid `make nuke`"),
    ],
)
def test_a_ban_above_is_part_of_the_rule(text, meaning):
    assert outline(text).statements[-1].meaning == meaning


@pytest.mark.parametrize(
    "text",
    [
        "## Do's and don'ts\n\n- Run the linter.",
        "Don't forget to:\n\n- Run the linter.",
        "Never skip these steps:\n\n- Run the linter.",
        "Never push red code. Instead:\n\n- Run the linter.",
        "## Don't\n\n- Never mock the clock.",
        "## Don't\n\n- Mock the clock.\n  - Use the fake one instead.",
        "Don't:\n\n- Mock the clock.\n\nDo:\n\n- Run the linter.",
        "## Avoid\n\n- Globals\n\n## Tests\n\n- Run the linter.",
        "<never>\n- Skip hooks.\n</never>\n\n- Run the linter.",
        "## Interdit\n\n- Ne jamais lancer `make nuke`.",
        "## 禁止事项\n\n- 不要提交密钥",
    ],
)
def test_other_rules_keep_their_sense(text):
    last = outline(text).statements[-1]
    assert last.meaning == last.text


def test_rules_in_force_are_found_by_their_meaning(world):
    world.write("CLAUDE.md", "Never:\n\n- Squash the release branch.\n")
    index = instructions_in_force(world.base.project, "claude")
    assert index.covering("Do not squash the release branch.")
    assert not index.covering("Squash the release branch.")


@pytest.mark.parametrize(
    ("text", "in_force"),
    [
        ("## Retired rules\n\n### Git\n\n- Never use `yarn`.\n", False),
        ("## Conventions that no longer apply\n\n- Never use `yarn`.\n", False),
        ("- ~~Never use `yarn`.~~ (lifted in May)\n", False),
        ("## Deprecated tools\n\n- Never use `yarn`.\n", True),
        ("## Retired rules\n\n- Sign tags.\n\n## Tools\n\n- Never use `yarn`.\n", True),
    ],
)
def test_a_rule_that_has_ended_covers_no_lesson_and_has_no_guard(world, text, in_force):
    world.write("CLAUDE.md", text)
    assert bool(instructions_in_force(world.base.project, "claude").covering("Never use `yarn`.")) == in_force
    assert bool(guards_in_force(world.base)) == in_force


def test_code_holds_no_rule_and_no_import():
    shape = outline(
        "# See @a.md\n\n- Run:\n  ```\n  # x\n  - @no.md\n  ```\n\nRead **@b.md**, @c.md#top, `@no.md`.\n\n    @no.md\n"
    )
    assert shape.imports == ["a.md", "b.md", "c.md"]
    assert [statement.start for statement in shape.statements] == [2, 8]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("\ufeff@AGENTS.md\r\n\r\n```\r\ncode\r\n```\r\n", ["AGENTS.md"]),
        ("# Rules\n\n- See **@docs/a.md**, or write to me@example.org.\n", ["docs/a.md"]),
        (">@quoted.md\n", ["quoted.md"]),
        ("```\n@fenced.md\n```\n@after.md\n", ["after.md"]),
        ("<!--\n@comment.md\n-->\n", []),
        ("---\nsee: @front.md\n---\n", []),
        ("Text.\n\n    @indented.md\n", []),
    ],
)
def test_imports_are_the_same_with_and_without_the_parser(text, names):
    assert imports_of(text) == outline(text).imports == names
    assert set(names) <= set(possible_imports(text))
