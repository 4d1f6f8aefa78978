from pipeline.stages.lessons.merge import stage, stage_added
from pipeline.stages.mining.candidate import Candidate
from pipeline.stages.review.verdicts import reject
from pipeline.store.records import Evidence

RULE = "Never push to the main branch."


def add(world, rule, source="user"):
    quote = Evidence(
        event=f"note:{rule}", session="", file="", line=0, quote=rule, source=source, timestamp="2027-03-01T10:00:00Z"
    )
    candidate = Candidate(
        rule=rule,
        type="constraint",
        form="noted",
        category="imperative",
        provenance=source,
        evidence=(quote,),
        score=0.6,
        reasons=("noted",),
        worthy=True,
    )
    with world.base.change("note") as change:
        (staged,) = stage_added(change, [candidate], "note")
    return staged


def test_an_addition_is_staged_whole_and_leaves_the_rest_alone(world):
    world.learn(RULE)
    added, new = add(world, "Keep invoices in cents.")
    assert new
    assert (added.origin, added.type, added.category, added.reasons) == ("note", "constraint", "imperative", ("noted",))
    assert {o.rule for o in world.queue()} == {RULE, "Keep invoices in cents."}
    world.run(rebuild=True)
    assert world.lesson("cents").evidence == added.evidence


def test_an_addition_joins_the_lesson_that_says_it_and_outlasts_a_rebuild(world):
    world.learn(RULE)
    joined, new = add(world, "never push to main branch")
    world.run(rebuild=True)
    assert not new
    assert world.lesson("main branch").id == joined.id
    assert len(world.lesson("main branch").evidence) == 3


def test_notes_that_differ_in_one_word_stay_apart(world):
    assert [add(world, f"The shop's test server listens on port {port}.").new for port in (3000, 4000)] == [True, True]


def test_an_agents_echo_of_a_rule_is_no_evidence_for_it(world):
    world.learn(RULE)
    before = world.lesson("main branch")
    assert add(world, RULE, "ai-suggested") == (before, False)


def test_an_addition_does_not_bring_a_rejected_lesson_back(world):
    world.learn(RULE)
    reject(world.base, [world.lesson("main branch").id])
    assert add(world, "Do not push to the main branch.").observation.verdict == "rejected"
    assert world.queue() == []


def test_deciding_a_lesson_does_not_draw_in_a_neighbour_that_shares_a_quote(world):
    def candidate(rule, *events):
        quotes = [Evidence(event=e, session="s", file="f", line=1, quote=e, source="user", timestamp=e) for e in events]
        described = {"type": "heuristic", "form": "stated", "provenance": "user", "score": 0.5, "worthy": True}
        return Candidate(key=rule, rule=rule, evidence=tuple(quotes), reasons=(), **described)

    def run(*more):
        with world.base.change("run") as change:
            stage(
                change, [candidate("Keep posts short.", "a", "b"), candidate("Replace the picture.", "b", "c", *more)]
            )

    run()
    reject(world.base, ["O01"])
    run("d")
    assert [[cited.event for cited in o.evidence] for o in world.state.observations.values()] == [
        list("ab"),
        list("bcd"),
    ]
