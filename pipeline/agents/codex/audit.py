"""Why Codex does not see a rule."""

from collections.abc import Iterator

from pipeline.agents.codex import CODEX
from pipeline.agents.codex.instructions import loading
from pipeline.agents.parts import Audit
from pipeline.instructions.sentences import RuleSentence
from pipeline.instructions.survey import Survey, Surveyed
from pipeline.stages.audit.findings import Finding
from pipeline.stages.audit.unloaded import missed_finding, moves


class _Audit(Audit):
    def unread(self, survey: Survey, own: Surveyed, missed: list[RuleSentence]) -> Iterator[Finding]:
        folder = own.file.path.parent
        override = survey.at(folder / CODEX.instruction_names[0])
        if CODEX.name in own.readers:
            limit = loading(survey.project.root).byte_limit
            cause = f"Codex reads only the first {limit:,} bytes of the project's instructions."
            advice = "Shorten the file, or move what matters most to before the cut."
            yield from missed_finding(missed, cause, advice, moves(missed, own.name, cause))
        elif own.file.path.name == "AGENTS.md" and override:
            cause = f"Codex reads {override.name} in place of this file."
            yield from missed_finding(
                missed, cause, f"Move its rules to {override.name}.", moves(missed, override.name, cause)
            )
        elif own.name == "CLAUDE.md" and not any(survey.at(folder / name) for name in CODEX.instruction_names):
            cause = "Codex does not read CLAUDE.md, and there is no AGENTS.md."
            yield from missed_finding(missed, cause, "Rename it AGENTS.md, which both agents then read.", ())
        elif importer := _importer(survey, own):
            cause = f"{importer.name} imports this file, but Codex does not follow imports."
            yield from missed_finding(
                missed, cause, f"Move its rules to {importer.name}.", moves(missed, importer.name, cause)
            )


def _importer(survey: Survey, own: Surveyed) -> Surveyed | None:
    read = (other for other in survey.files if CODEX.name in other.readers)
    return next((o for o in read if own.file.path in map(o.file.imported, o.file.outline.imports)), None)


PART = _Audit()
