"""When a lesson applies and what it is about. Both follow from its wording, unless somebody has set them."""

import re
import unicodedata
from functools import lru_cache

from pipeline.store.records import Observation
from pipeline.text.literal import code_span

GENERAL = "general"
# Domain: the trigger of a rule that names none, and the words that point to it. Earlier domains win a tie.
_DOMAINS = {
    "security": (
        "when handling secrets, input or permissions",
        r"secrets?|credentials?|passwords?|api keys?|sanitiz\w+|vulnerab\w+|secur\w+|injection|user input|permissions?",
    ),
    "testing": (
        "when writing or running tests",
        r"test\w*|pytest|jest|vitest|coverage|mocks?|fixtures?|e2e|tdd|snapshots?|playwright",
    ),
    "documentation": (
        "when a change affects the documentation",
        r"docs?|document\w+|readme|changelog|docstrings?|release ?notes",
    ),
    "git": (
        "when committing, branching or opening a pull request",
        r"git|gh|commit\w*|branch\w*|push\w*|merg\w+|rebas\w+|squash\w*|prs?|pull requests?|worktrees?|stash",
    ),
    "debugging": ("when something fails", r"debug\w*|root cause|stack ?traces?|reproduc\w+|bugs?|crash\w*|logs?"),
    "tooling": (
        "when installing, building or running tools",
        r"p?npm|npx|yarn|bun|pip\d?|uv|poetry|cargo|docker\w*|makefile|install\w*|dependenc\w+"
        r"|build\w*|sandbox|lock ?file",
    ),
    "code-style": (
        "when writing or changing code",
        r"style|format\w*|lint\w*|ruff|eslint|prettier|tabs|spaces|indent\w*|naming|comments?"
        r"|type (?:hint|annotation)s?|imports?|functions?|functional|class(?:es)?|variables?|quotes|refactor\w*",
    ),
    "workflow": (
        "when planning or finishing a task",
        r"plans?|review\w*|ask|approv\w+|(?:sub-?)?agents?|deploy\w*|releas\w+|ci|issues?|summar\w+|explain",
    ),
}
_POINTERS = {domain: re.compile(rf"\b(?:{words})\b") for domain, (_, words) in _DOMAINS.items()}
_CONDITION = re.compile(
    r"\b(?:when(?:ever)?|before|after|while|if|(?:every|each) time|quand|lorsque|avant|après)\s"
    r"(?:`[^`]*`|[^,;:.!?`]|\.(?=\w))+",
    re.IGNORECASE,
)
_LONGEST_TRIGGER = 80


def domain_of(lesson: Observation) -> str:
    return lesson.domain or _domain_by_words(lesson.rule) or ("tooling" if lesson.failing else GENERAL)


def trigger_of(lesson: Observation) -> str:
    if lesson.trigger:
        return lesson.trigger
    if lesson.failing:
        return f"when about to run {code_span(lesson.failing)}"
    found = _CONDITION.search(lesson.rule)
    # With no comma after it, a condition that opens the rule runs on into the action.
    runs_on = found and not found.start() and not lesson.rule[found.end() :].strip(".!")
    if found and not runs_on and len(found[0]) <= _LONGEST_TRIGGER:
        return found[0][0].lower() + found[0][1:].rstrip()
    return domain_trigger(domain_of(lesson))


def domain_trigger(domain: str) -> str:
    if domain in _DOMAINS:
        return _DOMAINS[domain][0]
    return "in any task" if domain == GENERAL else f"when the work concerns {domain}"


@lru_cache(maxsize=16384)
def _domain_by_words(rule: str) -> str:
    """What the rule asks for decides; its condition ("before committing") only if that tells nothing."""
    for text in (_CONDITION.sub("", rule).lower(), rule.lower()):
        hits = {domain: len(pointer.findall(text)) for domain, pointer in _POINTERS.items()}
        if any(hits.values()):
            return max(hits, key=hits.__getitem__)
    return ""


def slug(text: str, words: int = 8) -> str:
    """A name of lower-case words in any script, safe in a file name."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("'", "").replace("’", "")
    return "-".join(re.findall(r"[^\W_]+", plain)[:words])[:60].strip("-")
