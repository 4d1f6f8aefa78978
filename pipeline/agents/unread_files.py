"""Why a client that looks for a few file names does not see a project's main instruction file."""

from collections.abc import Iterator

from pipeline.agents.named_files import NamedFiles
from pipeline.agents.parts import Audit
from pipeline.agents.registry import AGENTS, DEFAULT
from pipeline.instructions.loading import SHARED_NAME, existing, label
from pipeline.instructions.sentences import RuleSentence
from pipeline.instructions.survey import Survey, Surveyed
from pipeline.stages.audit.findings import UNSAVED, Finding
from pipeline.stages.audit.unloaded import missed_finding, moves
from pipeline.store.proposal_kinds import Verbatim
from pipeline.store.records import Proposal


class UnreadFiles(Audit):
    def __init__(self, files: NamedFiles) -> None:
        self._files, self._agent = files, files.agent

    def unread(self, survey: Survey, own: Surveyed, missed: list[RuleSentence]) -> Iterator[Finding]:
        project, path, title = survey.project, own.file.path, self._agent.title
        chosen = self._files.chosen(project, path.parent)
        if own.readers and _is_defaults(own) and _has_shared(survey):
            return  # each has a file of its own
        if chosen and path.name in self._files.names(project):
            name = label(project, chosen[0])
            cause = f"{title} reads {name} in place of this file."
            yield from missed_finding(missed, cause, f"Move its rules to {name}.", moves(missed, name, cause))
        elif any(own.name in file.text for file in existing(chosen)):
            return  # its own file sends it there
        elif own.name == SHARED_NAME or (_is_defaults(own) and not chosen and not _has_shared(survey)):
            target = self._files.target(project)
            name, cause = label(project, target), f"{title} does not read {own.name}."
            if self._agent.follows_imports and target.parent == project.root and name != own.name:
                line = f"\n@./{own.name}" if chosen else f"@./{own.name}"
                fix = Proposal(id=UNSAVED, kind=Verbatim(), target=name, text=line, reason=cause)
                yield from missed_finding(missed, cause, f"Import it from {name}.", (fix,))
            elif name != own.name:
                yield from missed_finding(missed, cause, f"Rename it {name}.", ())


def _is_defaults(own: Surveyed) -> bool:
    return own.name == AGENTS[DEFAULT].instruction_names[0]


def _has_shared(survey: Survey) -> bool:
    return survey.at(survey.project.root / SHARED_NAME) is not None
