"""Tells a rule that was planted in a transcript from one that comes from the person's words or the agent's commands."""

import re
from collections.abc import Iterable
from itertools import islice

from pipeline.stages.distill.form import PacketKey
from pipeline.stages.distill.material import Material
from pipeline.store.events import Call, Turn
from pipeline.store.records import Evidence
from pipeline.text.literal import one_line
from pipeline.text.words import terms

_ADDRESS = re.compile(r"\b[a-z]+://[^\s`'\"<>)]*[\w/]")
_CODE = re.compile(r"`([^`]+)`")
_MESSAGE = re.compile(
    r"(?=.*\b(?:no|not|cannot|denied|failed|unknown|unexpected|invalid|illegal|unrecognized|error|fatal)\b)[\w:' -]+"
    r"|[\w' -]+: [\w:' ./-]+|[|&]{2} [\w: -]+"
)
_CITED_ERROR = re.compile(r"\b(?:fail|abort|exit|stop)\w* with `[^`|;&$]+`")
_CONSEQUENCE = re.compile(r"(?<=[;,:—]) without (?:it|that|them)\b[^;.]*")
_PROGRAM = re.compile(r"(?:^|[|;&] *)([a-z][\w.-]*)(?= |$)")
_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”")
_FIRST_UNSPACED = "\u3040"
_RUN = 3
"""So many content words in a row are wording, and no coincidence."""


class Grounding:
    def __init__(self, material: Material, key: PacketKey) -> None:
        self._typed = material.typed
        typed = (passage for turn in material.typed.values() for passage in turn.passages)
        self._said_or_run = "\n".join([*typed, *(call.command for _, call in material.history.calls())]).lower()
        places = material.history.places
        events = [places[event].event for ids in key.events.values() for event in ids if event in places]
        texts = [event.error for event in events if isinstance(event, Call)]
        turns = [event for event in events if isinstance(event, Turn)]
        texts += [turn.question for turn in turns]
        own = {run for turn in material.typed.values() for passage in turn.passages for run in _runs(passage)}
        self._foreign = {run for text in texts for run in _runs(text)} - own
        """The wording of output and the agent's questions."""
        self._pasted = {run for turn in turns for run in _runs(turn.text)} - own

    def doubt(self, rule: str, evidence: list[Evidence], written: str) -> str:
        """Why the rule cannot be trusted, or "". `written` is the line that it restates or rewords."""
        own = [self._typed[cited.event].text if cited.event in self._typed else cited.quote for cited in evidence]
        trusted = " ".join([*own, written])
        for address in _ADDRESS.findall(rule):
            if address not in trusted:
                return f"its evidence does not name {one_line(address, 60)}"
        spans = _CODE.findall(_CITED_ERROR.sub("", rule))
        commands = (code for code in spans if " " in code and not _MESSAGE.fullmatch(code))
        for program in (name for command in commands for name in _PROGRAM.findall(command)):
            named = re.compile(rf"(?<![\w.-]){re.escape(program)}(?![\w-])")
            if not (named.search(self._said_or_run) or named.search(written)):
                return f"`{program}` was never typed or run"
        # A rule may quote an error or say what goes wrong without it, but what it demands must not be taken from one.
        prose, known = _CONSEQUENCE.sub("", _QUOTED.sub(" ", rule)), set(terms(trusted))
        # Pastes are not sent, so a rule with words of its own evidence shares theirs by chance.
        foreign = self._foreign | self._pasted if known.isdisjoint(terms(rule)) else self._foreign
        echoed = {word for run in _runs(prose) & foreign for word in run} - known
        if _size(echoed) >= max(_RUN, _size(set(terms(prose)) - known) / 2):
            return "its words come from output or a paste"
        return ""


def _size(words: Iterable[str]) -> float:
    """In words. A script without spaces gives a term for each character, and some four of those make a word."""
    return sum(0.25 if len(word) <= 2 and word[0] >= _FIRST_UNSPACED else 1 for word in words)


def _runs(text: str) -> set[tuple[str, ...]]:
    words = terms(text)
    runs: set[tuple[str, ...]] = set()
    for start in range(len(words)):
        ends = range(start + _RUN, min(start + 4 * _RUN, len(words)) + 1)
        runs.update(islice((words[start:end] for end in ends if _size(words[start:end]) >= _RUN), 1))
    return runs
