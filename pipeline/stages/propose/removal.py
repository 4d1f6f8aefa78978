"""The lines that go when a rule is taken out of a file."""

from pipeline.instructions.markdown import Outline, Statement
from pipeline.instructions.phrasing import sentences


def removed_lines(shape: Outline, lines: list[str], statement: Statement) -> tuple[int, int]:
    """The statement, with the lead-in, headings and blank lines that it would leave with nothing to do."""
    start, end = statement.start, statement.end
    section = [section for section in shape.sections if section.start <= start][-1]
    for block in reversed(section.blocks):
        is_lead = block.kind == "paragraph" and (block.statements[0].text,) == statement.leads
        if is_lead and block.end <= start and _is_blank(lines[block.end : start]):
            own_list = next(b for b in section.blocks if b.start <= statement.start < b.end)
            if own_list.end == end and len(sentences(statement.leads[0])) == 1:
                start = block.start
    while section.parent and section.level > 1:
        after = next((s for s in shape.sections if s.start >= end), None)
        heading_end = section.blocks[0].start if section.blocks else section.end
        rest = lines[end : after.start if after else len(lines)]
        if (after and after.level > section.level) or not _is_blank(lines[heading_end:start] + rest):
            break
        start, section = section.start, section.parent
    if start == 0 or _is_blank(lines[start - 1 : start]):
        while end < len(lines) and _is_blank(lines[end : end + 1]):
            end += 1
        while end == len(lines) and start and _is_blank(lines[start - 1 : start]):
            start -= 1
    return start, end


def _is_blank(lines: list[str]) -> bool:
    return not any(line.strip() for line in lines)
