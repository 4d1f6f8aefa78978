"""The commands that a rule forbids outright. A ban with a condition that we cannot judge is none."""

import re
from functools import lru_cache
from typing import NamedTuple

from pipeline.text.lazy import regex
from pipeline.text.shell import Words
from pipeline.text.stance import polarities, stance
from pipeline.text.words import terms

TOOLS = (
    "npm|npx|pnpm|yarn|bun|pip3?|poetry|pipenv|conda|uv|git|gh|docker|docker-compose|kubectl|terraform|cargo|sudo|rm|grep"
    "|sed|awk|curl|wget|pkill|killall|pytest|jest|python3?|brew"
)
_SUBCOMMANDS = (
    "install|add|run|test|ci|push|commit|reset|rebase|stash|checkout|clean|merge|pr|publish|apply|destroy|compose"
)
_COMMAND = regex(
    rf"`([^`]+)`|((?:{TOOLS})\b(?!-)(?: (?:{_SUBCOMMANDS})\b)*(?: --?[a-z][\w-]*| \.(?= |\.?$))*|--[a-z][\w-]+)",
    re.IGNORECASE,
)
_OPENING = regex(
    r"[\s*]*(?:(?:ever|use|using|run|running|call|invoke|execute|pass|do|try|the|a|bare|plain|raw)\s+)*", re.I
)
_JOINER = regex(r",? (?:or|nor|and) (?:(?:use|run) )?|, | ?/ ?")
_UNCONDITIONAL = regex(
    r"(?:\W|\b(?:directly|here|ever|again|anymore|anywhere|at all|yourself|please|commands?|flag|option|for anything"
    r"|(?:in|for|on) th(?:is|e) (?:project|repo|repository|codebase)|to install \w+|for (?:installs"
    r"|dependencies|packages))\b)*",
    re.IGNORECASE,
)
_CONDITIONAL = regex(r"^\W*(?:when|if|while|during|before|after|inside|in (?!this)|on|for)\b|\bunless\b", re.I)
_IDIOMS = {
    regex(r"force[- ]?push(?:ing|es)?", re.I): "git push --force",
    regex(
        r"(?:directly )?push(?:ing)?(?: directly| straight)? to (?:the )?`?(main|master)`?(?: branch)?", re.I
    ): r"git push origin \1",
    regex(r"amend(?:ing)?(?: commits| a commit)?", re.I): "git commit --amend",
    regex(r"hard[- ]reset", re.I): "git reset --hard",
}
_PURPOSE = regex(
    r"^\W*(?:for (?:\w+ reasons|safety|security|consistency|speed)|in (?:general|short|any case))[,:]? ",
    re.IGNORECASE,
)
_REASON_FIRST = regex(
    rf"(?:(?:because|since|as) )?(?:the )?(?P<subject>main\b|master\b|force[- ]?push\w*|{_COMMAND.pattern})"
    r"(?P<reason> .{1,120}?)(?:[:;,]| [-–—]+) (?:so |therefore )?(?P<ban>(?:never|do not|don['’]t) .*)",
    re.IGNORECASE,
)
_IT = regex(r"\b(?:it|them|that)\b", re.IGNORECASE)
_PLAIN_WORD = regex(r"[\w./:=@+-]+")
_ALSO_CODE = frozenset({"eval", "exec", "export", "print", "printf", "type", "test", "set", "time", "sleep", "source"})
_INSTALLERS = ("npm", "pnpm", "yarn", "bun", "pip", "poetry", "pipenv")


class Ban(NamedTuple):
    command: str
    implied: bool = False
    """It follows from choosing a rival tool, and is not spelled out."""


@lru_cache(maxsize=4096)
def bans_in(rule: str) -> tuple[Ban, ...]:
    rule = _without_reason(rule)
    own = stance(rule)
    if own.scoped or _CONDITIONAL.search(rule):
        return ()
    named = [words for _, forbidden in polarities(rule) if forbidden for words in _commands(forbidden)]
    programs = {words[0] for words in named}
    rivals = [tool for tool in _INSTALLERS if own.excluded.intersection(terms(tool)) and tool not in programs]
    implied = [Ban(f"{tool} {verb}", implied=True) for tool in rivals for verb in ("install", "add")]
    return (*(Ban(" ".join(words)) for words in dict.fromkeys(named)), *implied)


def _without_reason(rule: str) -> str:
    """A reason in front is no condition. If it is about one command or branch, that is what "it" stands for."""
    rule = _PURPOSE.sub("", rule)
    if (found := _REASON_FIRST.fullmatch(rule)) and not _COMMAND.search(found["reason"]):
        return _IT.sub(lambda _: found["subject"], found["ban"], count=1) if _IT.search(found["ban"]) else rule
    return rule


def _commands(forbidden: str) -> list[Words]:
    """The commands that the words after a negation list, provided that they say nothing else."""
    found: list[Words] = []
    rest = forbidden
    while True:
        rest = _OPENING.sub("", rest, count=1)
        idiom, meant = next(((match, own) for form, own in _IDIOMS.items() if (match := form.match(rest))), (None, ""))
        named = idiom or _COMMAND.match(rest)
        if named is None:
            return found
        text = idiom.expand(meant) if idiom else named[1] or named[2]
        words = tuple(text.split())
        if words and all(map(_PLAIN_WORD.fullmatch, words)) and text not in _ALSO_CODE:
            found.append(words if idiom or named[1] else (words[0].lower(), *words[1:]))
        rest = rest[named.end() :]
        if not (joiner := _JOINER.match(rest)):
            return found if _UNCONDITIONAL.fullmatch(rest) else []
        rest = rest[joiner.end() :]
