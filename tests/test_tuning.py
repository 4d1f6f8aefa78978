import pytest
from msgspec.structs import replace

from pipeline.extras.tuning.edits import Edit
from pipeline.extras.tuning.proposal import propose_edit
from pipeline.extras.tuning.trials import Trial, try_edits
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.stages.review.verdicts import accept_lesson, reject

NOISE = ("Always commit the zebra fixtures first", "Never push zebra branches on a Friday")
WANTED = "Always run the linter before committing"
OWN = """\
# Ours
rules:
    - id: house-style  # agreed in May
      role: lesson
      pattern: house\\sstyle
      must_fire_on: [house style]
      must_not_fire_on: [a house]
"""


@pytest.fixture
def judged(world):
    world.learn(*NOISE, WANTED)
    reject(world.base, [world.lesson("fixtures").id, world.lesson("Friday").id])
    accept_lesson(world.base, world.lesson("linter").id)
    return world


def test_check_runs_the_built_in_and_the_projects_contracts(world):
    built_in = world.json("rules", "check")
    assert built_in["broken"] == [] and built_in["examples"] > built_in["rules"] > 0
    world.write(".insight-forge/rules.yaml", OWN)
    assert world.json("rules", "check")["rules"] == built_in["rules"] + 1
    world.write(".insight-forge/rules.yaml", OWN.replace("a house", "our house style"))
    assert "rules.yaml:3: house-style must not fire on" in world.cli("rules", "check", code=1).stderr


def test_the_best_edit_is_proposed_and_works_once_accepted(judged):
    made = judged.json("rules", "propose")
    assert (made["verdicts"], made["agreed"]) == (3, 1)
    assert not (judged.forge / "rules.yaml").exists()
    assert f"accept {made['proposal']}" in judged.cli("rules", "propose").stdout
    judged.cli("accept", made["proposal"])
    assert "fixtures" not in judged.read(".insight-forge/rules.yaml")
    after = try_edits(judged.reopen())
    assert (after.agreed, after.best) == (3, None)


def test_an_edit_that_hides_an_accepted_lesson_is_not_chosen(world):
    world.learn(*NOISE, "Always lint the zebra stripes before committing")
    reject(world.base, [world.lesson("fixtures").id, world.lesson("Friday").id])
    accept_lesson(world.base, (wanted := world.lesson("stripes").id))
    tuning = try_edits(world.base)
    assert any(wanted in trial.broken for trial in tuning.trials)
    assert tuning.best is None


def test_one_verdict_or_none_proposes_nothing(world):
    world.learn(*NOISE)
    assert "No verdicts" in world.cli("rules", "propose").stdout
    reject(world.base, [world.lesson("Friday").id])
    assert world.json("rules", "propose")["proposal"] is None


def test_a_rejected_edit_is_not_proposed_again(judged):
    first = try_edits(judged.base).best
    reject(judged.base, [propose_edit(judged.base, first).id])
    assert first.edit not in [trial.edit for trial in try_edits(judged.base).trials]


@pytest.mark.parametrize(
    "text", ["", "# Nothing yet\n", "rules: []\n", "rules:\n", OWN, "\ufeff" + OWN.replace("\n", "\r\n").rstrip()]
)
def test_the_edit_fits_the_file_as_it_is(judged, text):
    judged.write(".insight-forge/rules.yaml", text)
    before = Rulebook.load(judged.forge).rules
    best = try_edits(judged.base).best
    judged.apply(propose_edit(judged.base, best).id)
    assert [rule for rule in Rulebook.load(judged.forge).rules if rule not in before] == [best.edit.rule]
    assert judged.read(".insight-forge/rules.yaml").count("#") == text.count("#")


def test_reweighing_a_projects_rule_changes_only_its_weight(world):
    world.write(".insight-forge/rules.yaml", OWN)
    for weight in (2, 0.5):
        rule = replace(Rulebook.load(world.forge).rules[-1], weight=weight)
        world.apply(propose_edit(world.base, Trial(Edit(rule, "reweigh"), (), (), 0, 0)).id)
        assert world.read(".insight-forge/rules.yaml") == OWN.replace("May\n", f"May\n      weight: {weight}\n")
