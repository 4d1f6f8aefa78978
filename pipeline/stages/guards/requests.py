"""What the person's own words say about a guard: that they asked for the very thing, or had to ask for the step."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pipeline.store.checks import Check
from pipeline.text.lazy import regex
from pipeline.text.words import terms

_READ = 1000
_REQUEST = regex(r"\W*(?:(?:ok|okay|now|please|and|so)\W+)*(?:can|could|would|will) (?:you|we)\b", re.IGNORECASE)
_SENTENCE = regex(r"(?<=[.?!])\s+|\n+")
_ASSENT = regex(
    r"\W*(?:y|yes|yep|yeah|ok|okay|sure|approved|proceed|go ahead|do it|please do)\b"
    r"(?!.*\b(?:but|not|no|n't)\b).{0,30}",
    re.I,
)
_WAIVED = regex(
    r"(?<!never )(?<!not )(?<!n't )(?<!n’t )\b(?:skip(?:ping)?|without|no need (?:for|to)|(?:don['’]?t|do not)"
    r"(?: (?:bother|need|run|update|touch|worry)))\b([^,;.]+)",
    re.IGNORECASE,
)
_PROHIBITS = regex(r"\b(?:never|not|don['’]?t|why)\b", re.IGNORECASE)
_ALSO_ENGLISH = frozenset({"go", "make", "just", "find", "open", "task", "time", "sort", "less", "which", "head"})
_SAYS_LITTLE = frozenset(terms("git origin gh run npm pnpm yarn bun make just mise uv cargo go python src md"))


@lru_cache(maxsize=64)
def meant_by(text: str, reply: str) -> str:
    """The person's words. For a plain yes, it is the questions in the agent's reply, as statements."""
    if not _ASSENT.fullmatch(text.strip()):
        return text
    return ". ".join(own.rstrip("?") for own in _SENTENCE.split(reply) if own.endswith("?")) or text


@lru_cache(maxsize=64)
def asks_for_command(text: str, command: str) -> bool:
    """The words name the command, as typed or as in "force push", and not to forbid or question it."""
    words = command.split()
    named = {term for word in words if word not in ("git", "origin") for term in terms(word)}
    telling = {"amend"} if "--amend" in words else named if len(named) > 1 else None
    name = re.escape(command.removeprefix("git "))
    if command in _ALSO_ENGLISH:
        name = rf"(?:run|use|using|with|try) {name}|(?<=`){name}|{name}(?= [-./]| (?:test|build|run|vet|check|lint)\b)"
    spelled = re.compile(rf"(?<![\w-])(?:{name})(?![\w-])", re.IGNORECASE)

    def names_it(part: str) -> bool:
        return bool(spelled.search(part)) or (telling is not None and telling <= set(terms(part)))

    return names_it(text[:_READ]) and names_it(" ".join(_wanted(text)))


def asks_for_edit(text: str, path: str) -> bool:
    named = re.compile(rf"(?<![\w-]){re.escape(path.rpartition('/')[2])}(?![\w-])")
    return bool(named.search(text, 0, _READ)) and any(map(named.search, _wanted(text)))


def waives(text: str, rule: str, check: Check) -> bool:
    """As "push it, skip the tests" does. Asking for the push alone waives nothing."""
    skipped = _skipped(text[:_READ])
    if not skipped:
        return False
    subject = _subject(check) | (set(terms(rule)) & set(terms("test lint check build format docs")))
    return not subject.isdisjoint(skipped)


@lru_cache(maxsize=64)
def _skipped(text: str) -> frozenset[str]:
    if not any(map(text.lower().__contains__, ("skip", "without", "no need", "don", "do not"))):  # for speed
        return frozenset()
    found = ((sentence, own) for sentence in _SENTENCE.split(text) for own in _WAIVED.finditer(sentence))
    meant = (own[1] for sentence, own in found if not _PROHIBITS.search(sentence, 0, own.start()))
    return frozenset(terms(" ".join(meant)))


def brings_up(text: str, check: Check) -> bool:
    """The words, said after a lapse, name the step that was left out or the thing that is banned."""
    subject = _subject(check)
    return bool(subject) and 2 * len(subject.intersection(terms(text[:_READ]))) > min(len(subject), 3)


@lru_cache(maxsize=1024)
def _subject(check: Check) -> set[str]:
    act = check.needs or check.on
    named = {term for text in (*act.command[:1], *act.edit[:1], *act.use[:1], check.text) for term in terms(text)}
    return named - _SAYS_LITTLE or named


def _wanted(text: str) -> Iterator[str]:
    from pipeline.text.stance import polarities  # slow to import, and a hook seldom gets this far

    for sentence in _SENTENCE.split(text[:_READ]):
        is_question = sentence.rstrip().endswith("?") or sentence.lower().startswith("why ")
        if not is_question or _REQUEST.match(sentence):
            yield from (wanted for wanted, _ in polarities(sentence))
