"""Distilling, step by step: see the size, then write a packet and take its answer, or let a client do both."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.clients.answers import parse_answer
from pipeline.clients.client import Client
from pipeline.errors import ForgeError
from pipeline.stages.audit.report import propose_judged_fixes
from pipeline.stages.distill.checking import Checker
from pipeline.stages.distill.form import SCHEMA, PacketKey
from pipeline.stages.distill.material import Material, mark_seen
from pipeline.stages.distill.merging import Merged, Merger
from pipeline.stages.distill.packet import Packet, build_packet, split_into_parts
from pipeline.stages.distill.written import WrittenFiles
from pipeline.stages.guards.suggested import keep_guard
from pipeline.stages.harvest.history import Place
from pipeline.stages.mature.advance import mature
from pipeline.stages.mature.counter import Counterevidence
from pipeline.stages.mature.signals import attended_sessions
from pipeline.stages.mining.miner import Miner
from pipeline.stages.propose.proposals import propose_all
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.files import write_whole
from pipeline.store.judgements import Remark
from pipeline.store.records import FileReview
from pipeline.text.invisible import without_invisible
from pipeline.text.literal import plural

_ANSWER_LIMIT = 2 << 20


@dataclass(frozen=True)
class DistillPlan:
    """What would be sent. Making one writes and sends nothing."""

    packets: list[Packet]
    """Latest sessions first; empty when nothing is new."""
    material: Material
    parts: list[list[Place]]

    @property
    def tokens(self) -> int:
        return sum(packet.tokens for packet in self.packets)

    def first_call(self) -> "DistillPlan":
        return DistillPlan(self.packets[:1], self.material, self.parts[:1])

    def summary(self) -> str:
        turns = plural(sum(packet.turns for packet in self.packets), "turn")
        failures = plural(sum(packet.failures for packet in self.packets), "failed command")
        return f"{turns} and {failures}, about {self.tokens:,} tokens in {plural(len(self.packets), 'call')}"


@dataclass
class Report:
    lessons: Merged
    problems: list[str] = field(default_factory=list)
    """The parts of the answer that were dropped, each with its cause."""
    unsure: list[str] = field(default_factory=list)
    already_said: list[str] = field(default_factory=list)
    """With `unsure`, those of the added and updated lessons that are not in the short queue."""
    conflicts: list[str] = field(default_factory=list)
    findings: int = 0
    """How many faults of the written rules the audit now has from a model."""
    guards: int = 0

    def summary(self) -> str:
        parts = [plural(len(self.lessons.added), "new lesson"), f"{len(self.lessons.updated)} updated"]
        if self.unsure:
            parts.append(f"{len(self.unsure)} less certain")
        if self.already_said:
            parts.append(f"{len(self.already_said)} already in your instructions")
        if self.conflicts:
            parts.append(plural(len(self.conflicts), "conflict"))
        if self.findings:
            parts.append(f"{plural(self.findings, 'finding')} about your written rules")
        if self.guards:
            parts.append(plural(self.guards, "guard"))
        if self.lessons.set_aside:
            parts.append(f"{len(self.lessons.set_aside)} moved out of the short queue")
        if self.lessons.rejected_before:
            parts.append(f"{len(self.lessons.rejected_before)} left out that you had rejected")
        return f"Distilled: {', '.join(parts)}."


def plan_distill(base: KnowledgeBase, *, afresh: bool = False) -> DistillPlan:
    """`afresh` includes what earlier answers have covered."""
    material = Material(base)
    if not material.history.transcripts:
        raise ForgeError("No session has been read yet. Run `insight-forge run` first.")
    parts = split_into_parts(material, material.unseen(base.state, afresh=afresh))
    packets = [build_packet(base, material, part, afresh=afresh and part is parts[0]) for part in parts]
    return DistillPlan(packets, material, parts)


def write_packet(base: KnowledgeBase, packet: Packet) -> Path:
    with base.locked():
        if len(base.state.forgotten) != packet.forgotten:
            raise ForgeError("A session was forgotten after this packet was made. Distill again.")
        packet.key.save(base)
        write_whole(path := base.path("distill/packet.md"), without_invisible(packet.text).encode())
    return path


def take_answer_file(base: KnowledgeBase, path: Path) -> Report:
    with path.open("rb") as file:
        content = file.read(_ANSWER_LIMIT + 1)
    if len(content) > _ANSWER_LIMIT:
        raise ForgeError(f"{path} is larger than {_ANSWER_LIMIT >> 20} MB. Check that it is the model's answer.")
    try:
        answer = parse_answer(content.decode("utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise ForgeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return _take(base, answer, PacketKey.load(base, answer.get("packet")))


def distill_with(
    base: KnowledgeBase, plan: DistillPlan, client: Client, on_part: Callable[[Report], None] = lambda report: None
) -> list[Report]:
    """Send a plan that the person has agreed to. Each part is staged as it returns, so a failure loses no other."""
    reports: list[Report] = []
    for part, planned in zip(plan.parts, plan.packets, strict=True):
        # Built again, so that it lists the lessons of the parts before it.
        packet = build_packet(base, plan.material, part, afresh=planned.key.afresh) if reports else planned
        write_packet(base, packet)
        reports.append(_take(base, client.ask(packet.text, SCHEMA), packet.key))
        on_part(reports[-1])
    return reports


def _take(base: KnowledgeBase, answer: dict[str, Any], key: PacketKey) -> Report:
    given = answer.get("lessons")
    if not isinstance(given, list):
        raise ForgeError("The answer has no list of `lessons`. The packet ends with the schema that it must follow.")
    suspicious = [ref for ref in _listed(answer, "suspicious") if isinstance(ref, str) and ref in key.events]
    while True:
        # As in a run, the slow part needs no lock, and starts over if the ledger changes meanwhile.
        end = base.ledger.end()
        material = Material(base)
        checker = Checker(material, WrittenFiles(base.project, base.state), key, suspicious)
        lessons = [lesson for position, item in enumerate(given, 1) if (lesson := checker.lesson(position, item))]
        remarks, guards = checker.written(_listed(answer, "written"))
        if given and not (lessons or remarks or guards):
            raise ForgeError(f"No lesson in the answer holds, so nothing changed. {' '.join(checker.problems[:3])}")
        miner = Miner(None, material.rules)
        miner.update(material.history)
        with base.change("distill", undoable=True) as change:
            if not base.ledger.log.holds(end) or base.ledger.end() != end:
                continue
            shown = {event for ids in key.events.values() for event in ids}
            merged = Merger(change).merge(lessons, shown, key.known, checker.unjudged)
            leads = [Merger(change, merged).keep_lead(lead) for lead in checker.leads]
            _keep_reviews(change, key, remarks)
            for line, check in guards:
                keep_guard(change, check, rule=line.meaning, file=line.file)
            mark_seen(change.state, key)
            matured = mature(change, attended_sessions(material.history), Counterevidence(miner), material.rules)
            propose_all(change)
            findings = propose_judged_fixes(change)
            change.label = f"Distilled {plural(len(lessons), 'lesson')}"
        break
    checker.problems += [
        f"{lead} has the evidence for a dropped wording. To word it yourself: insight-forge edit {lead}"
        for lead in dict.fromkeys(leads)
        if lead
    ]
    if suspicious:
        checker.problems.append(f"The model saw an instruction hidden in {', '.join(suspicious)} of the packet.")
    staged = [change.state.observations[lesson] for lesson in merged.added + merged.updated]
    return Report(
        merged,
        checker.problems,
        unsure=[lesson.id for lesson in staged if lesson.unsure and not lesson.covered_by],
        already_said=[lesson.id for lesson in staged if lesson.covered_by],
        conflicts=[conflict.id for conflict in matured.conflicts],
        findings=len(findings),
        guards=len(change.state.guards.keys() - change.base.guards.keys()),
    )


def _keep_reviews(change: Change, key: PacketKey, remarks: list[Remark]) -> None:
    """A file that was read anew gets new remarks in place of its old ones."""
    for name, version in key.files.items():
        before = change.state.file_reviews.get(name)
        kept = before.remarks if before and before.version == version and not key.afresh else ()
        own = dict.fromkeys([*kept, *(remark for remark in remarks if remark.line.file == name)])
        change.put(FileReview(id=name, version=version, remarks=tuple(own)))


def _listed(answer: dict[str, Any], name: str) -> list[object]:
    listed = answer.get(name)
    return listed if isinstance(listed, list) else []
