"""Checks what an answer says of the instruction files against those files as they are now."""

from functools import cache

from msgspec import structs

from pipeline.errors import ForgeError
from pipeline.instructions.judged import section_at, written_lines
from pipeline.instructions.phrasing import sentences
from pipeline.stages.distill.form import Citation, GivenRemark, Lesson
from pipeline.stages.distill.turns import loose_pattern
from pipeline.stages.distill.written import WrittenFiles, tool_spans
from pipeline.stages.guards.globs import matches_globs
from pipeline.stages.propose.targets import PERSONAL
from pipeline.store.judgements import Placement, Remark, WrittenLine
from pipeline.text.literal import one_line
from pipeline.text.redact import redact

_LONGEST_HEADING, _LONGEST_REASON = 120, 240
_MOST_PATHS = 8


class Placer:
    def __init__(self, files: WrittenFiles) -> None:
        self._files, self._tree = files, files.tree
        self._loaded = {own.name: own for own in files.loaded}
        self._lines = cache(lambda name: written_lines(name, self._loaded[name].file))

    def line(self, citation: Citation | None) -> WrittenLine:
        """Raises ForgeError unless the file has the quoted words: at that line, or in only one other place."""
        if citation is None:
            raise ForgeError("it cites no line")
        name, _, number = citation.ref.strip().rpartition(":")
        lines = self._lines(name) if name in self._loaded else {}
        having = {own for own in lines.values() if _quotes(citation, own.text)}
        cited = lines.get(int(number[:9])) if number.isdecimal() else None
        if cited and cited in having:
            return cited
        if len(having) != 1:
            raise ForgeError(redact(f"{one_line(citation.ref, 60)} does not say “{one_line(citation.quote, 50)}”"))
        return having.pop()

    def sentence(self, citation: Citation | None) -> WrittenLine:
        """The cited line, with the quoted sentence as its meaning. A paragraph may hold several rules."""
        line = self.line(citation)
        quoted = (own for own in sentences(line.meaning) if citation and _quotes(citation, own))
        return structs.replace(line, meaning=next(quoted, line.meaning))

    def is_personal(self, lesson: Lesson) -> bool:
        named = self._loaded.get(lesson.file)
        return lesson.file == PERSONAL or (named is not None and named.audience != "team")

    def placement(self, lesson: Lesson) -> Placement | None:
        """An addition to a file that the packet did not name goes wherever a rule would go without a model."""
        if lesson.edit != "add":
            line = self.line(lesson.line)
            if lesson.edit != "said" and not self._is_statement(line):
                raise ForgeError(f"{line.file}:{line.number} is no list item or paragraph")
            spans = tool_spans(self._loaded[line.file]) if lesson.edit != "said" else []
            if any(span.start < line.number <= span.end for span in spans):
                raise ForgeError(f"a tool writes {line.file}:{line.number}")
            return Placement(edit=lesson.edit, line=line)
        shared = [own.name for own in (*self._files.loaded, *self._files.nested) if own.audience == "team"]
        heading = redact(one_line(lesson.heading, _LONGEST_HEADING)).lstrip("# ")
        if lesson.file in (*shared, *self._files.main):
            return Placement(file=lesson.file, heading=heading, after=self._anchor(lesson))
        return Placement(heading=heading) if heading and self.is_personal(lesson) else None

    def remark(self, given: GivenRemark) -> Remark:
        assert given.kind != "guard"
        line, why = self.line(given.line), redact(one_line(given.why, _LONGEST_REASON))
        if given.kind in ("move", "remove"):
            if section_at(self._loaded[line.file].file, line.number) is None:
                raise ForgeError(f"{line.file}:{line.number} is no heading")
            globs = (one_line(glob) for glob in given.paths[:_MOST_PATHS] if given.kind == "move")
            paths = tuple(glob for glob in globs if any(matches_globs((glob,), path) for path in self._tree.paths()))
            if given.kind == "move" and not paths:
                raise ForgeError("its paths match no file")
            return Remark(kind=given.kind, line=line, why=why, paths=paths)
        if (other := self.line(given.other)) == line:
            raise ForgeError("it cites one line twice")
        spare, kept = self._loaded[line.file], self._loaded[other.file]
        reaches = spare.readers.keys() <= kept.readers.keys() and spare.audience in (kept.audience, "local")
        if given.kind == "repeats" and not reaches:
            raise ForgeError(f"not everyone who reads {line.file} reads {other.file}")
        return Remark(kind=given.kind, line=line, other=other, why=why)

    def _anchor(self, lesson: Lesson) -> str:
        """Without one that holds, the heading decides."""
        try:
            line = self.line(lesson.line)
        except ForgeError:
            return ""
        return line.text if line.file == lesson.file and self._is_statement(line) else ""

    def _is_statement(self, line: WrittenLine) -> bool:
        return any(own.start + 1 == line.number for own in self._loaded[line.file].file.outline.statements)


def _quotes(citation: Citation, text: str) -> bool:
    return bool(loose_pattern(_unmarked(citation.quote).lstrip("-+ ")).search(_unmarked(text)))


def _unmarked(text: str) -> str:
    return text.replace("*", "").replace("`", "")
