"""Quotes, with the conversation around them and their spread over time."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from insight_forge_tui.drawing.lines import Line, dotted, spread, width_of, wrap
from insight_forge_tui.drawing.page import Page
from pipeline import clock
from pipeline.stages.review.lists import ReviewLists
from pipeline.store.events import COMMAND_LIMIT
from pipeline.store.records import Evidence
from pipeline.text.brief import brief_command, short_paths
from pipeline.text.literal import one_line

_ABRIDGED_TO = 4
_LONGEST_MOMENT = 1500
_LONGEST_COMMAND = 140
_STATUS = re.compile(r"^(?:failed|ok|unknown): ")
_BARS = "▁▂▃▄▅▆▇█"
_SPEAKERS = {"you": "you", "agent": "agent", "command": "ran", "action": "did"}
_SOURCES = {"user": "you", "user-revised": "you", "ai-executed": "ran", "ai-suggested": "agent"}


def sparkline(lists: ReviewLists, quotes: Sequence[Evidence], cells: int) -> Line:
    """Mentions over the project's whole history, so that lessons can be compared."""
    ages = [clock.days_since(cited.timestamp) for cited in quotes]
    youngest, oldest = min(*ages, *lists.ages), max(*ages, *lists.ages)
    counts = Counter(cells - 1 - round((age - youngest) / max(oldest - youngest, 1) * (cells - 1)) for age in ages)
    top = max([*counts.values(), 2])
    bars = [_BARS[max(1, 6 * counts[cell] // top) if counts[cell] else 0] for cell in range(cells)]
    return [("".join(run), "rule" if empty else "accent") for empty, run in groupby(bars, _BARS[0].__eq__)]


def draw_quotes(
    page: Page,
    lists: ReviewLists,
    quotes: Sequence[Evidence],
    *,
    in_context: bool = False,
    style: str = "accent",
    about: Sequence[str] = (),
    omit: str = "",
) -> None:
    """Newest first. With `in_context`, each stands in its conversation. For `about`, see `brief_command`.

    `omit` is a turn that the caller shows itself.
    """
    shown = quotes[::-1] if page.full else quotes[: -_ABRIDGED_TO - 1 : -1]
    for index, cited in enumerate(shown):
        if index:
            page.gap()
        session = lists.state.sessions.get(cited.session)
        facts = [cited.timestamp[:10], session.agent if session else "", "weak evidence" if cited.weak else ""]
        name = cited.file if page.full and page.width > 110 else _short_name(cited.file)
        place = [(f" {name}:{cited.line}", "faint")] if cited.file and page.width > 44 else []
        page.line(spread(dotted((part, "muted") for part in facts), place, page.width))
        if not (in_context and _draw_conversation(page, lists, cited, style, about, omit)):
            lead = [("┃ ", style), (_SOURCES[cited.source].ljust(6) if in_context else "", style)]
            abridged = cited.source == "ai-executed" and not page.full
            quote = _command(cited.quote, session.cwd if session else "", about) if abridged else one_line(cited.quote)
            page.text(quote, lead=lead, hang=[("┃ ".ljust(8 if in_context else 2), style)])
    if len(quotes) > len(shown):
        page.gap()
        page.line([(f"… and {len(quotes) - len(shown)} earlier", "muted")])


def _command(command: str, folder: str, about: Sequence[str]) -> str:
    cut = "…" if len(command) >= COMMAND_LIMIT else ""
    return one_line(brief_command(command + cut, folder, *about), _LONGEST_COMMAND)


def _short_name(file: str) -> str:
    stem = file.partition(".jsonl")[0]
    return file if len(file) <= 20 else f"…{stem[-8:]}"


def _draw_conversation(
    page: Page, lists: ReviewLists, cited: Evidence, style: str, about: Sequence[str], omit: str
) -> bool:
    """False if the ledger has nothing on the quote."""
    if lists.history is None:
        return False
    from pipeline.stages.review.context import conversation

    roomy = page.full or page.context_lines > 1
    before = 3 if roomy else 0 if page.compact else 2
    moments = conversation(lists.history, cited, before=before, after=2 if roomy else 1)
    session = lists.state.sessions.get(cited.session)
    folder = session.cwd if session else ""
    for moment in moments:
        if moment.speaker == "you" and moment.text == omit:
            continue
        bar = ("┃ ", style) if moment.cited else ("│ ", "rule")
        who = "" if moment.speaker == "action" and moment.text.startswith("you ") else _SPEAKERS[moment.speaker]
        lead = [bar, (who.ljust(6), style if moment.cited else "faint")]
        hang = [bar, (" " * 6, "")]
        said = one_line(moment.text[: 2 * _LONGEST_MOMENT], _LONGEST_MOMENT)
        abridged = moment.speaker == "command" and not page.full
        if moment.cited and abridged:
            page.text([(_command(cited.quote, folder, about), "strong")], lead=lead, hang=hang)
        elif moment.cited:
            page.text(_in_its_turn(said, one_line(cited.quote), page.full), lead=lead, hang=hang)
        elif page.full:
            page.text([(said, "muted")], lead=lead, hang=hang)
        else:
            around = [(brief_command(moment.text, folder) if abridged else said, "muted")]
            first, *others = wrap(around, page.width - width_of(lead), page.context_lines)
            page.lines += [lead + first, *(hang + line for line in others)]
        if moment.detail not in ("", "ok", "unknown"):
            failed = moment.speaker != "you"
            text = one_line(_STATUS.sub("", moment.detail[:600]))
            text = text if page.full else short_paths(text)
            detail = [(f"✗ {text}", "bad") if failed else (text, "faint")]
            lines = wrap(detail, page.width - 8) if page.full else [detail]
            for line in lines:
                page.line(hang + line)
    return bool(moments)


def _in_its_turn(said: str, quote: str, full: bool) -> Line:
    before, found, after = said.partition(quote) if quote else ("", "", "")
    if not found:
        return [(quote, "strong")]
    if not full:
        before = before if len(before) <= 60 else "…" + before[-60:]
        after = after if len(after) <= 60 else after[:60] + "…"
    return [(before, "muted"), (quote, "strong"), (after, "muted")]
