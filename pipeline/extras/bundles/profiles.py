"""The three redaction profiles."""

import re
from collections.abc import Callable, Sequence

from msgspec import structs

from pipeline.extras.bundles.model import Profile, Step
from pipeline.extras.bundles.personal import without_personal_numbers
from pipeline.text.redact import MASK, redact_evident, removed_values, without_values
from pipeline.text.secret_values import is_distinctive

_EMAIL = re.compile(r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b")
# Claude Code also spells a home folder with dashes, in the names of its project folders.
_ACCOUNT = re.compile(r"(/(?:Users|home)/|\\Users\\{1,2})[\w.-]+|(/-(?:Users|home)-)\w+")
_MOST_PASSES = 8
_MOST_FOLLOWED = 500
Clean = Callable[[str], str]


def scrub(text: str) -> str:
    """Without secrets and personal details. One mask can uncover another match, hence the loop."""
    for _ in range(_MOST_PASSES):
        cleaned = without_personal_numbers(redact_evident(text))
        if "@" in cleaned:
            cleaned = _EMAIL.sub("[EMAIL]", cleaned)
        if "Users" in cleaned or "home" in cleaned:
            cleaned = _ACCOUNT.sub(r"\1\2[USER]", cleaned)
        if cleaned == text:
            break
        text = cleaned
    return text


def clean_text(text: str, profile: Profile) -> str:
    return text if profile == "none" else scrub(text)


def apply_profile(steps: Sequence[Step], profile: Profile, known: Clean = str) -> list[Step]:
    """A secret that its name gives away in one place (`TOKEN=…`) is also removed where it stands bare.

    `known` removes the values that are known as secrets from outside these steps.
    """
    if profile == "none":
        return list(steps)
    with removed_values() as secrets:
        for step in steps:
            _cleaned(step, redact_evident)
    followed = sorted(filter(is_distinctive, secrets))[:_MOST_FOLLOWED]

    def clean(text: str) -> str:
        text = redact_evident(text)
        return scrub(known(without_values(text, [secret for secret in followed if secret in text])))

    return [_cleaned(_skeleton(step) if profile == "full" else step, clean) for step in steps]


def _skeleton(step: Step) -> Step:
    """The person's words, and which tools ran with what outcome."""
    call = step.tool_call and structs.replace(step.tool_call, arguments=None)
    return structs.replace(step, text=step.text if step.kind == "user_message" else "", tool_call=call, observation="")


def _cleaned(step: Step, clean: Clean) -> Step:
    if call := step.tool_call:
        call = structs.replace(
            call,
            name=clean(call.name),
            server=clean(call.server),
            nested=tuple(map(clean, call.nested)),
            arguments=_cleaned_value(call.arguments, "", clean),
        )
    texts = {name: clean(text) for name in ("ts", "text", "observation") if (text := getattr(step, name))}
    return structs.replace(step, tool_call=call, **texts)


def _cleaned_value(value: object, key: str, clean: Clean) -> object:
    if isinstance(value, dict):
        return {clean(name): _cleaned_value(inner, name, clean) for name, inner in value.items()}
    if isinstance(value, list):
        return [_cleaned_value(inner, key, clean) for inner in value]
    # Some secrets are known only by the key that they stand under.
    if key and isinstance(value, str | int) and clean(f'"{key}": "{str(value)[:300]}"').endswith(f'": "{MASK}"'):
        return MASK
    return clean(value) if isinstance(value, str) else value
