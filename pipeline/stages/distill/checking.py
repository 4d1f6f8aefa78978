"""Checks a model's lessons against the ledger. Whatever the record does not bear out is dropped."""

import re
from dataclasses import dataclass, replace
from typing import TypeVar
from unicodedata import normalize

import msgspec
from msgspec import structs

from pipeline.errors import ForgeError
from pipeline.stages.distill.form import SAID_FORMS, Citation, GivenRemark, Lesson, PacketKey, Strength
from pipeline.stages.distill.grounding import Grounding
from pipeline.stages.distill.material import Material
from pipeline.stages.distill.placing import Placer
from pipeline.stages.distill.turns import loose_pattern
from pipeline.stages.distill.written import WrittenFiles
from pipeline.stages.guards.suggested import Grounds
from pipeline.stages.guards.syntax import fields_of, read_guard
from pipeline.stages.mining.candidate import Candidate
from pipeline.store.checks import Check
from pipeline.store.events import Call
from pipeline.store.judgements import Placement, Remark, WrittenLine
from pipeline.store.records import Evidence, Form
from pipeline.text.brief import brief_command
from pipeline.text.literal import code_span, one_line
from pipeline.text.redact import redact
from pipeline.text.stance import stance

RULE_LIMIT = 400
_BULLET = re.compile(r"^[-*+] ")
_REF = re.compile(r"\b[TF]\d+\b")
_CHOICES = ("form", "strength", "edit", "kind")
_SCORES: dict[Strength, float] = {"strong": 0.86, "fair": 0.7, "unsure": 0.25}
_Given = TypeVar("_Given")


class _Doubted(ForgeError):
    """Its message gives the whole wording, which is stored nowhere."""


@dataclass(frozen=True)
class Checked:
    candidate: Candidate
    against: tuple[Evidence, ...]
    same_as: tuple[str, ...]
    placement: Placement | None
    personal: bool
    guard: Check | None
    said_in: WrittenLine | None
    """The written sentence that says it already."""


class Checker:
    def __init__(self, material: Material, files: WrittenFiles, key: PacketKey, suspicious: list[str]) -> None:
        self._material, self._key, self._suspicious = material, key, set(suspicious)
        self._placer, self._grounding = Placer(files), Grounding(material, key)
        self._grounds = Grounds(files.project, material.history, "\n".join(own.file.text for own in files.loaded))
        self.problems: list[str] = []
        """What was dropped, and why."""
        self.unjudged: set[str] = set()
        """The events that dropped lessons cite. The model saw something in them, so no guess about them is refuted."""
        self.leads: list[Candidate] = []
        """The lessons whose evidence holds but whose wording may be planted, without that wording."""

    def lesson(self, position: int, given: object) -> Checked | None:
        name = f"lesson {position}"
        try:
            lesson = _converted(given, Lesson)
            rule = redact(one_line(normalize("NFC", lesson.rule)))
            name = f"{name} (“{one_line(rule, 50)}”)"
            return self._lesson(name, rule, lesson, position)
        except ForgeError as error:
            self._drop(f"the wording of lesson {position}" if isinstance(error, _Doubted) else name, str(error))
            self.unjudged.update(event for ref in _REF.findall(str(given)) for event in self._key.events.get(ref, ()))
            return None

    def written(self, listed: list[object]) -> tuple[list[Remark], list[tuple[WrittenLine, Check]]]:
        """What holds of the remarks on written rules, and the guards for such rules."""
        remarks, guards = [], []
        for position, item in enumerate(listed, 1):
            name = f"remark {position} on the written rules"
            try:
                if (given := _converted(item, GivenRemark)).kind != "guard":
                    remarks.append(self._placer.remark(given))
                elif guard := self._guard(given.guard, name):
                    guards.append((self._placer.sentence(given.line), guard))
            except ForgeError as error:
                self._drop(name, str(error))
        return remarks, guards

    def _lesson(self, name: str, rule: str, lesson: Lesson, position: int) -> Checked:
        if planted := self._suspicious.intersection(map(_ref, lesson.evidence)):
            raise ForgeError(f"it cites {min(planted)}, which holds a hidden instruction")
        cures = [citation for citation in lesson.evidence if _ref(citation).startswith("W")]
        evidence = self._cited([citation for citation in lesson.evidence if citation not in cures], name)
        if not evidence:
            raise ForgeError("no citation supports it")
        remedies = self._cited(cures, name)
        if lesson.edit == "overrule" and not any(cited.source == "user" for cited in evidence):
            lesson = structs.replace(lesson, edit="sharpen")  # only the person can overrule a line
        try:
            placement = self._placer.placement(lesson)
        except ForgeError as error:
            self._drop(f"the place of {name}", str(error))
            placement = None
        written = placement.line.text if placement and placement.line else ""
        if not 0 < len(rule) <= RULE_LIMIT + len(written):
            raise ForgeError(f"a rule needs between 1 and {RULE_LIMIT} characters")
        if doubt := self._grounding.doubt(rule, evidence + remedies, written):
            self.leads.append(_as_lead(self._candidate(rule, lesson, evidence, remedies, position)))
            raise _Doubted(f"“{rule}” may come from an instruction hidden in a transcript: {doubt}")
        return Checked(
            self._candidate(_BULLET.sub("", rule), lesson, evidence, remedies, position),
            tuple(cited for cited in self._cited(lesson.against, name) if cited not in evidence),
            tuple(known for known in lesson.same_as if known in self._key.known),
            placement,
            self._placer.is_personal(lesson),
            self._guard(lesson.guard, name),
            self._placer.sentence(lesson.line) if written and placement and placement.edit == "said" else None,
        )

    def _guard(self, text: str, name: str) -> Check | None:
        try:
            return self._grounds.checked(fields_of(read_guard(f"rule: given\n{text}")[1])) if text.strip() else None
        except ForgeError as error:
            self._drop(f"the guard of {name}", str(error))
            return None

    def _drop(self, name: str, cause: str) -> None:
        self.problems.append(f"Dropped {name}: {cause.rstrip('.')}.")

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

    def _candidate(
        self, rule: str, lesson: Lesson, evidence: list[Evidence], remedies: list[Evidence], position: int
    ) -> Candidate:
        said = [cited for cited in evidence if cited.source == "user"]
        failed = [cited for cited in evidence if cited.source != "user"]
        sessions = len({cited.session for cited in evidence if not cited.weak})
        strength: Strength = (lesson.strength or ("strong" if lesson.sure else "unsure")) if sessions else "unsure"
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
            score=_SCORES[strength] + 0.04 * sessions / (sessions + 3) + 0.1 * 10 / (position + 9),
            reasons=(),
            worthy=strength != "unsure",
        )


def _as_lead(candidate: Candidate) -> Candidate:
    """A good lesson may repeat an error's words too. The person can word it from what they typed or the agent ran."""
    said = [cited.quote for cited in candidate.evidence if cited.source == "user"]
    failing = code_span(brief_command(candidate.evidence[0].quote))
    return replace(candidate, rule=one_line(said[0], RULE_LIMIT) if said else f"{failing} fails.", needs_edit=True)


def _converted(given: object, kind: type[_Given]) -> _Given:
    """A model that is not held to the schema writes "Strong" for "strong", and null for a field that it leaves out."""
    if isinstance(given, dict):
        given = {
            name: value.strip(" .").lower() if name in _CHOICES and isinstance(value, str) else value
            for name, value in given.items()
            if value is not None
        }
    try:
        return msgspec.convert(given, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ForgeError(one_line(str(error), 120)) from None


def _ref(citation: Citation) -> str:
    return citation.ref.strip().upper()
