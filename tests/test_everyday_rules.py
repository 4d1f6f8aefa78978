"""A plain rule that is given in two sessions is ready and crystallizes. Talk about the feature in hand does not."""

import pytest

RULES = """
never use `any`
oh, please don't amend commits
don't use lodash
please don't reorder imports
use pnpm, not npm
always use single quotes
no default exports
don't add comments to obvious code
prefer composition over inheritance
never catch bare exceptions
use pathlib instead of os.path
stop adding emojis
don't touch the vendor directory
always run the tests before you push
please use British spelling
keep functions under 40 lines
don't mock the database in tests
never log passwords
always use UTC for timestamps
avoid nested ternaries
don't create new markdown files
use the logger instead of print
no, use ruff, not flake8
we use vitest, not jest
don't push without asking me
ask before adding a dependency
only commit when I ask
never edit package-lock.json by hand
write commit messages in the imperative
do not use inline styles
always return early instead of nesting
never return null from a service
use tabs for indentation
don't use var
put tests next to the source files
never hardcode URLs
don't leave console.log calls in the code
always add type hints
stop apologizing in your replies
use snake_case for column names
never use force unwraps
don't squash my commits
make sure to run gofmt before committing
use async/await rather than callbacks
no wildcard imports please
every new endpoint needs a test
do not modify the generated client
always validate input with zod
don't swallow errors
use Decimal for money, never float
hmm, don't rebase shared branches
you should never commit secrets
I prefer named exports
don't use classes for React components
run migrations with make migrate
never use `git add -A`
keep your answers short
wait, don't delete failing tests
all dates must be ISO 8601
don't disable eslint rules
use httpx for HTTP calls
don't write docstrings for private functions
don't use moment
never use `unsafe`
please stop using relative imports
use double quotes in YAML
no magic numbers
always sort imports
prefer small pull requests
don't commit the .env file
avoid global state
use f-strings, not format
don't reformat files you didn't change
name test files with a _test suffix
never call the production API from tests
keep commit subjects under 60 characters
don't introduce new dependencies
use Tailwind for styling
run the tests with make test
do not rename public functions
only use the standard library
actually, use yarn here, not npm
don't mention Claude in commit messages
never bump the version yourself
explain the plan before editing
don't skip flaky tests
use 2 spaces in JSON files
"""
FEATURE_TALK = """
always show the total in the footer
don't show the banner on mobile
never hide the save button
use a darker blue for the header
don't redirect after login
make the avatar round
the cart should never be empty after checkout
don't delete the folder
use the second option
don't commit yet
no, use a dropdown instead of radio buttons
don't send the email twice
avoid flicker when the list reloads
stop the server
don't worry about it
don't charge shipping for gift cards
use the new logo
don't change anything
keep going
don't merge the two rows
don't stop
use option B
no changes needed
don't round the prices
keep the sidebar open
use a spinner while it loads
don't add a close button
keep the old title
don't remove the discount
use red for errors
no, keep both
don't change the price
only admins can delete posts
avoid duplicate orders
use the same layout
don't call the webhook twice
every order needs an address
no results come back
keep the current behavior
don't create the account until they confirm
use the first approach
all tests pass
no errors now
don't touch that
prefer the shorter label
"""


@pytest.mark.parametrize("said", RULES.strip().splitlines())
def test_a_rule_given_twice_crystallizes(world, said):
    world.learn(said)
    assert [(lesson.needs_edit, lesson.promoted) for lesson in world.queue()] == [(False, True)]


@pytest.mark.parametrize("said", FEATURE_TALK.strip().splitlines())
def test_feature_talk_is_never_ready(world, said):
    world.learn(said)
    assert all(lesson.needs_edit for lesson in world.queue())


def test_rules_about_different_keywords_stay_apart(world):
    world.learn("never use `any`", "never use `let`")
    assert sorted(lesson.rule for lesson in world.queue()) == ["Never use `any`.", "Never use `let`."]


@pytest.mark.parametrize(
    ("whole", "half"),
    [
        ("Never force-push and never amend commits.", "never amend commits"),
        ("Never push to main, always open a pull request.", "always open a pull request"),
        ("Always run the linter and the type checker.", "always run the linter"),
        ("Use uv, not pip.", "don't use pip"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_restated_half_of_a_rule_does_not_crystallize_beside_it(world, whole, half, order):
    for said in [whole, half][::order]:
        world.learn(said)
    assert [lesson.rule for lesson in world.queue() if lesson.promoted] == [whole]
