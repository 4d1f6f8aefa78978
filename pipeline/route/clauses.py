"""Splits the person's turns into clauses, leaving out what was pasted."""

import re
from dataclasses import dataclass
from itertools import pairwise

from pipeline.harvest.history import History, Transcript
from pipeline.route.rulebook import Rulebook
from pipeline.store.events import PASTE, Break, Call, Turn
from pipeline.store.records import Evidence
from pipeline.text.words import terms

_FENCED = re.compile(r"```.*?(?:```|\Z)|<(\w[\w-]*)>.*?</\1>", re.DOTALL)
_BOUNDARY = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.)\s+|(?<=[。！？])")
_LEAD = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_LONGEST_TYPED = 1500
_LONGEST_CLAUSE = 300


@dataclass(frozen=True, slots=True)
class Clause:
    text: str
    terms: tuple[str, ...]
    turn: Turn
    transcript: Transcript
    corrects: bool
    """It answers something that the agent had just done."""

    @property
    def session(self) -> str:
        return self.transcript.source.session

    def cite(self) -> Evidence:
        return self.transcript.cite(self.turn, self.text, "user")


def own_lines(turn: Turn, rules: Rulebook) -> list[str]:
    """The lines that the person wrote. Around a long or machine-looking block, only the first and last can be."""
    if turn.kind == "shell" or turn.text in turn.options or turn.text.startswith('{"'):
        return []
    text = turn.text.partition(" ")[2] if turn.text.startswith("/") else turn.text
    lines = [line for line in _FENCED.sub("\n", text[:20_000]).split("\n") if line.strip() and line != PASTE]
    foreign = [rules.says("pasted", line[:80]) for line in lines[:40]]
    if len(text) <= _LONGEST_TYPED and not any(foreign):
        return lines
    ends = dict.fromkeys(lines[:1] + lines[-1:] if len(text) <= 20_000 else lines[:1])
    return [
        line
        for line in ends
        if len(line) <= _LONGEST_CLAUSE and not line[0].isspace() and not rules.says("pasted", line)
    ]


def split(line: str) -> list[str]:
    parts = (part.strip() for part in _BOUNDARY.split(_LEAD.sub("", line.strip(" \t\r\\"))))
    return [part for part in parts if 3 < len(part) <= _LONGEST_CLAUSE]


def clauses_of(history: History, rules: Rulebook) -> list[Clause]:
    clauses = []
    for transcript in history.transcripts:
        for before, turn in pairwise([None, *transcript.events]):
            if not isinstance(turn, Turn):
                continue
            stopped = isinstance(before, Break) or (isinstance(before, Call) and before.status == "declined")
            corrects = (
                stopped or turn.kind == "feedback" or (before is not None and rules.says("correction", turn.text[:40]))
            )
            for line in own_lines(turn, rules):
                clauses += [Clause(text, terms(text), turn, transcript, corrects) for text in split(line)]
    return clauses
