"""Loads `rules.yaml`: ours, extended by the project's."""

import re
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import msgspec
import yaml

from pipeline.errors import BrokenFile
from pipeline.store.views.document import Unreadable
from pipeline.store.views.yaml_syntax import compose, read_yaml

PROJECT_RULES = "rules.yaml"
Role = Literal[
    "lesson", "process", "driving", "correction", "pasted", "choice", "abandon", "revert", "check",
    "affirmation", "tentative", "exception", "hedge", "failure",
]  # fmt: skip


class Rule(msgspec.Struct, forbid_unknown_fields=True, dict=True):
    id: str
    role: Role
    pattern: str
    must_fire_on: list[str]
    must_not_fire_on: list[str]
    weight: float = 1.0
    advice: str = ""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile("".join(line.strip() for line in self.pattern.splitlines()), re.MULTILINE)

    def broken_contracts(self) -> list[str]:
        missed = [text for text in self.must_fire_on if not self.regex.search(normal(text))]
        fired = [text for text in self.must_not_fire_on if self.regex.search(normal(text))]
        return [f"{self.id} must fire on {text!r}" for text in missed] + [
            f"{self.id} must not fire on {text!r}" for text in fired
        ]


def normal(text: str) -> str:
    """The form of a text that patterns are matched against."""
    return text.lower().replace("’", "'")


class Rulebook:
    def __init__(self, rules: list[Rule]) -> None:
        self.rules = list({rule.id: rule for rule in rules}.values())
        self._by_role: dict[str, list[Rule]] = {}
        for rule in self.rules:
            self._by_role.setdefault(rule.role, []).append(rule)

    @classmethod
    def load(cls, forge: Path) -> "Rulebook":
        own = forge / PROJECT_RULES
        return cls(_built_in() + (_project_rules(own) if own.is_file() else []))

    def fired(self, role: Role, text: str) -> list[Rule]:
        lowered = normal(text)
        return [rule for rule in self._by_role.get(role, ()) if rule.regex.search(lowered)]

    def first(self, role: Role, text: str) -> tuple[Rule, re.Match[str]] | None:
        lowered = normal(text)
        for rule in self._by_role.get(role, ()):
            if found := rule.regex.search(lowered):
                return rule, found
        return None

    def says(self, role: Role, text: str) -> bool:
        return self.first(role, text) is not None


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
    except (ValueError, re.error, yaml.YAMLError) as error:
        raise BrokenFile(path, line, " ".join(str(error).split())) from None
