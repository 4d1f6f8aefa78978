"""A self-contained HTML page of the conversations behind lessons. It is built from the ledger, and has no script."""

from html import escape
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pipeline import clock
from pipeline.errors import ForgeError
from pipeline.extras.evidence_page.excerpts import Excerpt, Highlight, PageMessage, excerpts_for
from pipeline.stages.harvest.history import History
from pipeline.stages.review.lookup import find_entry, find_lesson
from pipeline.stages.review.queue import short_queue
from pipeline.stages.review.wording import how_often, kind_name, nothing_against
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import write_whole
from pipeline.store.records import NOT_EXPLORED, Entry, Observation
from pipeline.text.literal import plural, visible
from pipeline.text.redact import redact

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_NOTHING = "There is no rule or queued lesson to show yet. Run `insight-forge run` first."
_CONTEXT_LENGTH = 400
"""Characters kept at the start of a long message, and on each side of a quote."""
_SPEAKERS = {"you": "You", "agent": "Agent", "command": "Command", "action": ""}
_ROLES = {"evidence": "✓ evidence", "worked": "→ what worked", "against": "✗ against"}


class _Subject(NamedTuple):
    record: Entry | Observation
    lesson: Observation | None


def write_page(base: KnowledgeBase, typed_id: str | None = None) -> Path:
    """The page of one lesson or entry; without an id, of every entry and of the short queue."""
    if not base.state.seq:
        raise ForgeError(_NOTHING)
    with base.locked():  # so that `forget` cannot pass between reading and writing
        subjects = _everything(base) if typed_id is None else [_subject(base, typed_id)]
        name = "all" if typed_id is None else subjects[0].record.id
        title = base.project.main.name + ("" if typed_id is None else f" · {name}")
        page = _page(title, subjects, History(base.ledger.batches()))
        write_whole(path := base.path(f"evidence/pages/{name}.html"), page.encode())
    return path


def _subject(base: KnowledgeBase, typed_id: str) -> _Subject:
    if entry := find_entry(base.state, typed_id):
        return _Subject(entry, base.state.observations.get(entry.from_staging))
    lesson = find_lesson(base.state, typed_id)
    return _Subject(lesson, lesson)


def _everything(base: KnowledgeBase) -> list[_Subject]:
    state = base.state
    subjects = [_Subject(e, state.observations.get(e.from_staging)) for e in state.entries.values() if not e.hidden]
    subjects += [_Subject(lesson, lesson) for lesson in short_queue(state, base.author) if not lesson.promoted]
    if not subjects:
        raise ForgeError(_NOTHING)
    return subjects


def _text(text: str) -> str:
    return escape(visible(text))


def _rule(record: Entry | Observation) -> str:
    pieces = _text(redact(record.rule)).split("`")
    if len(pieces) % 2 == 0:
        return "`".join(pieces)
    return "".join(f"<code>{piece}</code>" if index % 2 else piece for index, piece in enumerate(pieces))


def _page(title: str, subjects: list[_Subject], history: History) -> str:
    links = "".join(
        f'<li><a href="#{_text(record.id)}"><b>{_text(record.id)}</b> <span>{_rule(record)}</span></a></li>'
        for record, _ in subjects
    )
    contents = f"<nav><ul>{links}</ul></nav>" if len(subjects) > 1 else ""
    articles = "\n".join(_article(subject, history) for subject in subjects)
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Evidence · {_text(title)}</title>
<style>
{Path(__file__).with_name("page.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<main>
<h1>Evidence · {_text(title)}</h1>
{contents}
{articles}
<footer>Made by Insight Forge on {clock.day()}. Times are UTC. Known kinds of secret are redacted, and the agent's
replies are cut short. Read it before you share it.</footer>
</main>
</body>
</html>
"""


def _article(subject: _Subject, history: History) -> str:
    record, lesson = subject
    facts = [record.id]
    if isinstance(record, Entry):
        facts += [kind_name(record.kind), record.status]
    else:
        facts.append("rejected" if record.verdict == "rejected" else "not confirmed yet")
    if lesson and lesson.evidence:
        dates = dict.fromkeys(cited.timestamp[:10] for cited in (lesson.evidence[0], lesson.evidence[-1]))
        facts += [how_often(lesson), " to ".join(dates)]
    chips = "".join(f"<li>{_text(fact)}</li>" for fact in facts)
    shown = "\n".join(map(_excerpt, excerpts_for(history, lesson) if lesson else []))
    return (
        f'<article id="{_text(record.id)}">\n<header><h2 dir="auto">{_rule(record)}</h2><ul class="facts">{chips}</ul>'
        f'<p class="counter">{_text(redact(_counter(subject)))}</p></header>\n'
        f"{shown or '<p class=gap>No conversation is recorded for it.</p>'}\n</article>"
    )


def _counter(subject: _Subject) -> str:
    record, lesson = subject
    if isinstance(record, Entry) and record.counter != NOT_EXPLORED:
        return f"Against it: {record.counter}"
    if lesson and lesson.all_against:
        return f"Against it: {plural(len(lesson.all_against), 'quote')}, marked below."
    return f"Against it: {nothing_against(lesson)}" if lesson else ""


def _excerpt(excerpt: Excerpt) -> str:
    heading = f"{_text(excerpt.messages[0].time[:10])} · {_text(excerpt.title)} <small>{_text(excerpt.file)}</small>"
    return "\n".join([f"<section><h3>{heading}</h3>", *map(_message, excerpt.messages), "</section>"])


def _message(message: PageMessage) -> str:
    said = message.moment
    gap = f'<p class="gap">{plural(message.skipped, "step")} not shown</p>' if message.skipped else ""
    if said.speaker == "action" and not message.highlights:
        return f'{gap}<p class="action">{_text(said.text)}{_text(f" ({said.detail})") if said.detail else ""}</p>'
    where = [_SPEAKERS[said.speaker], message.time[11:16], f"line {message.line}" if message.line else ""]
    if message.weak:
        where.append("scripted or taken back")
    roles = dict.fromkeys(highlight.role for highlight in message.highlights)
    badges = "".join(f' <b class="{role}">{_ROLES[role]}</b>' for role in roles)
    detail = f'<p class="detail">{_text(said.detail)}</p>' if said.detail else ""
    return (
        f'{gap}<div class="message {said.speaker}"><p class="who">{_text(" · ".join(filter(None, where)))}{badges}</p>'
        f'<div class="bubble"><p dir="auto">{_marked(said.text, message.highlights)}</p>{detail}</div></div>'
    )


def _marked(text: str, highlights: list[Highlight]) -> str:
    """The text with its quotes marked, and long stretches between them shortened."""
    roles = [""] * len(text)
    for quote, role in highlights:
        if (start := text.find(quote)) >= 0:
            roles[start : start + len(quote)] = [role] * len(quote)
    parts, start = [], 0
    for kind, run in groupby(roles):
        piece = text[start : (start := start + len(list(run)))]
        if kind:
            parts.append(f'<mark class="{kind}">{_text(piece)}</mark>')
        elif len(piece) > 3 * _CONTEXT_LENGTH:
            left_out = f'<span class="cut"> [{len(piece) - 2 * _CONTEXT_LENGTH:,} characters left out] </span>'
            parts.append(_text(piece[:_CONTEXT_LENGTH]) + left_out + _text(piece[-_CONTEXT_LENGTH:]))
        else:
            parts.append(_text(piece))
    return "".join(parts)
