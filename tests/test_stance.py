import pytest

from pipeline.text.stance import stance


def relation(first, second):
    a, b = stance(first), stance(second)
    assert (a.opposes(b), a.repeats(b)) == (b.opposes(a), b.repeats(a))
    return "opposed" if a.opposes(b) else "same" if a.repeats(b) else "unrelated"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Never push directly to main.", "Do not push to the main branch.", "same"),
        ("Never push without running the tests.", "Run the tests before pushing.", "same"),
        ("Force pushing is forbidden.", "Never force push.", "same"),
        ("Prefer pnpm over npm.", "Use pnpm, not npm.", "same"),
        ("Use pnpm.", "Install dependencies with npm.", "opposed"),
        ("Use tabs for indentation.", "Indent with 4 spaces.", "opposed"),
        ("Never use npm, yarn or bun.", "Never use yarn.", "unrelated"),
        ("Never commit without asking.", "Commit without asking.", "opposed"),
        ("Always squash commits.", "Never squash commits.", "opposed"),
        ("Commit with --no-verify.", "Never commit with --no-verify.", "opposed"),
        ("Use pnpm.", "Publish the library to the npm registry.", "unrelated"),
        ("Never mock the database in unit tests.", "Mock the database in integration tests.", "unrelated"),
        ("Never run the linter before committing.", "Always run the linter before committing.", "opposed"),
        ("Never squash commits before merging.", "Before merging, squash commits.", "opposed"),
        ("Never push before testing.", "Test before you push.", "same"),
        ("Use tabs in Go files.", "Use spaces in Python files.", "unrelated"),
        ("Always use pnpm to install packages.", "Always use yarn to install packages.", "opposed"),
        ("Run the linter before merging.", "Run the linter after merging.", "unrelated"),
        ("Never force push unless I ask.", "Force push.", "unrelated"),
    ],
)
def test_two_rules_agree_clash_or_neither(first, second, expected):
    assert relation(first, second) == expected
