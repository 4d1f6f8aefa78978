"""The packet's section on the agent's usual work, which gives a model the names that rules and guards need."""

import posixpath
from collections import defaultdict

from pipeline.project import Project
from pipeline.stages.guards.commands import READERS
from pipeline.stages.guards.work import Work, folders_of
from pipeline.stages.harvest.history import History
from pipeline.stages.mining.remedies import commands_in, only_reads
from pipeline.store.events import Action, Call
from pipeline.text.literal import one_line
from pipeline.text.shell import command_head, program

_MOST = {"Commands": 30, "Skills and subagents": 15, "Edited": 25}
_LONGEST_NAME = 60
_LATEST_SESSIONS = 100
_FOLDER_DEPTH = 3
_IN_EVERY_PROJECT = READERS | {"git", "mkdir", "cp", "mv", "rm", "touch", "chmod", "xargs", "date", "kill", "ps", "for"}


def usual_lines(project: Project, history: History) -> list[str]:
    """The names that occur in most of the latest sessions."""
    sessions: dict[str, defaultdict[str, set[str]]] = {title: defaultdict(set) for title in _MOST}
    for session, transcripts in list(history.sessions.items())[-_LATEST_SESSIONS:]:
        for transcript in transcripts:
            for event in transcript.events:
                if isinstance(event, Call | Action):
                    for title, name in _names(Work(event, folders_of(str(project.root), transcript.source.cwd))):
                        sessions[title][one_line(name, _LONGEST_NAME)].add(session)
    lines = []
    for title, found in sessions.items():
        if commonest := sorted(found, key=lambda name: (-len(found[name]), name))[: _MOST[title]]:
            lines.append(f"{title}: {', '.join(commonest)}")
    return lines


def _names(work: Work) -> list[tuple[str, str]]:
    event = work.event
    if isinstance(event, Call):
        commands = commands_in(event) if event.status != "failed" and not event.error else []
        own = (words for words in commands if program(words) not in _IN_EVERY_PROJECT and not only_reads(words))
        return [("Commands", command_head(words)) for words in own]
    if event.kind in ("skill", "delegate") and event.detail:
        return [("Skills and subagents", event.detail)]
    return [("Edited", _kind_of_file(path)) for _, path in work.edits]


def _kind_of_file(path: str) -> str:
    """`src/cart/*.py` for a file in that folder, and its name for one at the root."""
    *folders, name = path.split("/")
    if not folders:
        return name
    deeper = ["**"] if len(folders) > _FOLDER_DEPTH else []
    suffix = posixpath.splitext(name)[1]
    return "/".join([*folders[:_FOLDER_DEPTH], *deeper, f"*{suffix}" if suffix else name])
