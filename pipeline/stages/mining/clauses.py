"""Splits the person's turns into clauses, leaving out what was pasted."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from pipeline.stages.harvest.history import History, Transcript
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import PASTE, Break, Call, Turn
from pipeline.store.records import Evidence
from pipeline.text.claims import NEGATION
from pipeline.text.lazy import regex
from pipeline.text.words import terms

_BLOCK = regex(r"```.*?(?:```|\Z)|<(\w[\w-]*)(?: [^<>\n]*)?>.*?</\1>", re.DOTALL)
_SENTENCE_END = regex(
    r"[.!?。！？](?:(?<=[。！？])|(?<![eE]\.g\.)(?<![iI]\.e\.)(?<! vs\.)(?<!\bcf\.)(?<! \.\.\.)"
    r"(?!(?:(?<=\b(?:etc|esp|usw|bzw)\.)|(?<=\b(?:incl|excl|resp)\.)|(?<=\bapprox\.)) +[^A-Z])"
    r"\s(?![Ee]xcept |[Uu]nless ))"
)
_LEAD = regex(r"\A(?:[-*•]|\d+[.)])\s+")
_JOINT = regex(
    r"[,;:，；、 ](?:(?:(?<=[,;:]) +|(?<=[，；、])|(?<= )[-–—]+ +)(?![^(]*\))"
    r"|(?<= )(?=(?:and|then|but|so|since|because|et|puis|mais|und|y) ))"
)
_LONGEST_READ = 20_000
_LONGEST_INLINE = 80
_LONGEST_TYPED = 1500
_LONGEST_CLAUSE = 300


class Clause(Struct, frozen=True, gc=False):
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
    text = (turn.text.partition(" ")[2] if turn.text.startswith("/") else turn.text)[:_LONGEST_READ]
    if "```" in text or "</" in text:
        text = _BLOCK.sub(_without_block, text)
    lines = [line for line in text.split("\n") if line and not line.isspace() and line != PASTE]
    if len(text) <= _LONGEST_TYPED and not any(rules.says("pasted", line[:80]) for line in lines):
        return lines
    ends = dict.fromkeys(lines[:1] + lines[-1:] if len(turn.text) <= _LONGEST_READ else lines[:1])
    return [
        line
        for line in ends
        if len(line) <= _LONGEST_CLAUSE and not line[0].isspace() and not rules.says("pasted", line)
    ]


def _without_block(block: re.Match[str]) -> str:
    """A snippet of a few words within a line is part of the person's sentence."""
    inline = block.string[block.start() - 1 : block.start()] == " " and "\n" not in block[0]
    return block[0] if inline and len(block[0]) <= _LONGEST_INLINE and block[0].count(" ") < 3 else "\n"


def split(line: str) -> list[str]:
    sentences = _SENTENCE_END.sub(_line_break, _LEAD.sub("", line.strip(" \t\r\\"))).split("\n")
    return [sentence for sentence in map(str.strip, sentences) if 3 < len(sentence) <= _LONGEST_CLAUSE]


def _line_break(end: re.Match[str]) -> str:
    return end[0] + "\n"


@lru_cache(maxsize=16384)
def parts(sentence: str) -> tuple[str, ...]:
    """A sentence cut at its commas and conjunctions, so that the "how" on a go-ahead stands alone."""
    return tuple(filter(None, _JOINT.split(sentence)))


def clauses_of(history: History, rules: Rulebook) -> list[Clause]:
    return [clause for transcript in history.transcripts for clause in clauses_in(transcript, rules)]


def declines(text: str, rules: Rulebook) -> bool:
    """Whether any of its words may turn a request round."""
    return bool(NEGATION.search(text)) or rules.says("decline", text)


def _standing_lines(lines: list[str], rules: Rulebook) -> Iterator[str]:
    """Without the items under a heading such as "Do not:" or "For now:", which alone would say something else."""
    limited = False
    for line in lines:
        if not _LEAD.match(line.lstrip()):
            limited = line.rstrip(" *\r").endswith(":") and (
                declines(line, rules) or any(cue.weight < 0 for cue in rules.fired("lesson", line))
            )
        elif limited:
            continue
        yield line


def clauses_in(transcript: Transcript, rules: Rulebook) -> list[Clause]:
    clauses = []
    for before, turn in pairwise([None, *transcript.events]):
        if type(turn) is not Turn:
            continue
        stopped = isinstance(before, Break) or (isinstance(before, Call) and before.status == "declined")
        corrects = stopped or turn.kind == "feedback" or (bool(before) and rules.says("correction", turn.text[:40]))
        for line in _standing_lines(own_lines(turn, rules), rules):
            clauses += [Clause(text, terms(text), turn, transcript, corrects) for text in split(line)]
    return clauses
