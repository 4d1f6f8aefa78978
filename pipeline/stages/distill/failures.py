"""The packet's section of failed commands, in the miner's groups. Which of them teach something is for the model."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from pipeline.stages.harvest.history import Place
from pipeline.stages.mining.failures import SAYS_NOTHING, diagnose, remedy_of
from pipeline.stages.mining.remedies import Attempt, commands_in, find_retry, only_reads
from pipeline.stages.mining.rulebook import Rulebook
from pipeline.store.events import Call
from pipeline.text.brief import short_paths
from pipeline.text.literal import one_line, plural
from pipeline.text.shell import Words, command_head, program

_LONG_SETTING = re.compile(r"(?<![\w-])([A-Z_]+=)\S{30,}")
_FOLDER_CHANGE = re.compile(r"cd \S+ &&")
_CLIENT_ERROR = "<tool_use_error>"
_COMMAND_LENGTH, _ERROR_LENGTH = 150, 220
_EXAMPLES = 2
_STUBBORN_FROM = 3


class Shown(NamedTuple):
    call: Call
    text: str


@dataclass
class FailureGroup:
    failures: list[Shown] = field(default_factory=list)
    sessions: set[str] = field(default_factory=set)
    remedies: list[Shown] = field(default_factory=list)
    retries: list[Shown] = field(default_factory=list)
    """Changed commands that worked, for a reason that the miner cannot name."""
    blamed: bool = False
    """The miner sees a command at fault, and no red test, probe or passing state."""
    known: bool = False
    """Its error is one of those about how a command was called."""

    @property
    def cures(self) -> list[Shown]:
        """The commands like the one that most often worked afterwards."""
        alike: defaultdict[tuple[str, ...], list[Shown]] = defaultdict(list)
        for cure in self.remedies or self.retries:
            alike[tuple(cure.text.split()[:2])].append(cure)
        commonest = max(alike.values(), key=len) if alike else []
        return sorted(commonest, key=lambda cure: len(cure.text))

    @property
    def may_teach(self) -> bool:
        if not self.blamed:
            return len(self.sessions) >= _STUBBORN_FROM
        return self.known or len(self.sessions) > 1 or bool(self.cures) or len(self.failures) >= _STUBBORN_FROM

    @property
    def promise(self) -> float:
        recurrence = 2 * min(len(self.sessions), 4) + min(len(self.failures), 8) / 2
        return recurrence + 2 * self.known + self.blamed + bool(self.remedies)

    def lines(self, number: int) -> list[str]:
        counts = f"{plural(len(self.failures), 'call')}, {plural(len(self.sessions), 'session')}"
        if len(self.sessions) > 1 and len({shown.call.time[:10] for shown in self.failures}) == 1:
            counts += ", all on one day"
        # One example for each command, so that a cause which several share is seen as such.
        examples = {tuple(shown.text.split()[:3]): shown.text for shown in reversed(self.failures)}
        lines = [f"F{number} ({counts})", *(f" $ {text}" for text in islice(reversed(examples.values()), _EXAMPLES))]
        # The most usual one, since an error may come with unrelated output.
        lines.append(f" ! {Counter(_telling(shown.call.error) for shown in self.failures).most_common(1)[0][0]}")
        if cures := self.cures:
            notes = [] if self.remedies else ["unproven"]
            if cures[0].call.escalated:
                notes.append("outside the sandbox")
            lines.append(f" W{number}{''.join(f' ({note})' for note in notes)} $ {cures[0].text}")
        return lines


def failure_groups(places: list[Place], rules: Rulebook) -> list[FailureGroup]:
    """Likeliest to have a lasting cause first. Calls that the client cancelled and errors on display are left out."""
    groups: defaultdict[str, FailureGroup] = defaultdict(FailureGroup)
    for place in places:
        call = place.event
        if not isinstance(call, Call) or call.error.startswith(_CLIENT_ERROR):
            continue
        key, attempt = diagnose(*place, call, rules)
        # A request that a service refuses was made wrongly, though it only reads.
        acting = "(HTTP 4" in call.error or not all(map(only_reads, commands_in(call)))
        if attempt is None and not acting and (commands_in(call) or call.status != "failed"):
            continue
        group = groups[key]
        group.failures.append(_shown(call, attempt.words if attempt else ()))
        group.sessions.add(place.transcript.source.session)
        group.blamed |= attempt is not None
        group.known |= attempt is not None and attempt.rule is not None
        if attempt and (remedy := remedy_of(attempt)):
            group.remedies.append(_shown(remedy.call, attempt.words, remedy.form))
        elif attempt and (retry := find_retry(attempt)) and _may_be_the_cure(retry, attempt):
            group.retries.append(_shown(retry, attempt.words))
    return sorted((group for group in groups.values() if group.may_teach), key=lambda group: -group.promise)


def _may_be_the_cure(retry: Call, failed: Attempt) -> bool:
    commands = commands_in(retry)
    changed = failed.words not in commands or retry.escalated > failed.call.escalated
    alike = any(program(words) == program(failed.words) and not only_reads(words) for words in commands)
    return changed and (alike or failed.head in retry.command)


def _shown(call: Call, blamed: Words, cure: str = "") -> Shown:
    """The whole call if it fits; otherwise from the command that matters, after any change of folder."""
    text = _short(call.command)
    if len(text) > _COMMAND_LENGTH and blamed:
        starts = (text.find(words) for words in (cure, command_head(blamed), program(blamed)) if words)
        at = next((start for start in starts if start >= 0), 0)
        start = max(text.rfind(joint, 0, at) + len(joint) if joint in text[:at] else 0 for joint in ("&& ", "; ", "⏎ "))
        folder = _FOLDER_CHANGE.match(text)
        if start > (folder.end() + 1 if folder else 0):
            text = f"{folder[0] if folder else ''} … {text[start:]}"
    return Shown(call, one_line(text, _COMMAND_LENGTH))


def _telling(error: str) -> str:
    lines = list(dict.fromkeys(error.split("\n")))
    return one_line(_short(" ".join(sorted(lines, key=lambda line: bool(SAYS_NOTHING.search(line))))), _ERROR_LENGTH)


def _short(text: str) -> str:
    lines = text.replace("\\\n", " ").replace("\n", " ⏎ ")
    return one_line(short_paths(_LONG_SETTING.sub(r"\1…", lines)))
