"""A model's stored judgements of written lines: finding those lines again, and what `relate` takes from them."""

from pipeline.instructions.loading import (
    Instruction,
    InstructionFile,
    Parsed,
    agents_in_use,
    instructions_in_force,
    label,
    loaded_files,
    shown,
    shown_text,
)
from pipeline.instructions.markdown import Section, split_lines
from pipeline.project import Project
from pipeline.store.journal import State
from pipeline.store.judgements import WrittenLine
from pipeline.text.redact import MASK
from pipeline.text.relation import Judgements, Relation
from pipeline.text.stance import StanceIndex


def judged_instructions(project: Project, state: State, parsed: Parsed | None = None) -> list[StanceIndex[Instruction]]:
    """The rules in force for each agent in use, related to other rules as a model has judged."""
    judged, indexes = judgements(state), []
    parsed = {} if parsed is None else parsed
    for agent in agents_in_use(state):
        indexes.append(index := instructions_in_force(project, agent, parsed))
        index.judge(judged)
        # A model may find a lesson said in a heading or a code block, which hold no rule otherwise.
        elsewhere = {line for line, _ in judged} - {rule.meaning for rule in parsed[agent]}
        for file in loaded_files(project, agent) if elsewhere else ():
            for number, line in enumerate(map(str.strip, split_lines(file.text)[: file.loaded_lines]), 1):
                if line in elsewhere:
                    index.add(line, Instruction(line, label(project, file.path), number, line))
    return indexes


def judgements(state: State) -> Judgements:
    judged: dict[tuple[str, str], Relation] = {}
    for review in state.file_reviews.values():
        for remark in review.remarks:
            if remark.other:
                judged[remark.other.meaning, remark.line.meaning] = "covers" if remark.kind == "repeats" else "opposes"
    for lesson in state.observations.values():
        if (placement := lesson.placement) is None or (line := placement.line) is None:
            continue
        if placement.edit != "said":
            judged[line.meaning, lesson.rule] = "opposes" if placement.edit == "overrule" else "related"
        elif "rule" not in lesson.pinned:  # the person's own wording may say more
            judged[line.meaning, lesson.rule] = "covers"
    return judged


def shown_lines(file: InstructionFile) -> list[str]:
    """Redacted as a whole, since a secret may span lines, and still numbered as in the file."""
    lines, whole = split_lines(file.text), shown(file.text)
    redacted = split_lines(whole)
    if len(redacted) != len(lines):
        redacted = [line if line.strip() in whole else MASK for line in map(shown, lines)]
    return [line.rstrip().removeprefix("\ufeff") for line in redacted]


def written_lines(name: str, file: InstructionFile) -> dict[int, WrittenLine]:
    """By line number. All lines of a list item or paragraph give the whole of it."""
    texts = enumerate(map(str.strip, shown_lines(file)), 1)
    lines = {at: WrittenLine(file=name, number=at, text=text, meaning=text) for at, text in texts if text}
    for own in file.outline.statements:
        whole = WrittenLine(file=name, number=own.start + 1, text=shown_text(own), meaning=shown(own.meaning))
        lines.update(dict.fromkeys(range(own.start + 1, own.end + 1), whole))
    return lines


def found_again(line: WrittenLine, lines: dict[int, WrittenLine]) -> WrittenLine | None:
    same = (own for own in lines.values() if own.meaning == line.meaning)
    return min(same, key=lambda own: abs(own.number - line.number), default=None)


def section_at(file: InstructionFile, number: int) -> Section | None:
    return next((section for section in file.outline.sections[1:] if section.start + 1 == number), None)
