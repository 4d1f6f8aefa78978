"""Why Cursor does not see a rule."""

from collections.abc import Iterator

from pipeline.agents.cursor import CURSOR
from pipeline.agents.parts import Audit
from pipeline.instructions.sentences import RuleSentence
from pipeline.instructions.survey import Survey, Surveyed
from pipeline.stages.audit.findings import Finding
from pipeline.stages.audit.unloaded import missed_finding


class _Audit(Audit):
    def unread(self, survey: Survey, own: Surveyed, missed: list[RuleSentence]) -> Iterator[Finding]:
        path = own.file.path
        if own.name.startswith(f"{CURSOR.rules_folder}/") and path.suffix == ".md" and path.stem.upper() != "README":
            cause = f"Cursor reads only the .mdc files in {CURSOR.rules_folder}."
            yield from missed_finding(missed, cause, f"Rename it {path.stem}.mdc.", ())


PART = _Audit()
