"""Failed commands, grouped by their error. Which of them teach something is for the model to say."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice

from pipeline.stages.harvest.history import Place
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import Action, Call, Turn
from pipeline.text.literal import one_line, plural

_VARYING = re.compile(r"\S*[/\\]\S*|\b[0-9a-f]{7,}\b|\d+")
_WORD = re.compile(r"[^\W\d][\w:-]+")
_FOLDERS = re.compile(r"(?<![\w.:/])(?:/[\w.@-]+){2,}(?=(?:/[\w.@-]+){2})")
_SIGNATURE_LENGTH = 70
_FOLLOWING = 5
_COMMAND_LENGTH, _ERROR_LENGTH = 130, 200
_EXAMPLES = 2


@dataclass
class FailureGroup:
    calls: list[Call] = field(default_factory=list)
    sessions: set[str] = field(default_factory=set)
    followers: list[Call] = field(default_factory=list)
    """Like commands that succeeded soon after a failure, with no edit in between."""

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


def has_failed(call: Call) -> bool:
    return bool(call.error) and call.status != "declined"


def failure_groups(places: list[Place], rules: Rulebook) -> list[FailureGroup]:
    """Likeliest to have a lasting cause first."""
    groups: defaultdict[str, FailureGroup] = defaultdict(FailureGroup)
    for place in places:
        if isinstance(call := place.event, Call):
            group = groups[_signature(call.error, rules)]
            group.calls.append(call)
            group.sessions.add(place.transcript.source.session)
            if follower := _follower(place, call):
                group.followers.append(follower)
    return sorted(groups.values(), key=lambda group: -_promise(group, rules))


def _signature(error: str, rules: Rulebook) -> str:
    """A first line such as "Test failed" fits many causes, so the next one counts too."""
    lines = error.split("\n")
    telling = lines[:1] if rules.says("failure", lines[0]) else lines[:2]
    return "\n".join(_VARYING.sub("", line.lower())[:_SIGNATURE_LENGTH] for line in telling)


def _promise(group: FailureGroup, rules: Rulebook) -> float:
    about_invocation = rules.says("failure", group.calls[0].error)
    flagged = any(call.status == "failed" for call in group.calls)
    recurrence = 2 * min(len(group.sessions), 4) + min(len(group.calls), 8) / 2
    return recurrence + 2 * about_invocation + bool(group.followers) + flagged


def _follower(place: Place, failed: Call) -> Call | None:
    words = set(_WORD.findall(failed.command[:200]))
    for event in place.transcript.events[place.position + 1 : place.position + 1 + _FOLLOWING]:
        if isinstance(event, Turn) or (isinstance(event, Action) and event.kind == "edit"):
            break
        if isinstance(event, Call) and event.status == "ok" and not event.error:
            changed = event.command != failed.command or event.escalated > failed.escalated
            if changed and 2 * len(words.intersection(_WORD.findall(event.command[:300]))) >= len(words):
                return event
    return None


def _short(text: str, limit: int) -> str:
    return one_line(_FOLDERS.sub("…", text[: 4 * limit]), limit)
