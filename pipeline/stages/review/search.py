"""Finds words in what the person typed, and turns that are like a lesson."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

from pipeline.stages.harvest.history import History, Transcript
from pipeline.stages.mining.clauses import own_lines, split
from pipeline.stages.mining.likeness import likeness, topic_of
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import Turn
from pipeline.store.records import QUOTE_LIMIT, Evidence

_MOST_SIMILAR = 20
_LEAST_LIKENESS = 0.4
_LEAD_IN = 100


def folded(text: str) -> str:
    """Without what makes no difference to a search: case, the encoding of accents and the shape of an apostrophe."""
    return text.lower() if text.isascii() else normalize("NFKC", text).casefold().replace("’", "'")


@dataclass(frozen=True)
class Hit:
    transcript: Transcript
    turn: Turn
    line: str
    """The typed line or sentence that matched."""
    words: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return self.turn.id

    @cached_property
    def evidence(self) -> Evidence:
        """It quotes the sentence that has all the words, or else as much of the line as a quote holds."""
        quote = next((sentence for sentence in split(self.line) if _has_all(sentence, self.words)), self.line.strip())
        if len(quote) > QUOTE_LIMIT and self.words:
            first = max(0, min(folded(quote).find(word) for word in self.words) - _LEAD_IN)
            quote = quote[max(quote.rfind(" ", 0, first) + 1, first - _LEAD_IN) :]
        return self.transcript.cite(self.turn, quote, "user")


class TypedTurns:
    """The person's own turns, newest first. Pastes and the prompts of scripts are no part of them."""

    def __init__(self, history: History, rules: Rulebook) -> None:
        self._rules = rules
        turns = [(transcript, turn, folded(turn.text)) for transcript, turn in history.turns() if not turn.scripted]
        self._turns = sorted(turns, key=lambda own: (own[1].time, own[1].line), reverse=True)
        self._lines: dict[str, list[str]] = {}

    def search(self, text: str) -> list[Hit]:
        """One hit for each turn with a line that has every word of the text. Those that have the phrase come first."""
        words = tuple(folded(text).split())
        phrase, hits = " ".join(words), []
        for transcript, turn, whole in self._turns if words else ():
            if all(word in whole for word in words):
                lines = [line for line in self._typed(turn) if _has_all(line, words)]
                if exact := next((line for line in lines if phrase in folded(line)), ""):
                    hits.append((0, Hit(transcript, turn, exact, (phrase,))))
                elif lines:
                    hits.append((1, Hit(transcript, turn, lines[0], words)))
        return [hit for _, hit in sorted(hits, key=lambda ranked: ranked[0])]

    def similar(self, texts: list[str], besides: set[str]) -> list[Hit]:
        """The turns with a sentence that is like one of the texts, most alike first. `besides` holds ids of turns."""
        topics = [topic_of(text) for text in texts]
        best: dict[str, tuple[float, Hit]] = {}
        for transcript, turn, sentence in self._sentences():
            alike = max(likeness(topic, topic_of(sentence)) for topic in topics)
            if alike >= _LEAST_LIKENESS and turn.id not in besides and alike > best.get(turn.id, (0,))[0]:
                best[turn.id] = alike, Hit(transcript, turn, sentence)
        return [hit for _, hit in sorted(best.values(), key=lambda found: -found[0])[:_MOST_SIMILAR]]

    def _sentences(self) -> Iterator[tuple[Transcript, Turn, str]]:
        for transcript, turn, _ in self._turns:
            for line in self._typed(turn):
                yield from ((transcript, turn, sentence) for sentence in split(line))

    def _typed(self, turn: Turn) -> list[str]:
        if turn.id not in self._lines:
            # With a block cut out of its middle, a line is no longer a quote.
            self._lines[turn.id] = [line for line in own_lines(turn, self._rules) if line in turn.text]
        return self._lines[turn.id]


def _has_all(text: str, words: tuple[str, ...]) -> bool:
    return all(map(folded(text).__contains__, words))
