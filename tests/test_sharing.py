"""Two people who commit `logic/`."""

import pytest

from pipeline.extras.forget.sessions import forget, matching_sessions
from pipeline.stages.propose.patches import publish
from pipeline.stages.review.apply import undo
from pipeline.stages.review.editing import edit
from pipeline.stages.review.verdicts import accept_lesson, reject
from tests.world import World

FILE = ".insight-forge/logic/heuristics.md"
PNPM, UV = "Always use pnpm, never npm.", "Always use uv, never pip."


class Person:
    def __init__(self, root, monkeypatch):
        self._root, self._monkeypatch = root, monkeypatch

    def __call__(self):
        """The project as a new process of this person's finds it."""
        self._monkeypatch.setenv("INSIGHT_FORGE_HOME", f"{self._root}-private")
        world = World(self._root)
        world.reopen()
        return world


def accept(world, words):
    accept_lesson(world.base, world.lesson(words).id)
    publish(world.base)


def commit(world):
    world.git("add", "-f", ".insight-forge/logic")
    world.git("commit", "-m", "Share")


def dirty(world):
    return world.git("status", "--porcelain").stdout.decode()


def look(person):
    world = person()
    world.run()
    publish(world.base)
    return world


def rules(world):
    return sorted(entry.rule for entry in world.state.entries.values() if not entry.hidden)


@pytest.fixture
def team(tmp_path, monkeypatch):
    """Each has accepted an H01 of their own, and Bo has just pulled Ana's."""
    ana, bo = Person(tmp_path / "ana", monkeypatch), Person(tmp_path / "bo", monkeypatch)
    hers = ana()
    hers.git("init", "-b", "main")
    hers.git("commit", "--allow-empty", "-m", "Start")
    hers.git("clone", ".", tmp_path / "bo")
    hers.learn("always use pnpm, never npm")
    accept(hers, "pnpm")
    commit(hers)
    his = bo()
    his.learn("always use uv, never pip")
    accept(his, "uv")
    his.write(FILE, his.read(FILE) + "\nPip broke the release twice.\n")
    assert list(bo().state.entries) == list(hers.state.entries) == ["H01"]
    his.git("pull")
    return ana, bo


def test_each_keeps_their_entry_and_their_quotes(team):
    his = look(team[1])
    assert rules(his) == [PNPM, UV] and his.state.entries["H01"].rule == UV
    assert (his.lesson("uv").verdict, len(his.lesson("uv").evidence)) == ("accepted", 2)
    assert (his.lesson("pnpm").verdict, his.lesson("pnpm").evidence) == ("pending", ())


def test_notes_that_a_pull_overwrote_are_kept(team):
    his = team[1]()
    (aside,) = his.base.private.glob("*.set-aside")
    assert "broke the release" in aside.read_text() and str(aside) in his.base.take_notices()[0]


def test_looking_and_learning_dirty_nothing(team):
    for person in team:
        world = look(person)
        world._sessions = 20
        world.learn("never push to main, always open a pull request")
        assert world.lesson("push").promoted and dirty(look(person)) == ""


def test_a_verdict_is_shared_and_comes_back_without_doubling(team):
    ana, bo = team
    accept(bo(), "pnpm")
    his = bo()
    assert his.read(FILE).count("## H0") == 2 and UV in his.read(FILE)
    commit(his)
    ana().git("pull", his.root, "main")
    for person in team:
        world = look(person)
        assert rules(world) == [PNPM, UV] and dirty(world) == ""
    assert ana().lesson("pnpm").verdict == "accepted"


def test_a_teammates_rewording_or_deletion_changes_nothing_of_mine(team):
    ana, bo = team
    his = bo()
    edit(his.base, his.lesson("pnpm").promoted_to, rule="Install with yarn.")
    publish(his.base)
    commit(his)
    ana().git("pull", his.root, "main")
    hers = look(ana)
    assert hers.lesson("pnpm").verdict == "accepted" and not hers.lesson("yarn").evidence
    his.write(FILE, "# Heuristics\n")
    commit(his)
    hers.git("pull", his.root, "main")
    assert look(ana).lesson("pnpm").verdict == "accepted" and dirty(hers) == ""


def test_an_unreviewed_entry_follows_its_author(team):
    ana, bo = team
    bo()
    hers = ana()
    hers.write(FILE, hers.read(FILE).replace(PNPM, "Install with pnpm 9."))
    assert (ana().lesson("pnpm 9").verdict, rules(ana())) == ("accepted", ["Install with pnpm 9."])
    commit(hers)
    bo().git("pull")
    assert rules(bo()) == [UV, "Install with pnpm 9."]


def test_an_older_branch_takes_back_no_edit(team):
    hers = team[0]()
    edit(hers.base, "H01", rule="Install with pnpm 9.")
    publish(hers.base)
    commit(hers)
    hers.git("checkout", "HEAD~")
    assert rules(look(team[0])) == ["Install with pnpm 9."] and dirty(hers) == ""


def test_rejecting_a_teammates_entry_leaves_it_to_them(team):
    his = team[1]()
    reject(his.base, [his.lesson("pnpm").id])
    publish(his.base)
    assert PNPM in his.read(FILE) and rules(look(team[1])) == [UV]


def test_rejecting_my_own_takes_it_out_until_undone(team):
    hers = team[0]()
    reject(hers.base, ["O01"])
    publish(hers.base)
    assert PNPM not in hers.read(FILE)
    hers = team[0]()
    undo(hers.base)
    publish(hers.base)
    assert hers.read(FILE).count(PNPM) >= 1 and rules(look(team[0])) == [PNPM]


def test_deleting_an_entry_by_hand_rejects_it(team):
    hers = team[0]()
    accept(team[1](), "pnpm")
    commit(his := team[1]())
    hers.git("pull", his.root, "main")
    hers = team[0]()
    hers.write(FILE, hers.read(FILE).partition("## H02")[0])
    assert team[0]().lesson("uv").verdict == "rejected"


def test_a_merge_that_keeps_both_h01_is_read(team):
    hers = team[0]()
    hers.write(FILE, hers.read(FILE) + "\n## H01: Dates\n- **Rule**: Store dates in UTC.\n")
    commit(hers)
    hers = look(team[0])
    assert rules(hers) == [PNPM, "Store dates in UTC."] and not hers.base.problems


def test_a_file_that_is_no_longer_tracked_becomes_mine(team):
    team[1]().git("rm", "-r", "--cached", ".insight-forge")
    his = look(team[1])
    assert rules(his) == [PNPM, UV] and his.lesson("uv").verdict == "accepted"
    assert UV in his.read(FILE) and PNPM in his.read(FILE) and rules(look(team[1])) == [PNPM, UV]


def test_forget_reaches_a_shared_file(team):
    hers = team[0]()
    hers.learn("never mail Ottoline, always ask first")
    sessions = matching_sessions(hers.base, None)
    forget(hers.base, sessions)
    assert not any(session in hers.read(FILE) for session in sessions)
