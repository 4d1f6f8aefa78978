from html.parser import HTMLParser
from pathlib import Path

import pytest

from pipeline.errors import ForgeError
from pipeline.extras.evidence_page.page import write_page
from pipeline.extras.forget.sessions import forget
from pipeline.stages.review.editing import edit

RULE = "Never push to the main branch."
HOSTILE = '</p><script>alert(1)</script><img src="x.png" onerror="alert(2)">'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs).get("class")))
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        if data.strip():
            self.texts.append((self.tags[-1], data))

    def marked(self, role):
        return [text for tag, text in self.texts if tag == ("mark", role)]

    @property
    def text(self):
        return "".join(text for _, text in self.texts)


def test_quotes_are_marked_in_their_conversation_after_the_transcripts_are_gone(world):
    sessions = [start().user("add a till").agent("Pushed it.").user(RULE) for start in (world.claude, world.codex)]
    sessions.append(world.claude().user("Push to the main branch, just this once."))
    world.run()
    for session in sessions:
        session.path.unlink()
    page = Page(world.cli("evidence", world.lesson("Never push").id).stdout.strip())
    assert page.marked("evidence") == [RULE, RULE]
    assert "Push to the main branch" in page.marked("against")[0]
    assert page.text.count("Pushed it.") == 2


def test_text_stays_text_and_nothing_can_be_requested(world):
    for _ in range(2):
        world.claude().user("add a till").ran(f"echo {HOSTILE}", f"error {HOSTILE}", 1).agent(HOSTILE).user(RULE)
    world.run()
    edit(world.base, world.lesson("main branch").id, rule=f"Avoid `{HOSTILE}` \u202e")
    page = Page(write_page(world.base))
    assert page.text.count(HOSTILE) >= 7
    assert "\u202e" not in page.text
    assert not {tag for tag, _ in page.tags} & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "onerror", "style"}


def test_without_an_id_it_holds_every_lesson_until_they_are_forgotten(world):
    world.learn(RULE, "Always run the linter before you commit.")
    assert [tag for tag, _ in Page(write_page(world.base)).tags].count("article") == 2
    forget(world.base, list(world.state.sessions))
    assert b"linter" not in world.stored_bytes()
    with pytest.raises(ForgeError, match="no rule or queued lesson"):
        write_page(world.base)


def test_before_any_run_it_creates_nothing(world):
    world.cli("evidence", code=1)
    assert not world.forge.exists()
