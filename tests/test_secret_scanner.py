"""Compares redaction with Kingfisher's rules, offline. Each token is made up from a rule's own pattern."""

import random
import re
import string
import warnings
from re import _parser

import pytest

from pipeline.text.redact import redact

kingfisher = pytest.importorskip("kingfisher_sdk")
CATEGORIES = {"CATEGORY_DIGIT": string.digits, "CATEGORY_WORD": string.ascii_letters + string.digits}


def made_up(parsed, rng):
    return "".join(made_up_part(str(kind), value, rng) for kind, value in parsed)


def made_up_part(kind, value, rng):
    match kind:
        case "LITERAL":
            return chr(value)
        case "IN":
            return rng.choice("".join(characters(str(kind), item) for kind, item in value))
        case "MAX_REPEAT" | "MIN_REPEAT":
            low, high, inner = value
            return "".join(made_up(inner, rng) for _ in range(low and min(high, max(low, 24))))
        case "SUBPATTERN":
            return made_up(value[-1], rng)
        case "BRANCH":
            return made_up(rng.choice(value[1]), rng)
    return ""


def characters(kind, item):
    if kind == "RANGE":
        return "".join(map(chr, range(item[0], item[1] + 1)))
    return chr(item) if kind == "LITERAL" else CATEGORIES.get(str(item), " ")


@pytest.fixture(scope="module")
def findings():
    """For each rule that reports its own made-up text: the text, and the secret in it."""
    rules = kingfisher.Rules(cache=False)
    scanner, found = kingfisher.Scanner(rules, base64=False), {}
    for rule in (entry["id"] for entry in rules.metadata() if entry["visible"]):
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = _parser.parse(rules.detail(rule)["pattern"].replace("(?i)", ""))
        except re.error:
            continue
        text = made_up(parsed, random.Random(rule))
        for finding in scanner.scan(text):
            if finding.rule_id == rule and len(finding.secret) >= 16:
                found[rule] = text, finding.secret
    assert len(found) > 200
    return found


def survives(secret, text):
    kept = redact(text)
    return (
        any(secret[start : start + 16] in kept for start in range(len(secret) // 2, len(secret) - 15)) or secret in kept
    )


def test_a_token_that_the_scanner_knows_is_removed_when_it_is_named(findings):
    tokens = {rule: secret for rule, (_, secret) in findings.items() if re.fullmatch(r"[\w+/=.-]+", secret)}
    for form in ("SERVICE_TOKEN={}", "the api key is {}"):
        assert [rule for rule, secret in tokens.items() if survives(secret, form.format(secret))] == []


def test_most_tokens_with_a_shape_of_their_own_are_removed_when_they_stand_alone(findings):
    alone = {rule: secret for rule, (text, secret) in findings.items() if len(text) - len(secret) <= 3}
    missed = [rule for rule, secret in alone.items() if survives(secret, f"try {secret} now")]
    print(f"{len(alone) - len(missed)} of {len(alone)} removed; missed: {missed}")
    assert len(missed) <= len(alone) * 0.15
