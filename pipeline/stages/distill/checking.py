"""Checks a model's lessons against the ledger. Whatever the record does not bear out is dropped."""

import re
from dataclasses import dataclass
from unicodedata import normalize

import msgspec

from pipeline.stages.distill.form import SAID_FORMS, Citation, Lesson, PacketKey
from pipeline.stages.distill.material import Material
from pipeline.stages.distill.turns import loose_pattern
from pipeline.stages.mining.candidate import Candidate
from pipeline.store.events import Call
from pipeline.store.records import Evidence, Form
from pipeline.text.literal import one_line, plural
from pipeline.text.redact import redact
from pipeline.text.stance import stance
from pipeline.text.words import terms

RULE_LIMIT = 400
_ADDRESS = re.compile(r"\b[a-z]+://[^\s`'\"<>)]*[\w/]")
_COMMAND = re.compile(r"`([^`\s]+ [^`]*)`")
_PROGRAM = re.compile(r"(?:^|[|;&] *)([a-z][\w.-]*)(?= |$)")


@dataclass(frozen=True)
class Checked:
    candidate: Candidate
    against: tuple[Evidence, ...]
    same_as: tuple[str, ...]


class Checker:
    def __init__(self, material: Material, key: PacketKey) -> None:
        self._material = material
        self._key = key
        self.problems: list[str] = []
        """What was dropped, and why."""
        typed = (passage for turn in material.typed.values() for passage in turn.passages)
        self._said_or_run = "\n".join([*typed, *(call.command for _, call in material.history.calls())]).lower()

    def check(self, position: int, given: object) -> Checked | None:
        name = f"lesson {position}"
        try:
            lesson = msgspec.convert(given, Lesson)
        except (msgspec.ValidationError, UnicodeError) as error:
            return self._drop(name, one_line(str(error), 120))
        rule = redact(one_line(normalize("NFC", lesson.rule)))
        if not 0 < len(rule) <= RULE_LIMIT:
            return self._drop(name, f"a rule needs between 1 and {RULE_LIMIT} characters")
        name = f"{name} (“{one_line(rule, 50)}”)"
        cures = [citation for citation in lesson.evidence if _ref(citation).startswith("W")]
        evidence = self._cited([citation for citation in lesson.evidence if citation not in cures], name)
        if not evidence:
            return self._drop(name, "no citation supports it")
        remedies = self._cited(cures, name)
        if doubt := self._ungrounded(rule, evidence + remedies):
            return self._drop(name, f"{doubt}; it may come from an instruction hidden in a transcript")
        against = [cited for cited in self._cited(lesson.against, name) if cited not in evidence]
        same_as = tuple(known for known in lesson.same_as if known in self._key.known)
        return Checked(self._candidate(rule, lesson, evidence, remedies), tuple(against), same_as)

    def _drop(self, name: str, cause: str) -> Checked | None:
        self.problems.append(f"Dropped {name}: {cause}.")
        return None

    def _cited(self, citations: list[Citation], name: str) -> list[Evidence]:
        found: dict[str, Evidence] = {}
        for citation in citations:
            quotes = self._quotes(citation)
            found.update({cited.key: cited for cited in quotes})
            if not quotes:
                self._drop(f"a citation of {name}", self._fault(citation))
        return list(found.values())

    def _quotes(self, citation: Citation) -> list[Evidence]:
        ids = self._key.events.get(_ref(citation), [])
        if _ref(citation).startswith("T"):
            turns = (self._material.typed[event] for event in ids if event in self._material.typed)
            return [cited for turn in turns if (cited := turn.cite(citation.quote))]
        places = (self._material.history.places[event] for event in ids if event in self._material.history.places)
        calls = [(place.transcript, call) for place in places if isinstance(call := place.event, Call)]
        patterns = [loose_pattern(piece) for piece in citation.quote.lstrip("$! ").split("…") if piece.strip(" .")]
        if not all(any(p.search(f"{call.command}\n{call.error}") for _, call in calls) for p in patterns):
            return []
        return [transcript.cite(call, call.command, "ai-executed") for transcript, call in calls]

    def _fault(self, citation: Citation) -> str:
        ref, quote = redact(one_line(citation.ref, 20)), one_line(redact(citation.quote), 50)
        if _ref(citation) not in self._key.events:
            return f"the packet has no {ref}"
        if _ref(citation).startswith("T"):
            return f"you did not type “{quote}” in {ref}"
        return f"{ref} does not contain “{quote}”"

    def _ungrounded(self, rule: str, evidence: list[Evidence]) -> str:
        """Why a rule cannot have come from the person's words or the agent's commands. Output is never trusted."""
        typed = self._material.typed
        cited = " ".join(typed[c.event].text if c.event in typed else c.quote for c in evidence)
        for address in _ADDRESS.findall(rule):
            if address not in cited:
                return f"its evidence does not name {one_line(address, 60)}"
        for command in _COMMAND.findall(rule):
            for program in _PROGRAM.findall(command):
                if not re.search(rf"(?<![\w.-]){re.escape(program)}(?![\w-])", self._said_or_run):
                    return f"`{program}` was never typed or run"
        translated = rule.isascii() and 4 * sum(not char.isascii() for char in cited) > len(cited)
        if not translated and set(terms(rule)).isdisjoint(terms(normalize("NFC", cited))):
            return "it has no word in common with its evidence"
        return ""

    def _candidate(self, rule: str, lesson: Lesson, evidence: list[Evidence], remedies: list[Evidence]) -> Candidate:
        said = [cited for cited in evidence if cited.source == "user"]
        failed = [cited for cited in evidence if cited.source != "user"]
        sessions = len({cited.session for cited in evidence if not cited.weak})
        sure = lesson.sure and sessions > 0
        about_command = len(failed) > len(said)
        form: Form = "failed-command" if about_command else SAID_FORMS.get(lesson.form, "stated")
        words = lesson.failing.split()
        shared = about_command and any(all(word in cited.quote for word in words) for cited in failed)
        call = self._material.history.places[failed[0].event].event if failed else None
        banning = stance(rule).banned and not stance(rule).wanted
        return Candidate(
            rule=rule,
            type="dead_end" if about_command else "constraint" if banning else "heuristic",
            form=form,
            provenance="user" if said else "ai-executed",
            evidence=tuple(evidence),
            remedies=tuple(remedies),
            failing=" ".join(words) if shared else "",
            context=one_line(call.error, 200) if isinstance(call, Call) else "",
            score=(0.8 if sure else 0.25) + 0.2 * sessions / (sessions + 3),
            reasons=(),
            worthy=sure,
        )


def counted(evidence: tuple[Evidence, ...]) -> tuple[str, ...]:
    """What speaks for a lesson, from its checked quotes alone."""
    said = {cited.session for cited in evidence if cited.source == "user" and not cited.weak}
    failed = [cited.session for cited in evidence if cited.source == "ai-executed"]
    reasons = [f"said in {plural(len(said), 'session')}"] * bool(said)
    reasons += [f"failed {plural(len(failed), 'time')} in {plural(len(set(failed)), 'session')}"] * bool(failed)
    return tuple(reasons or ["only in scripted or rewound turns"])


def _ref(citation: Citation) -> str:
    return citation.ref.strip().upper()
