import shutil
from datetime import timedelta

import pytest
from msgspec.structs import replace

from pipeline import clock
from pipeline.agents.claude import CLAUDE
from pipeline.agents.codex import CODEX
from pipeline.errors import ForgeError
from pipeline.extras.forget.sessions import forget, matching_sessions
from pipeline.extras.instincts.confidence import confidence_of
from pipeline.extras.instincts.library import Library
from pipeline.extras.instincts.promotion import find_promotions, named_promotion, propose_promotions
from pipeline.extras.instincts.registry import identify
from pipeline.extras.instincts.traits import domain_of, trigger_of
from pipeline.places import data_home
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.apply import undo
from pipeline.stages.review.verdicts import accept_lesson, reject
from pipeline.store.records import Observation
from tests.world import World

RULE = "Always run the linter before committing"


@pytest.fixture
def project(tmp_path):
    def make(name, *rules, remote=None):
        world = World(tmp_path / name)
        if remote:
            world.write(".git/config", f'[remote "origin"]\n\turl = {remote}\n')
        world.learn(*rules)
        return world

    return make


def instinct(world, words="linter"):
    return Library(world.base).instinct(world.lesson(words))


def promotions(world):
    return find_promotions(world.base, Library(world.base))


def listed(world):
    return [(found.rule, found.scope) for found in Library(world.base).instincts()]


@pytest.mark.parametrize(
    ("rule", "trigger", "domain"),
    [
        ("Run the tests before committing.", "before committing", "testing"),
        ("When you edit app.py, update the changelog.", "when you edit app.py", "documentation"),
        ("Never push to main.", "when committing, branching or opening a pull request", "git"),
        ("Answer in French.", "in any task", "general"),
    ],
)
def test_trigger_and_domain_follow_from_the_rule(rule, trigger, domain):
    lesson = Observation(id="O01", rule=rule)
    assert (trigger_of(lesson), domain_of(lesson)) == (trigger, domain)


def test_confidence_rises_with_evidence_and_decays_with_time(world, monkeypatch):
    world.claude().user("add a page").agent("Done.").user(RULE).agent("Understood.")
    world.run()
    once = instinct(world).confidence
    assert (once.value, [str(reason) for reason in once.reasons]) == (0.5, ["+0.20 you said it"])
    world.learn(RULE)
    assert instinct(world).confidence.value == 0.8
    assert world.lesson("linter").verdict == "pending"
    accept_lesson(world.base, world.lesson("linter").id)
    assert instinct(world).confidence.value == 0.9
    later = clock.now() + timedelta(days=65)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert instinct(world).confidence.value == 0.85
    world.learn()
    assert instinct(world).confidence.value == 0.8
    world.adopt("linter")
    world.run()
    assert instinct(world).confidence.value == 0.9


def test_what_speaks_against_a_lesson_lowers_confidence(world):
    world.learn(RULE)
    lesson = world.lesson("linter")

    def sure(*, said_on="", contested=False):
        against = (replace(lesson.evidence[0], event="other", timestamp=said_on),) if said_on else ()
        return confidence_of(replace(lesson, against=against), "", contested=contested, last_session="").value

    assert [sure(), sure(said_on="2026"), sure(said_on="2028"), sure(contested=True)] == [0.7, 0.65, 0.6, 0.5]


def test_the_project_id_comes_from_the_remote_without_credentials(project):
    https = project("one", RULE, remote="https://ada:hunter2secret@Example.com/acme/shop.git")
    ssh = project("two", RULE, remote="git@example.com:acme/shop")
    assert identify(https.project).id == identify(ssh.project).id != identify(project("three").project).id
    assert len(identify(ssh.project).id) == 12
    assert b"hunter2" not in https.stored_bytes()
    assert "hunter2" not in https.cli("instincts", "projects").stdout


def test_two_clones_are_one_project(project):
    project("one", RULE, remote="git@example.com:acme/shop")
    assert promotions(project("two", RULE, remote="https://example.com/acme/shop")) == []


def test_a_lesson_of_two_projects_becomes_global_only_when_accepted(project):
    shop, _, third = project("shop", RULE), project("blog", RULE.lower(), "Never push to main"), project("third")
    shop.adopt("linter")
    (found,) = promotions(shop)
    assert (found.projects, found.targets) == (("shop", "blog"), ("~/.claude/CLAUDE.md",))
    (proposal,) = propose_promotions(shop.base, [found])
    shop.run()
    assert propose_promotions(shop.base, promotions(shop)) == pending_proposals(shop.state) == [proposal]
    assert (listed(third), (CLAUDE.home() / "CLAUDE.md").exists()) == ([], False)
    shop.apply(proposal.id)
    assert RULE in (CLAUDE.home() / "CLAUDE.md").read_text()
    assert listed(third) == listed(shop) == [(f"{RULE}.", "global")]
    assert promotions(shop) == []
    undo(shop.base)
    assert listed(third) == []


def test_a_promotion_goes_to_each_agent_that_those_projects_use(project):
    shop, blog = project("shop", RULE), project("blog", RULE)
    blog.codex().user("add a page").agent("Done.")
    blog.run()
    for proposal in propose_promotions(shop.base, promotions(shop)):
        shop.apply(proposal.id)
    assert RULE in (CODEX.home() / "AGENTS.md").read_text()


def test_weak_or_opposite_lessons_are_not_promoted(project, world):
    project("blog", "Never run the linter")
    shop = project("store", RULE)
    assert promotions(shop) == []
    world.claude().user("add a page").agent("Done.").user(RULE).agent("Understood.")
    world.run()
    assert len(Library(world.base).everywhere(world.lesson("linter"))) == 2
    assert promotions(world) == []
    with pytest.raises(ForgeError, match="not a rule yet"):
        named_promotion(world.base, Library(world.base), "always-run-the-linter-before-committing")


def test_rejections_count_in_every_project(project):
    shop, blog, third = project("shop", RULE), project("blog", RULE), project("third", RULE)
    reject(third.base, [third.lesson("linter").id])
    assert promotions(shop)[0].projects == ("shop", "blog")
    reject(shop.base, [proposal.id for proposal in propose_promotions(shop.base, promotions(shop))])
    assert promotions(shop) == promotions(blog) == []


def test_a_global_instinct_outlives_its_folder_but_not_forget(project):
    shop, blog = project("shop", RULE), project("blog")
    (proposal,) = propose_promotions(
        shop.base, [named_promotion(shop.base, Library(shop.base), shop.lesson("linter").id)]
    )
    shop.apply(proposal.id)
    shutil.rmtree(shop.forge)
    assert listed(blog) == [(f"{RULE}.", "global")]
    assert b"linter" not in blog.stored_bytes()
    forget(shop.reopen(), matching_sessions(shop.base, None))
    assert listed(blog) == []
    assert not [path for path in data_home().rglob("*") if path.is_file() and b"linter" in path.read_bytes()]


def test_somebody_elses_promotion_is_not_global_here(project):
    shop, blog = project("shop", RULE), project("blog", RULE)
    (proposal,) = propose_promotions(shop.base, promotions(shop))
    shop.base.author = "a colleague"
    shop.apply(proposal.id)
    assert listed(blog) == [(f"{RULE}.", "project")]


def test_a_damaged_project_is_left_out_and_named(project):
    shop, blog = project("shop", RULE), project("blog", RULE)
    blog.base.journal.backup.write_text("nonsense\n")
    assert "blog" in Library(shop.base).problems[0]


def test_the_commands(project):
    shop, blog = project("shop", RULE), project("blog", RULE)
    (shown,) = shop.json("instincts", "status")
    assert (shown["trigger"], shown["confidence"], shown["scope"]) == ("before committing", 0.85, "project")
    assert "also learned in blog" in shop.cli("instincts", "status").stdout
    assert shop.json("instincts", "status", "--domain", "testing") == []
    assert [(p["name"], p["instincts"]) for p in shop.json("instincts", "projects")] == [("shop", 1), ("blog", 1)]
    before = shop.json("proposals")
    assert shop.json("instincts", "promote", "--dry-run")[0]["proposals"] == []
    assert shop.json("proposals") == before
    assert "outside the project" in shop.cli("instincts", "promote").stdout
    shop.cli("instincts", "projects", "--remove", identify(blog.project).id)
    assert len(shop.json("instincts", "projects")) == 1
