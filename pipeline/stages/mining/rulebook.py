"""Loads `rules.yaml`: ours, extended by the project's."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, cast

import msgspec
import yaml

from pipeline.errors import BrokenFile
from pipeline.stages.mining.model import model, odds
from pipeline.store.views.document import Unreadable
from pipeline.store.views.yaml_syntax import compose, read_yaml
from pipeline.text.bounded import BoundedPattern
from pipeline.text.scan import searcher
from pipeline.text.words import stems

PROJECT_RULES = "rules.yaml"
Role = Literal[
    "lesson", "process", "product", "practice", "request", "helper", "driving", "correction", "heeded", "pasted",
    "decline", "choice", "abandon", "revert", "check", "affirmation", "tentative", "exception", "hedge", "failure",
    "passing",
]  # fmt: skip
_SENTENCE_ROLES: tuple[Role, ...] = ("lesson", "process", "product", "practice", "helper")
Cure = Literal["command", "option", "without", "fewer", "folder", "sandbox", "first", "quoting"]


class Rule(msgspec.Struct, forbid_unknown_fields=True, dict=True):
    """Fires on a text that holds one of its `phrases` and matches its `pattern`. Either may be left out."""

    id: str
    role: Role
    must_fire_on: list[str]
    must_not_fire_on: list[str]
    pattern: str = ""
    phrases: str = ""
    weight: float = 1.0
    advice: str = ""
    reason: str = ""
    """Shown with a lesson that this cue found."""
    programs: list[str] = []
    """A failure rule holds only for these programs, if any are named."""
    cures: list[Cure] = msgspec.field(default_factory=lambda: ["command", "option", "folder", "sandbox", "first"])
    """The changes to a command that can explain why it no longer meets this failure."""
    one_lesson: bool = False
    """A failure has one cause, whichever command meets it; a habit is one rule, however it is put."""
    usual: str = ""
    """Stands for `{said}` in a habit's advice, if none of the person's own wordings can."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        source = "".join(line.strip() for line in self.pattern.splitlines())
        if not source or any(rule.pattern == self.pattern for rule in _built_in()):
            return re.compile(source, re.MULTILINE)
        return cast(re.Pattern[str], BoundedPattern(source, self.id))

    @cached_property
    def stemmed_phrases(self) -> list[tuple[str, ...]]:
        return list(filter(None, map(stems, self.phrases.split(","))))

    @property
    def is_learned(self) -> bool:
        """A habit that the model recognises, under the rule's id."""
        return self.role == "practice" and not (self.phrases or self.pattern)

    def fires_on(self, text: str) -> bool:
        return odds(text)[self.id] > 0 if self.is_learned else Rulebook([self]).says(self.role, text)

    def broken_contracts(self) -> list[str]:
        self.regex.search("")  # a faulty pattern must show now, even in a rule without examples
        if not (self.pattern or self.stemmed_phrases or (self.is_learned and self.id in model().priors)):
            return [f"{self.id} needs `phrases` or a `pattern`"]
        missed = [text for text in self.must_fire_on if not self.fires_on(text)]
        fired = [text for text in self.must_not_fire_on if self.fires_on(text)]
        return [f"{self.id} must fire on {text!r}" for text in missed] + [
            f"{self.id} must not fire on {text!r}" for text in fired
        ]


def normal(text: str) -> str:
    """The form of a text that patterns are matched against."""
    return text.lower().replace("’", "'")


class Rulebook:
    def __init__(self, rules: list[Rule]) -> None:
        self.by_id = {rule.id: rule for rule in rules}
        self.rules = list(self.by_id.values())
        self._on_sentence: dict[str, dict[Role, list[Rule]]] = {}
        self.built_in_weights = {rule.id: rule.weight for rule in _built_in()}
        """Those that the model was trained with."""
        self._added = {
            f"#{rule.id}": added * (-1 if rule.role == "product" else 1)
            for rule in self.rules
            if (added := rule.weight - self.built_in_weights.get(rule.id, 0))
        }
        self.learned = [rule.id for rule in self.rules if rule.is_learned]
        worded = [rule for rule in self.rules if not rule.is_learned]
        self._finder = cache(lambda roles: _Finder([rule for rule in worded if rule.role in roles]))

    @classmethod
    def load(cls, forge: Path) -> "Rulebook":
        own = forge / PROJECT_RULES
        return cls(_built_in() + (_project_rules(own) if own.is_file() else []))

    def added_weight(self, traits: Iterable[str]) -> float:
        """What the project's rules among these `#id`s weigh beyond what the model knows of them."""
        return sum(self._added.get(trait, 0) for trait in traits) if self._added else 0

    def on_sentence(self, text: str) -> dict[Role, list[Rule]]:
        """The rules that fire in each of the roles that every sentence is tried for."""
        by_role = self._on_sentence.get(text)
        if by_role is None:
            by_role = self._on_sentence[text] = {}
            for rule in self._firing(_SENTENCE_ROLES, text):
                by_role.setdefault(rule.role, []).append(rule)
        return by_role

    def fired(self, role: Role, text: str) -> list[Rule]:
        return self.on_sentence(text).get(role, []) if role in _SENTENCE_ROLES else self._firing((role,), text)

    def matches(self, role: Role, text: str) -> list[tuple[Rule, re.Match[str]]]:
        return [(rule, found) for rule in self.fired(role, text) if (found := rule.regex.search(normal(text)))]

    def first(self, role: Role, text: str) -> tuple[Rule, re.Match[str]] | None:
        lowered = normal(text)
        for rule in self._finder((role,)).worth_trying(text):
            if found := rule.regex.search(lowered):
                return rule, found
        return None

    def says(self, role: Role, text: str) -> bool:
        if role in _SENTENCE_ROLES:
            return role in self.on_sentence(text)
        return self.first(role, text) is not None

    def _firing(self, roles: tuple[Role, ...], text: str) -> list[Rule]:
        if not (tried := self._finder(roles).worth_trying(text)):
            return []
        lowered = normal(text)
        return [rule for rule in tried if not rule.pattern or rule.regex.search(lowered)]


class _Finder:
    """One scan finds the few rules worth trying, so hundreds of phrases cost no more than one."""

    def __init__(self, rules: list[Rule]) -> None:
        self._rules = rules
        self._unphrased = {number for number, rule in enumerate(rules) if not rule.phrases}
        self._owners = [number for number, rule in enumerate(rules) for _ in rule.stemmed_phrases]
        self._find = searcher([_spelled(phrase) for rule in rules for phrase in rule.stemmed_phrases])

    def worth_trying(self, text: str) -> list[Rule]:
        if not self._owners:
            return self._rules
        found = self._find(_spelled(stems(text)))
        if not found and not self._unphrased:
            return []
        numbers = self._unphrased.union([self._owners[phrase] for phrase, _, _ in found])
        return [self._rules[number] for number in sorted(numbers)]


def _spelled(own: tuple[str, ...]) -> bytes:
    return f" {' '.join(own)} ".encode(errors="replace")


def load_built_in() -> None:
    """Reads our rules and the model now, so that processes that are forked later need not each do it."""
    _built_in()
    odds("")


@cache
def _built_in() -> list[Rule]:
    data = yaml.load(Path(__file__).with_name("rules.yaml").read_bytes(), yaml.CSafeLoader)
    return msgspec.convert(data["rules"], list[Rule])


def _project_rules(path: Path) -> list[Rule]:
    line = 1
    try:
        root = compose(read_yaml(path))
        if root is None:
            return []
        lists = [value for key, value in root.value if key.value == "rules"] if root.id == "mapping" else []
        if not lists or (lists[0].id != "sequence" and lists[0].value):
            raise Unreadable(1, "expected a list under the key `rules`")
        rules = []
        for node in lists[0].value:
            line = node.start_mark.line + 1
            rule = msgspec.convert(yaml.constructor.SafeConstructor().construct_document(node), Rule)
            if broken := rule.broken_contracts():
                raise Unreadable(line, broken[0])
            rules.append(rule)
        return rules
    except Unreadable as error:
        raise BrokenFile(path, error.line, error.cause) from None
    except (ValueError, OverflowError, RecursionError, re.error, yaml.YAMLError) as error:
        raise BrokenFile(path, line, " ".join(str(error).split())) from None
