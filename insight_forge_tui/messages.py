"""The app's messages: what background threads report, and what panes and actions ask the screen to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textual.message import Message

from insight_forge_tui.drawing.lines import Line
from insight_forge_tui.drawing.page import Page
from pipeline.stages.review.verdicts import Outcome
from pipeline.store.base import KnowledgeBase

if TYPE_CHECKING:
    from pipeline.stages.review.search import Hit

Post = Callable[[Message], object]
Then = Callable[[Outcome], object]


@dataclass
class Changed(Message):
    """Something other than a keypress has changed what there is to show."""

    summary: str = ""


@dataclass
class Progressed(Message):
    job: str
    activity: str
    """Empty when the job has ended."""

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, Progressed) and message.job == self.job


@dataclass
class ProblemFound(Message):
    text: str
    failed: bool = False


@dataclass
class BannerChanged(Message):
    """What to show above the queue. Without text, nothing."""

    text: Line = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)
    """The bindings that it offers, each with its label."""
    problems: list[str] = field(default_factory=list)
    """What the checks found in an answer."""


class ScreenRequest(Message):
    """For the review screen. The app has each one handled, in order, before it reads the next key."""


class BarsRequested(ScreenRequest):
    """The pane's state has changed, so the tabs and the key bar need an update."""


class BackRequested(ScreenRequest):
    """Return to the pane that a link or a verdict led away from."""


class FilterRequested(ScreenRequest):
    """Open the filter input."""


@dataclass
class StatusRequested(ScreenRequest):
    warning: str
    replace: bool = True


@dataclass
class LinkRequested(ScreenRequest):
    ids: list[str]


@dataclass
class DiffsRequested(ScreenRequest):
    proposals: tuple[str, ...]


@dataclass
class SimilarRequested(ScreenRequest):
    lesson_id: str
    hits: "list[Hit]"


@dataclass
class VerdictRequested(ScreenRequest):
    verdict: Callable[[KnowledgeBase], Outcome]
    then: Then | None = None


@dataclass
class FormRequested(ScreenRequest):
    title: str
    fields: dict[str, str]
    save: Callable[..., Outcome]
    """Given the knowledge base and each field's text. If it raises, the form stays open."""
    then: Then | None = None
    multiline: bool = False


@dataclass
class ChoiceRequested(ScreenRequest):
    title: str
    choices: dict[str, str]
    then: Callable[[str], object]
    current: str = ""


@dataclass(frozen=True)
class Preview:
    """What a confirmation dialog shows, and what a yes does. Without an action, the dialog only informs."""

    write: Callable[[Page], None]
    verb: str = ""
    action: Callable[[], object] | None = None


@dataclass
class ConfirmationRequested(ScreenRequest):
    title: str
    prepare: Callable[[str], Preview]
    """Runs in a thread, and is given the chosen option."""
    options: Sequence[str] = ()


@dataclass
class JobRequested(ScreenRequest):
    activity: str
    work: Callable[[KnowledgeBase], str]
    """Runs in a thread while the review goes on. What it returns goes to the status line."""
    job: str = "action"
