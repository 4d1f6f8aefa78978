"""Exports instincts as rules without conversation, and stages imported ones."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from pipeline import clock
from pipeline.errors import ForgeError
from pipeline.extras.instincts.confidence import firm_sessions
from pipeline.extras.instincts.library import Instinct
from pipeline.extras.instincts.parsing import SIZE_LIMIT, SOURCE, Imported, read_instincts
from pipeline.instructions.loading import agents_in_use, instructions_in_force
from pipeline.stages.lessons.merge import stage_added
from pipeline.stages.mature.advance import covered_by
from pipeline.stages.mature.related import link_related
from pipeline.stages.mining.candidate import Candidate
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.files import require_replaceable, write_whole
from pipeline.store.records import Observation, derive
from pipeline.store.views.yaml_syntax import scalar
from pipeline.text.literal import markdown_literal, one_line, plural
from pipeline.text.redact import redact
from pipeline.text.stance import stance

_IMPORT_SCORE = 0.3


@dataclass
class ImportReport:
    staged: list[Observation] = field(default_factory=list)
    known: list[Observation] = field(default_factory=list)
    rejected: list[Observation] = field(default_factory=list)
    """Lessons that the person rejected earlier; they stay rejected."""


def exported_fields(instinct: Instinct) -> dict[str, object]:
    """All that leaves the machine: no quote, file, session, path or other project's name."""
    return {
        "id": instinct.id,
        "trigger": redact(instinct.trigger),
        "confidence": instinct.confidence.value,
        "domain": instinct.domain,
        "source": SOURCE,
        "scope": instinct.scope,
        **(
            {"project_id": instinct.project.id, "project_name": instinct.project.name}
            if instinct.scope == "project"
            else {}
        ),
        "action": redact(instinct.rule),
        "sessions": firm_sessions(instinct.lesson),
    }


def export_text(instincts: list[Instinct], *, as_json: bool) -> str:
    records = [exported_fields(instinct) for instinct in instincts]
    if as_json:
        return msgspec.json.format(msgspec.json.encode(records)).decode() + "\n"
    blocks = []
    for instinct, fields in zip(instincts, records, strict=True):
        action = markdown_literal(str(fields.pop("action")))
        seen = plural(firm_sessions(instinct.lesson), "session")
        head = "".join(f"{name}: {scalar(value)}\n" for name, value in fields.items() if name != "sessions")
        title = instinct.id.replace("-", " ").capitalize()
        blocks.append(f"---\n{head}---\n\n# {title}\n\n## Action\n{action}\n\n## Evidence\n- Seen in {seen}\n")
    return "\n".join(blocks)


def save_export(text: str, path: Path) -> None:
    require_replaceable(path, lambda old: all(i.source == SOURCE for i in read_instincts(old)), "an export of ours")
    if len(content := text.encode()) > SIZE_LIMIT:
        raise ForgeError(f"The export is larger than {SIZE_LIMIT >> 20} MB, which `import` refuses. Use --domain.")
    write_whole(path, content)


def import_instincts(base: KnowledgeBase, items: list[Imported], *, dry_run: bool = False) -> ImportReport:
    """Stage them all or none. Whatever scope and confidence a file claims, they start here as tentative suggestions."""
    if dry_run:
        return _stage(Change(base.project, base.state, base.author, "import", undoable=False), items)
    with base.change("import", undoable=True) as change:
        report = _stage(change, items)
        change.label = f"Imported {plural(len(report.staged), 'instinct')}"
    return report


def _stage(change: Change, items: list[Imported]) -> ImportReport:
    report = ImportReport()
    # Staging tells command lessons apart by their evidence, which an import does not bring.
    commands = {o.rule: o for o in change.state.observations.values() if o.failing}
    commands |= {markdown_literal(rule): lesson for rule, lesson in commands.items()}
    fresh = [item for item in items if item.action not in commands]
    placed = stage_added(change, [_candidate(item) for item in fresh], "import")
    instructions = [instructions_in_force(change.project, agent) for agent in agents_in_use(change.state)]
    for item, (lesson, new) in zip(fresh, placed, strict=True):
        if new:
            traits = {"trigger": item.trigger, "domain": item.domain, "covered_by": covered_by(lesson, instructions)}
            lesson = change.put(derive(lesson, timestamp=clock.stamp(), last_referenced=clock.day(), **traits))
            (report.known if lesson.covered_by else report.staged).append(lesson)
        elif lesson.id in change.base.observations:
            change.put(change.base.observations[lesson.id])  # a stranger's file is no evidence for it
    link_related(change)
    again = [commands[item.action] for item in items if item.action in commands]
    for lesson in again + [lesson for lesson, new in placed if not new]:
        (report.known if lesson.alive else report.rejected).append(lesson)
    return report


def _candidate(item: Imported) -> Candidate:
    claimed = f", which gave it confidence {item.confidence:.2f}" if item.confidence is not None else ""
    return Candidate(
        rule=item.action,
        type="constraint" if stance(item.action).only_forbids else "heuristic",
        form="noted",
        provenance="ai-suggested",
        evidence=(),
        score=_IMPORT_SCORE,
        reasons=("imported",),
        worthy=True,
        context=f"Imported from {one_line(redact(item.file), 80)}{claimed}.",
    )
