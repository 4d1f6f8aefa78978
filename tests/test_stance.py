import pytest

from pipeline.text.relation import relate
from pipeline.text.stance import StanceIndex

SAME = [
    ("Never push directly to main.", "Do not push to the main branch."),
    ("Never push without running the tests.", "Run the tests before pushing."),
    ("Never push before testing.", "Test before you push."),
    ("Force pushing is forbidden.", "Never force push."),
    ("Prefer pnpm over npm.", "Use pnpm, not npm."),
    ("Use `uv` instead of `pip`.", "Always use uv, never pip."),
    ("Always run `make fmt` before committing.", "Before committing, run make fmt."),
    ("Don't touch anything under `vendor/`.", "vendor/ is copied from upstream, never edit it by hand"),
    ("Never use `git add -A`, it picks up junk.", "Do not run `git add -A`."),
    ("Keep secrets out of the logs.", "Never put secrets in logs."),
    ("Indent with two spaces.", "Use 2 spaces for indentation."),
    ("Fixtures belong in tests/data/.", "Keep fixtures under `tests/data/`."),
    ("From now on, sign your commits.", "**IMPORTANT:** always sign commits"),
    ("以后都用中文回答", "以后都用中文回答。"),
]
COVERS = [
    ("Never use npm, yarn or bun.", "Never use yarn."),
    ("Use pnpm, never npm.", "Always use pnpm."),
    ("Never push to main; always open a pull request.", "Don't push to main."),
]
OPPOSED = [
    ("Use pnpm.", "Install dependencies with npm."),
    ("Use tabs for indentation.", "Indent with 4 spaces."),
    ("Never commit without asking.", "Commit without asking."),
    ("Always squash commits.", "Never squash commits."),
    ("Commit with --no-verify.", "Never commit with --no-verify."),
    ("Never run the linter before committing.", "Always run the linter before committing."),
    ("Never squash commits before merging.", "Before merging, squash commits."),
    ("Always use pnpm to install packages.", "Always use yarn to install packages."),
    ("Always use Python 3.11.", "From now on use Python 3.12."),
    ("Always use Python 3.1.", "Always use Python 3.10."),
    ("Wrap lines at 88 columns.", "Wrap lines at 100 columns."),
    ("Always branch from trunk.", "Always branch from release."),
    ("Always target the develop branch.", "Always target the main branch."),
    ("Always rebase on develop.", "Always rebase on main."),
    ("Always push to origin.", "Always push to the fork, not origin."),
    ("Put migrations in db/changes/.", "Put migrations in sql/."),
    ("Write commit messages in German.", "Write commit messages in English."),
    ("Name files in kebab-case.", "Name files in snake_case."),
    ("Always build before deploying.", "Always deploy before building."),
    ("Deploy to staging, not production.", "Deploy to production."),
    ("Always use black for formatting.", "Always use ruff for formatting."),
    ("Always use Postgres for the database.", "Always use SQLite for the database."),
    ("Always use python3.9.", "Always use python3.13."),
    ("Always add links in summaries.", "Never add links in summaries."),
    ("Always tag after building.", "Always build after tagging."),
    ("Always log in UTC.", "Never log in UTC."),
]
RELATED = [
    ("Never mock the database in unit tests.", "Mock the database in integration tests."),
    ("Run the linter before merging.", "Run the linter after merging."),
    ("Never force push unless I ask.", "Force push."),
    ("Never force push, unless I ask.", "Never force push."),
    ("Never log tokens.", "Never log tokens in production."),
    ("In scripts, use print for output.", "Use print for output."),
    ("Use print for output (scripts only).", "Use print for output."),
    ("Use httpx instead of urllib in async code.", "Use httpx instead of urllib."),
    ("Always run all tests.", "Always run only some tests."),
    ("Never use `git branch -d`.", "Never use `git branch -D`."),
    ("Always run `make test`.", "Always run `make tests`."),
    ("Never edit src/a/b.", "Never edit src/b/a."),
    ("Never edit README.md.", "Never edit README.rst."),
    ("Never push to main.", "Never push to release."),
    ("Never merge main into a feature.", "Never merge a feature into main."),
    ("Never copy from the share.", "Never copy to the share."),
    ("Always link with http.", "Always link with https."),
    ("Write helpers in C.", "Write helpers in C++."),
    ("Never write migrations.", "Never run migrations."),
    ("Always support Python 3.11.", "Always support Python 3.12."),
    ("Run the suite against Postgres.", "Run the suite against MySQL."),
    ("Never use node 16.", "Never use node 14."),
    ("Always lint, then test.", "Always test, then lint."),
    ("Never use `any` in handlers.", "Never use `each` in handlers."),
    ("Never use any in handlers.", "Never use handlers."),
    ("Always run `go test ./...`.", "Always run `go test .`."),
    ("Use pnpm. Never use npm in CI.", "Never use npm."),
    ("Never use do blocks.", "Never use blocks."),
    ("Never use sleep; it is fine in scripts.", "Never use sleep."),
    ("Step 1 must be done by hand.", "Step 2 must be done by hand."),
    ("Commit staged files.", "Commit staging files."),
    ("コミットは英語で書いて", "コミットは日本語で書いて"),
]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (*pair, relation)
        for relation, pairs in {"same": SAME, "opposes": OPPOSED, "related": RELATED}.items()
        for pair in pairs
    ],
)
def test_a_relation_holds_both_ways(first, second, expected):
    assert (relate(first, second), relate(second, first)) == (expected, expected)


@pytest.mark.parametrize(("fuller", "shorter"), COVERS)
def test_only_the_fuller_rule_covers(fuller, shorter):
    assert (relate(fuller, shorter), relate(shorter, fuller)) == ("covers", "related")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Use pnpm.", "Publish the library to the npm registry."),
        ("Use tabs in Go files.", "Use spaces in Python files."),
        ("Sign the tags.", "Keep invoices in cents."),
    ],
)
def test_rules_about_different_things(first, second):
    assert relate(first, second) in ("unrelated", "related")


def test_a_stored_judgement_outranks_the_words():
    terse, brief = "Be terse.", "Keep answers short."
    index = StanceIndex({(terse, brief): "covers"})
    index.add(terse, "known")
    assert (relate(terse, brief), index.covering(brief)) == ("unrelated", ["known"])
    assert relate(brief, terse, {(terse, brief): "covers"}) == "related"


def test_a_long_text_that_was_cut_off_is_only_the_same_as_itself():
    cut = "Never mock the database, because " + "the fake hides real faults and " * 8 + "…"
    assert relate(cut.removesuffix("…"), "Never mock the database.") == "same"
    assert relate(cut, "Never mock the database.") in ("related", "unrelated")
    assert relate("Never mock the database, because well…", "Never mock the database.") == "same"
