"""Text that is shortened or wrapped for the screen keeps what a reader needs."""

import pytest

from insight_forge_tui.drawing.lines import rule_title, wrap
from pipeline.text.brief import brief_command, brief_error


def plain(line):
    return "".join(text for text, _ in line).rstrip()


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("cd /srv/shop && cat /srv/shop/menu.py", "cat menu.py"),
        ("git add menu.py till.py oven.py && git commit -m x", "… git commit -m x"),
        ("git add . && git commit -m x", "git add . && git commit -m x"),
        ("# look first\ngit status\ngit diff", "git status ↵ git diff"),
        ("python /home/ann/tools/bake/run.py", "python …/bake/run.py"),
        ("curl https://example.com/a/b/c/d", "curl https://example.com/a/b/c/d"),
    ],
)
def test_a_command(command, shown):
    assert brief_command(command, "/srv/shop", "git commit") == shown


def test_an_error_loses_its_labels():
    assert brief_error("zsh:1: command not found: bake") == "command not found: bake"


def test_a_rule_in_a_list_loses_bold_and_link_marks_but_not_its_globs():
    title = rule_title("**Tests**: see [the guide](https://example.com) for `**/a/**` and src/**/b/**")
    assert plain(title) == "Tests: see the guide for `**/a/**` and src/**/b/**"


@pytest.mark.parametrize(
    ("text", "most", "lines"),
    [
        ("bake the bread daily", None, ["bake the", "bread", "daily"]),
        ("bake the bread daily", 2, ["bake the", "bread dai…"]),
        ("a sourdoughstarter", None, ["a", "sourdoughs", "tarter"]),
        ("rye 毎朝パンを焼く。", None, ["rye 毎朝パ", "ンを焼く。"]),
        ("毎朝焼こう。はい", None, ["毎朝焼こ", "う。はい"]),
    ],
)
def test_wrapping(text, most, lines):
    assert [plain(line) for line in wrap([(text, "")], 10, most)] == lines
