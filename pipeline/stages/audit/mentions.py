"""The paths and tasks that a sentence names as if they were in the project."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.instructions.markdown import imports_in
from pipeline.instructions.sentences import RuleSentence

_MENTION = re.compile(
    r"\[[^\[\]]*\]\((?P<link>[^()\s#]*)[^()]*\)|`(?P<code>[^`]+)`"
    r"|(?:(?<=[Rr]un )(?=make )|\b(?=(?:npm|pnpm|yarn|bun) run ))(?P<command>\w+ (?:run )?[\w:-]*\w)"
    r"|(?<![^\s(*])(?P<prose>[\w.-]+/[\w./-]*\.[a-z]{1,5})(?=[.,;:)*]*(?:\s|$))"
)
_TASK = re.compile(
    r"(make|just|(?:npm|pnpm|yarn|bun) run|(?:pnpm|yarn)(?= \w+:)) (\w[\w:-]*)(?: (?!-C|-f|-w|--(?:fil|work|pre)).*)?"
)
_SCRIPT = re.compile(
    r"(?:(?:uv run |poetry run )?(?:python3?|bash|sh|node|tsx|ruby|source|pytest) (\S+)|(\S*/\S+))(?: .*)?"
)
_PATH = re.compile(r"[\w.][\w.-]*(?:/[\w.-]+)*/?")
_PLACEHOLDER = re.compile(
    r"(?i:path/to/|(?<![a-z])(?:foo|bar|baz|xxx+|xyz|your|my|some|example(?![s/]|$)|name|filename)(?![a-z]))"
    r"|YYYY|NNN|\b[XN]\b|\.\.\.|(?:My|Your)[A-Z]|[a-z]Name\b|^(?:[\w-]+\.)+(?:com|org|net|io|dev|ai|in)/"
)
# Before a mention: it is an example, or something that is yet to be made or must not be.
_NOT_EXPECTED = re.compile(
    r"\b(?:e\.g|i\.e|examples?|for instance|such as|like|(?:single|specific|individual) (?:test|file)"
    r"|named|called|creat\w+|generat\w+|outputs?|produc(?:e[sd]?|ing)|writes?|written|sav(?:e|es|ed)|emits?"
    r"|former\w*|previous\w*|old|legacy|removed|deleted|renamed|moved|replace[sd]|instead of|rather than"
    r"|no|not|never|avoid|don['’]t|planned|future|todo)\b",
    re.IGNORECASE,
)
# Anywhere in the sentence, or in the line that introduces it.
_MAY_BE_ABSENT = re.compile(
    r"` files\b|\b(?:(?:if|when|unless) (?:\S+ ){0,5}(?:exists?|present|missing|available)|optional\w*|no longer"
    r"|(?:git-?)?ignored|untracked|(?:never|not) (?:be )?(?:committed|checked in|tracked|exist)|out of (?:git|version)"
    r"|(?:was|were|been|is|are) (?:removed|deleted|gone|replaced|renamed|moved)|at run-?time|not yet|will"
    r"|(?:is|are|be|gets?) (?:\w+ )?(?:created|generated|written|downloaded))\b",
    re.IGNORECASE,
)
_ELSEWHERE = re.compile(
    r"(?<!\S)(?!(?:this|the|our|in|at|from|to|of) )\S+ (?:repos?|repository|repositories|checkout)\b(?! root)"
    r"|\b(?:in|from|of) (?:the )?repo(?:sitory)? `|\bgit(?:hub|lab)\.com/"
    r"|\b(?:upstream|downstream|branch(?:es)?|on the (?:server|host)|in(?:side)? the (?:container|image|vm)"
    r"|(?:user['’]?s?['’]?|target|consumer|consuming|generated|new|other|another|each|their) (?:projects?|apps?))\b",
    re.IGNORECASE,
)
_POINTS_AT = re.compile(r"\b(?:see|read|run|follow|consult|(?:described|documented|defined) in)\s$", re.IGNORECASE)


class Reference(NamedTuple):
    name: str
    """A path as it is written, or the name of a task."""
    runner: str = ""
    """What runs the task, such as `npm run`; empty for a path."""
    pointed: bool = False
    """The agent is sent there: by a link, an import, or a word such as "see" or "run"."""
    imported: bool = False

    def __str__(self) -> str:
        return f"{self.runner} {self.name}".strip()


def mentions(sentence: RuleSentence) -> Iterator[Reference]:
    text = sentence.text
    for name in imports_in(text):
        if name.endswith(".md") and name.isprintable() and not name.startswith(("~", "/")):
            yield Reference(name, pointed=True, imported=True)
    if not _MENTION.search(text):
        return
    prose = _MENTION.sub(lambda found: "`" * len(found[0]), text)
    if "example" in sentence.heading.lower() or sentence.negated or _NOT_EXPECTED.search(sentence.lead):
        return
    if _MAY_BE_ABSENT.search(f"{sentence.lead} {prose}") or any(
        map(_ELSEWHERE.search, (prose, sentence.lead, sentence.heading))
    ):
        return
    excuse = _NOT_EXPECTED.search(prose)
    for found in _MENTION.finditer(text, 0, excuse.start() if excuse else len(text)):
        named = found[found.lastgroup or 0].strip()
        if task := _TASK.fullmatch(named):
            if task[2] not in ("sure", "target", "script") and not _PLACEHOLDER.search(task[2]):
                yield Reference(task[2], runner=task[1])
            continue
        script = _SCRIPT.fullmatch(named)
        path = re.sub(r"(?::[\w:-]+|#.*)$", "", (script[1] or script[2]) if script else named)
        if _PATH.fullmatch(path) and not _PLACEHOLDER.search(path):
            pointed = found["link"] or (script and script[1]) or _POINTS_AT.search(text[: found.start()][-20:])
            yield Reference(path, pointed=bool(pointed))


def count_named(text: str) -> int:
    """How many links, paths, commands and other code spans it holds."""
    return len(_MENTION.findall(text)) + len(imports_in(text))
