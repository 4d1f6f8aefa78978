from graphlib import TopologicalSorter

from insight_forge_tui.demo.project import write_demo
from pipeline.hooks.briefing import brief


def story(world):
    world.run()
    return [(node.type, node.title) for node in world.state.nodes.values()]


def test_a_session_reads_as_a_story(world):
    session = world.claude().user("speed up the menu").asked("Cache where?", ["Redis", "Memory"], "Memory")
    session.ran("make test", "error: stale menu", 1).edited("menu.py").ran("make test").ran("ls").agent("Cached.")
    session.user("ok, continue").user("revert that please").declined("rm -rf data", "no, add an index")
    session.user("is the index used?")
    assert story(world) == [
        ("question", "speed up the menu"),
        ("decision", "Memory"),
        ("experiment", "make test"),
        ("dead_end", "revert that please"),
        ("dead_end", "Refused: rm -rf data"),
        ("pivot", "no, add an index"),
        ("question", "is the index used?"),
    ]
    request, decision, experiment, *_, pivot, unanswered = world.state.nodes.values()
    assert request.children == ("N02", "N03", "N04", "N05", "N06")
    assert (request.status, unanswered.status) == ("resolved", "open")
    assert (decision.alternatives, experiment.result) == (("Redis",), "passed (2 runs, 1 failed)")
    assert (pivot.from_, pivot.trigger) == ("rm -rf data", "refusal")


def test_nodes_keep_their_ids_as_a_session_grows(world):
    session = world.claude().user("why is the menu slow?")
    world.run()
    session.agent("It lacks an index.")
    assert len(story(world)) == 1 and world.state.nodes["N01"].status == "resolved"


def test_cross_edges_join_sessions_by_file_and_failure(world):
    for request in ("add a basket", "empty the basket"):
        world.claude().user(request).edited("basket.py").ran("make test", "error: port in use", 1)
    world.claude().user("write the footer").edited("footer.py")
    world.run()
    assert [node.also_depends_on for node in world.state.nodes.values()] == [(), (), ("N01",), ("N02",), ()]


def test_the_demo_has_every_kind_of_node_and_no_cycle(world):
    write_demo(world.root)
    assert {kind for kind, _ in story(world)} == {"question", "decision", "experiment", "dead_end", "pivot"}
    nodes = world.state.nodes
    assert set(TopologicalSorter({n.id: n.children + n.also_depends_on for n in nodes.values()}).static_order()) == set(
        nodes
    )
    assert all(set(o.bound_to) <= set(nodes) and o.bound_to for o in world.queue())


def test_the_briefing_lists_unanswered_questions_but_not_unanswered_requests(world):
    world.claude().user("add a footer").user("should gift cards expire?")
    world.run()
    assert [item.text for item in brief(world.base).open_questions] == ["should gift cards expire?"]
