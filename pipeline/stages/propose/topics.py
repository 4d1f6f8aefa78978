"""What a rule is about, and whether a heading fits it."""

import re
from enum import IntEnum
from typing import NamedTuple

from pipeline.agents.registry import AGENTS
from pipeline.instructions.phrasing import is_ban_lead
from pipeline.text.lazy import regex
from pipeline.text.words import terms


class Topic(NamedTuple):
    heading: str
    """The title of a new section."""
    signs: frozenset[str]
    hints: frozenset[str]
    """Weaker than signs."""
    titles: frozenset[str]
    """Words of headings that cover the whole topic."""


class Fit(IntEnum):
    NONE = 0
    GENERAL = 1
    """It takes any rule: "Conventions"."""
    TOPIC = 2
    """It names the rule's topic: "Git"."""
    SUBJECT = 3
    """It names what the rule itself names: "Commit messages"."""


def _terms(text: str) -> frozenset[str]:
    text = re.sub(r"\bGo\b", "golang", text)  # "go" is a stop word
    text = re.sub(r"\bPATH\b", "shell", text)
    text = re.sub(r"(?i)\b(?:pull|merge) request(?:'?s)?\b|\bpr'?s\b", "pr", text)
    return frozenset(terms(re.sub(r"(?i)\b(review|pr|issue)(?:er)?(?:'?s)? comments?\b", r"\1", text)))


def _topic(heading: str, signs: str, hints: str = "", titles: str = "") -> Topic:
    return Topic(heading, _terms(signs), _terms(hints), _terms(f"{heading} {titles}") - _terms("code"))


_TOPICS = (
    _topic("Security", "secret password credential", "token key", "safety secrets"),
    _topic("Git", "git commit branch push rebase pr gh worktree squash amend", "merge pull", "version control github"),
    _topic("Testing", "test pytest jest vitest playwright coverage e2e mock fixture", "assert snapshot"),
    _topic("Documentation", "docs documentation readme changelog releasenotes", "document", "docs"),
    _topic("Database", "database db migration sql", "schema query table migrate", "db"),
    _topic("Dependencies", "dependency dependencies", "package library", "dependency"),
    _topic(
        "Commands",
        "npm npx pnpm yarn bun pip uv poetry cargo docker sandbox lint linter zsh bash",
        "install build command run script server shell venv",
        "build tooling scripts",
    ),
    _topic(
        "Code style",
        "tabs indent indentation naming comment docstring annotation semicolon camelcase",
        "spaces types format import export function variable class module quotes constant exception",
        "coding",
    ),
    _topic("Communication", "reply respond apologize", "answer summary explain", "tone responses"),
)
GENERAL = _topic("Conventions", "")
_COMMANDS = next(topic for topic in _TOPICS if topic.heading == "Commands")
_OPTION = regex(r"`(?:[^`]* )?--?[a-zA-Z][^`]*`")
_RULE_WORDS = _terms(
    """rules guidelines conventions instructions preferences practices principles standards agreements guardrails
    constraints expectations règles regeln reglas regras konventionen convenciones convenções"""
)
_LOOSE_WORDS = _terms("notes workflow gotchas reminders")
# They narrow nothing down.
_FILLER = _terms(
    f"""general key core important critical mandatory required development dev project repo repository agent ai
    assistant working work best common basic global team shared hard golden ground additional follow following
    contributing guide requirements policy strategy quality code style quick essential process management handling
    writing running non negotiable behavior behaviour operating engineering implementation {" ".join(AGENTS)}"""
)
_RULES_UNSPACED = regex(r"(?:開発|基本|开发|通用|项目|工作|개발 ?)?(?:ルール|規約|规则|规范|约定|偏好|규칙)")
_ASIDE = regex(r"\([^()]*\)|^\W*\d+[.)]|(?<=[Ss]tyle): .*")
_ALTERNATIVES = regex(r" and |[&/,+]")
_QUALIFIED = regex(r" (?:in|for|on|with) ")
_CLAUSE = regex(r"(?<=\w\w\w|..`),? (?:before|after|when|whenever|because|so that|unless|until|if|without) ")


class Subject:
    """A rule, as far as its place depends on it."""

    def __init__(self, rule: str) -> None:
        self.words, everything = _terms(_CLAUSE.split(rule)[0]), _terms(rule)

        def weight(topic: Topic) -> int:
            return sum(3 * len(topic.signs & words) + len(topic.hints & words) for words in (self.words, everything))

        best, second = sorted(_TOPICS, key=weight, reverse=True)[:2]
        is_clear = weight(best) > weight(second) or best.signs & everything
        self.topic = best if is_clear else _COMMANDS if _OPTION.search(rule) else GENERAL
        if self.words & _terms("commit commits") and everything & _terms("message subject trailer prefix title body"):
            self.words |= _terms("message format conventional")
        runs_something = self.topic is _COMMANDS or everything & _terms("run")
        self._commands = _terms("commands" if runs_something else "")
        """Only a rule about running something belongs among commands."""

    def fit(self, title: str) -> Fit:
        title = _ASIDE.sub("", title).strip()
        if is_ban_lead(title):
            return Fit.NONE
        if _RULES_UNSPACED.fullmatch(title):
            return Fit.GENERAL
        parts = [_terms(part) for part in ([title] if _QUALIFIED.search(title) else _ALTERNATIVES.split(title))]
        if _terms(title) & _terms("commands") - self._commands:
            return Fit.NONE
        fits = [self._fit_of(part) for part in parts]
        if len(parts) > 1 and max(fits) < Fit.TOPIC and all(part & self.topic.signs for part in parts):
            return Fit.TOPIC  # "Commits and pull requests" is all of Git
        return max(fits) if max(fits) > Fit.GENERAL or all(map(_is_neutral, parts)) else Fit.NONE

    def _fit_of(self, words: frozenset[str]) -> Fit:
        narrow = words - _RULE_WORDS - _LOOSE_WORDS - _FILLER
        if words & self.topic.titles:
            narrow -= self._commands
        if narrow - self.topic.titles:
            return Fit.SUBJECT if narrow - self.topic.titles <= self.words - _terms("run file") else Fit.NONE
        if words & self.topic.titles:
            return Fit.TOPIC
        if words & _terms("quality"):
            return Fit.NONE
        if words & _terms("style code") and not words & _terms("agent working"):
            return Fit.TOPIC if self.topic.heading == "Code style" else Fit.NONE
        return Fit.GENERAL if words & (_RULE_WORDS | _LOOSE_WORDS) else Fit.NONE

    def may_stand_under(self, title: str) -> bool:
        """A heading further up, or a lead-in, does not tie what is under it to something else."""
        return bool(self.fit(title)) or (_is_neutral(_terms(title) - self._commands) and not is_ban_lead(title))


def names_rules(title: str) -> bool:
    return bool(_terms(title) & (_RULE_WORDS | _terms("style")) or _RULES_UNSPACED.search(title))


def _is_neutral(words: frozenset[str]) -> bool:
    return words <= _RULE_WORDS | _LOOSE_WORDS | _FILLER
