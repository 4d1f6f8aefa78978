"""The packet's section of failed commands, in the miner's groups. Which of them teach something is for the model."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice

from pipeline.stages.harvest.history import Place
from pipeline.stages.mining.failures import diagnose, remedy_of
from pipeline.stages.mining.remedies import Attempt, find_retry
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import Call
from pipeline.text.literal import one_line, plural

_FOLDERS = re.compile(r"(?<![\w.:/])(?:/[\w.@-]+){2,}(?=(?:/[\w.@-]+){2})")
_COMMAND_LENGTH, _ERROR_LENGTH = 130, 200
_EXAMPLES = 2


@dataclass
class FailureGroup:
    calls: list[Call] = field(default_factory=list)
    sessions: set[str] = field(default_factory=set)
    followers: list[Call] = field(default_factory=list)
    """Remedies, and changed commands that worked for a reason that the miner cannot name."""

    @property
    def follower(self) -> Call | None:
        return min(self.followers, key=lambda call: len(call.command), default=None)

    def lines(self, number: int) -> list[str]:
        commands = dict.fromkeys(_short(call.command, _COMMAND_LENGTH) for call in self.calls)
        hidden = ", exit status hidden or 0" * all(call.status != "failed" for call in self.calls)
        lines = [f"F{number} ({plural(len(self.calls), 'call')}, {plural(len(self.sessions), 'session')}{hidden})"]
        lines += [f" $ {command}" for command in islice(commands, _EXAMPLES if len(self.sessions) > 1 else 1)]
        lines.append(f" ! {_short(self.calls[0].error, _ERROR_LENGTH)}")
        if follower := self.follower:
            outside = " (outside the sandbox)" * follower.escalated
            lines.append(f" W{number}{outside} $ {_short(follower.command, _COMMAND_LENGTH)}")
        return lines


def failure_groups(places: list[Place], rules: Rulebook) -> list[FailureGroup]:
    """Likeliest to have a lasting cause first."""
    groups: defaultdict[str, FailureGroup] = defaultdict(FailureGroup)
    for place in places:
        if isinstance(call := place.event, Call):
            key, attempt = diagnose(*place, call, rules)
            group = groups[key]
            group.calls.append(call)
            group.sessions.add(place.transcript.source.session)
            remedy = remedy_of(attempt) if attempt else None
            if follower := remedy.call if remedy else find_retry(Attempt(*place, call, ())):
                group.followers.append(follower)
    return sorted(groups.values(), key=lambda group: -_promise(group, rules))


def _promise(group: FailureGroup, rules: Rulebook) -> float:
    about_invocation = rules.says("failure", group.calls[0].error)
    flagged = any(call.status == "failed" for call in group.calls)
    recurrence = 2 * min(len(group.sessions), 4) + min(len(group.calls), 8) / 2
    return recurrence + 2 * about_invocation + bool(group.followers) + flagged


def _short(text: str, limit: int) -> str:
    return one_line(_FOLDERS.sub("…", text[: 4 * limit]), limit)
