"""Finds later commands and requests that contradict a rule."""

import re
from collections.abc import Iterator

from pipeline.stages.audit.activity import Activity
from pipeline.stages.mining.clauses import Clause
from pipeline.store.records import Flag
from pipeline.text.stance import Stance, polarities, stance
from pipeline.text.wording import gist, plain, with_one_opposite
from pipeline.text.words import terms

_CODE = re.compile(r"`([^`]+)`")
_MISSING = (
    r"(?<![\w/.-]){0}['\"]?: (?:no such file|(?:command )?not found)"
    r"|(?:not found:|missing script:|unknown \w+:?) ['\"]?{0}(?![\w/.:-])"
)
_WAIVED = re.compile(r"\b(?:skip|no need (?:for|to)|(?:don['’]t|do not) (?:bother|need)(?: with| to)?) ([^,;.]+)", re.I)
_DENIAL = re.compile(r"\b(?:never|not)\b|n['’]t\b", re.IGNORECASE)
_WANTS_A_BRANCH = re.compile(r"\b(?:feature|new|separate) branch", re.IGNORECASE)
_ON_THE_TRUNK = re.compile(r"\b(?:commit|push)(?: \w+){0,2} (?:to|on) (?:main|master)\b", re.IGNORECASE)


def actions_against(rule: str, activity: Activity) -> Iterator[Flag]:
    advice = gist(rule)
    yield from _waivers(plain(advice), activity)
    named = _CODE.findall(advice)
    if not named or stance(advice).banned:
        return
    if "outside the sandbox" in advice:
        yield from _ran_in_the_sandbox(named[0], activity)
    else:
        yield from _gone(named, activity)


def _waivers(rule: str, activity: Activity) -> Iterator[Flag]:
    """The person told the agent to do otherwise."""
    own = stance(rule)
    trunk = frozenset(("main", "master") if _WANTS_A_BRANCH.search(rule) and not own.banned else ())
    for clause in activity.clauses_with(own.core | trunk):
        if "?" not in clause.text and (_does_otherwise(own, clause) or (trunk and _skips_the_branch(clause))):
            yield Flag("organizational", clause.cite())


def _does_otherwise(rule: Stance, clause: Clause) -> bool:
    if 2 * len(rule.core.intersection(clause.terms)) < min(len(rule.core), 4):
        return False
    said = stance(plain(clause.text))
    if waived := _WAIVED.search(clause.text):
        # "Never skip the tests" waives nothing.
        named = frozenset(terms(plain(waived[1])))
        meant = not _DENIAL.search(clause.text, 0, waived.start())
        return meant and len(named & rule.wanted & rule.core) >= min(2, max(1, len(rule.core)))
    # The opposite word, with two more of the rule's: "a single round of review" for "multiple rounds of review".
    turned = (
        other for other in with_one_opposite(rule.core) if not rule.banned and not rule.core - other <= said.topic
    )
    return rule.opposes(said) or any(
        other - rule.core <= said.wanted and len(other & said.wanted) >= 3 for other in turned
    )


def _skips_the_branch(clause: Clause) -> bool:
    return any(_ON_THE_TRUNK.search(asked) for asked, _ in polarities(clause.text))


def _gone(named: list[str], activity: Activity) -> Iterator[Flag]:
    """The rule was followed, and the command or folder that it names was not there."""
    names = "|".join(re.escape(word) for span in named for word in span.split())
    missing = re.compile(_MISSING.format(f"(?:{names})"), re.IGNORECASE)
    for use in activity.running(named[0], "failed") if named[0].strip() else ():
        if missing.search(use.call.error):
            yield Flag("maintenance", use.transcript.cite(use.call, use.call.error, "ai-executed"))


def _ran_in_the_sandbox(command: str, activity: Activity) -> Iterator[Flag]:
    """The rule gives away more than is needed. Only a session that has asked to leave a sandbox surely has one."""
    worked = [use for use in activity.running(command, "ok") if not use.call.error and not use.call.escalated]
    transcripts = {id(use.transcript): use.transcript for use in worked}
    sandboxed = {key for key, own in transcripts.items() if any(call.escalated for call in own.calls)}
    inside = (use for use in worked if id(use.transcript) in sandboxed)
    return (Flag("security", own.cite(call, call.command, "ai-executed")) for own, call in inside)
