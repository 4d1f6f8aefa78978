"""The guard that a rule's own words give, where they leave no doubt. The rest is left to a model or a person."""

import re
from functools import lru_cache

from msgspec import structs

from pipeline.errors import ForgeError
from pipeline.stages.guards.bans import TOOLS, bans_in
from pipeline.stages.guards.syntax import check_from
from pipeline.store.checks import Act, Check
from pipeline.text.lazy import regex
from pipeline.text.stance import polarities

_SPAN = regex(r"`([^`]+)`")
_SPANS = r"`[^`]+`(?: or `[^`]+`)*"
_MOMENTS = {
    r"commit(?:s|ting)?|(?:making|creating) (?:a |any )?commits?": "git commit",
    r"push(?:es|ing)?": "git push",
    r"(?:(?:open|creat|submitt?|rais)(?:ing|e)? )?(?:an? |the |any )?(?:PR|pull request)s?": "gh pr create",
}
_MOMENT = (
    rf"(?:you |each |every |any |a |running |trying to )*(?:`[^`]+`|{'|'.join(_MOMENTS)})"
    r"(?: (?:any |your )?(?:code|changes))?"
)
_WHEN = rf"(?P<when>{_MOMENT}(?:(?: or |/){_MOMENT})?)"
_ALWAYS = r"(?:(?:always|you must|must|please|make sure to|remember to|be sure to|ensure you) )*"
# Each of several steps is needed.
_COMMANDS = rf"(?P<command>{_SPANS}|`[^`]+`(?:(?:,? and|,? then|,) `[^`]+`)+)"
_AND_FIX = (
    r"(?: and (?:fix|stage|resolve|`git add`) (?:any|all|the) (?:\w+ )?(?:errors|issues|fixes|failures|warnings))?"
)
_STEP = rf"{_ALWAYS}(?:run {_COMMANDS}{_AND_FIX}|update (?P<edit>`[^`]+`|CHANGELOG\.md))(?: locally| first)?"
_REASON = (
    r"(?:(?: to (?:ensure|catch|verify|check|avoid|make sure)| because| so that|(?:[;:]| [-–—]+) CI\b"
    # A step that cured a failure may be needed only at times.
    r"|; it\b(?! has failed| is not on the PATH)) .*)?[.!]?"
)
_BEFORE = [
    regex(form + _REASON, re.IGNORECASE)
    for form in (
        rf"{_STEP},? (?:before|prior to) {_WHEN}",
        rf"{_ALWAYS}before {_WHEN}[,:] {_STEP}",
        rf"(?:never|do not|don['’]t) {_WHEN} without (?:first )?running {_COMMANDS}(?: first)?",
        rf"{_COMMANDS} must (?:all |both )?(?:pass|succeed) before {_WHEN}",
        rf"{_ALWAYS}(?:ensure|make sure)(?: that)? {_COMMANDS} (?:pass(?:es)?|succeeds?) before {_WHEN}",
    )
]
_AFTER = regex(
    rf"{_STEP},? (?:after|whenever|when) (?:you )?(?:chang|edit|modify|touch)(?:e|ing)? "
    rf"(?:(?:any )?(?:files? |anything )(?:in|under) )?(?P<changed>{_SPANS}){_REASON}",
    re.IGNORECASE,
)
_GENERATED = r"(?:auto-?)?generated\b"
_NEVER_EDIT = r"(?:never|do not|don['’]t) (?:manually |directly |hand-)?(?:edit|modify)"
_BY_HAND = r"(?: directly| manually| by hand)?"
_NO_EDITS = [
    regex(form, re.IGNORECASE)
    for form in (
        rf"{_NEVER_EDIT} (?:the )?(?:generated )?(?:(?:files?|anything) (?:in|under) )?(?P<edit>{_SPANS})(?: files?)?"
        rf"{_BY_HAND}(?:(?:[;:,]| [-–—]+) (?:it is|it['’]s|they are|they['’]re) {_GENERATED}.*)?[.!]?",
        rf"(?P<edit>`[^`]+`) (?:is|are) {_GENERATED}(?: (?:by|from) `[^`]+`)?(?:[;:,]| [-–—]+) (?:so )?{_NEVER_EDIT}"
        rf"(?: it| them)?{_BY_HAND}[.!]?",
    )
]
# A label that names an activity is a mere title. Any other, such as "Frontend:", may limit where the rule holds.
_TITLE = regex(
    r"^(?:(?:code |type[ -]?)?(?:tests?|testing|lint(?:ing)?|format(?:ting)?|check(?:s|ing)?|quality)|build|git"
    r"|commits?|package manager): +",
    re.IGNORECASE,
)
CHECKLIST = regex(rf"\W*(?:before {_WHEN}(?: \(required\)|,? (?:always )?(?:run|do)(?: the following)?)?)\W*", re.I)
_PATH = regex(r"[\w.*/{},@-]*[./][\w.*/{},@-]*")
_COMMAND = regex(rf"^(?:{TOOLS}|make|just|mise|go|node|gradle|mvn|ssh|helm|\./\S+)(?: |$)|(?:^| )--?[a-z]")
_SAYS_RUN = regex(r"(?<![`\w])(?:run|running|execute)(?![`\w])", re.IGNORECASE)
_READS_PROSE = regex(r"docs?\b|markdown|\bmd|spell|prettier|pre-commit")
_CHOSEN = regex(r"\b(?:use|run|prefer) (?:`([^`]+)`|(npm|pnpm|yarn|bun|uv run|uv|poetry|rg)\b)", re.IGNORECASE)
# The wordings of command lessons, whose evidence is that the command fails.
_REPLACED = regex(r"Run `([^`]+)` instead of `([^`]+)`, which a hook refuses\.")
_MISSING = regex(r"Run `([^`]+)`; `([\w.-]+)` is not on the PATH\.")
_NO_OPTION = [
    regex(
        r"Leave `(?P<option>-[^`]+)` out of `(?P<command>[^`]+)`(?:, which rejects it|; it has no `-[^`]+` option)\."
    ),
    regex(r"(?:Use `[^`]+`; )?`(?P<command>[^`]+)` (?:rejects|has no) `(?P<option>-[^`]+)`(?: option)?\."),
]
_KNOWN_ERRORS = {
    "Quote globs and URLs ": "no matches found",
    "Here-documents fail in the sandbox": "temp file for here document",
    "Zsh fails on an unquoted word that starts with `=`": "== not found",
}


def certain_check(rule: str) -> Check | None:
    """The first, for a rule that asks for several steps."""
    return next(iter(certain_checks(rule)), None)


@lru_cache(maxsize=4096)
def certain_checks(rule: str, title: str = "") -> tuple[Check, ...]:
    """`title` introduces the rule's list. Under "Before committing", "Run `make test`" is a whole rule."""
    text = rule.replace("**", "").strip() if "`" not in rule else re.sub(r"\*\*(?=(?:[^`]*`[^`]*`)*[^`]*$)", "", rule)
    text = _TITLE.sub("", text)
    moment = CHECKLIST.fullmatch(title) if title else None
    found = _steps(text) or (moment and _steps(f"Before {moment['when']}: {text}"))
    fields = None if found else _from_a_failure(text) or _edit_ban(text) or _command_ban(text)
    try:
        return tuple(with_usual_edits(check_from(own)) for own in found or ([fields] if fields else []))
    except ForgeError:  # it names shell syntax or a placeholder
        return ()


def with_usual_edits(check: Check) -> Check:
    """A change to Markdown alone does not call for the tests or the build, unless the guard says which edits count."""
    needed = " ".join(check.needs.command)
    if check.kind != "before" or check.on.edit or not needed or _READS_PROSE.search(needed):
        return check
    return structs.replace(check, on=Act(check.on.command, ("!*.md",)))


def _steps(rule: str) -> list[dict[str, object]]:
    if "`" not in rule and "changelog" not in rule.lower():
        return []
    if found := next(filter(None, (form.fullmatch(rule) for form in _BEFORE)), None):
        moments = _SPAN.findall(found["when"])
        plain = _SPAN.sub("", found["when"])
        moments += [command for words, command in _MOMENTS.items() if re.search(rf"\b(?:{words})\b", plain, re.I)]
        return [{"before": {"command": moments, "needs": needs}} for needs in _needs(found)]
    if (found := _AFTER.fullmatch(rule)) and all(map(_PATH.fullmatch, changed := _SPAN.findall(found["changed"]))):
        return [{"after": {"edit": changed, "needs": needs}} for needs in _needs(found)]
    return []


def _needs(found: re.Match[str]) -> list[dict[str, object]]:
    if not found["command"]:
        return [{"edit": found["edit"].strip("`")}]
    spans = _SPAN.findall(found["command"])
    if "` or `" not in found["command"]:
        spans = [step for span in spans for step in span.split(" && ")]
    if any(re.match(r"cd |source |export |git add\b", span) for span in spans):
        return []
    if all(span[0] == "/" and " " not in span and span.count("/") == 1 for span in spans):
        kind = "use"
    elif any(span[0] == "/" for span in spans):
        return []
    else:
        kind = "command"
    return [{kind: spans}] if "` or `" in found["command"] else [{kind: span} for span in spans]


def _edit_ban(rule: str) -> dict[str, object] | None:
    found = next(filter(None, (form.fullmatch(rule) for form in _NO_EDITS)), None) if "`" in rule else None
    paths = _SPAN.findall(found["edit"]) if found else []
    return {"never": {"edit": paths}} if paths and all(map(_PATH.fullmatch, paths)) else None


def _command_ban(rule: str) -> dict[str, object] | None:
    bans = [ban.command for ban in bans_in(rule) if _is_surely_a_command(ban.command, rule)]
    if not bans:
        return None
    chosen = [a or b.lower() for wanted, _ in polarities(rule) for a, b in _CHOSEN.findall(wanted)]
    # Without the banned option, the same command keeps the rule.
    plain = [ban.partition(" -")[0] for ban in bans if " -" in ban and not ban.startswith("rm ")]
    instead = [own for own in chosen if re.fullmatch(r"\w[\w ./:=@+-]*", own) and own not in bans] or plain
    return {"never": {"command": bans, "instead": instead}}


def _is_surely_a_command(words: str, rule: str) -> bool:
    """Code spans also hold the names of functions, types and files."""
    return bool(_COMMAND.search(words) or _SAYS_RUN.search(_SPAN.sub("``", rule)))


def _from_a_failure(rule: str) -> dict[str, object] | None:
    if found := _REPLACED.fullmatch(rule):
        return {"never": {"command": found[2], "instead": found[1]}}
    if found := _MISSING.fullmatch(rule):
        return {"never": {"command": found[2], "instead": found[1].split()[0], "bare": True}}
    if found := next(filter(None, (form.fullmatch(rule) for form in _NO_OPTION)), None):
        return {"never": {"command": f"{found['command']} {found['option']}", "instead": found["command"]}}
    text = next((error for start, error in _KNOWN_ERRORS.items() if rule.startswith(start)), None)
    return {"on_error": {"text": text}} if text else None
