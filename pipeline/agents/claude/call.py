"""One question to Claude Code."""

import json
from typing import Any

from pipeline.agents.parts import Ask
from pipeline.clients.answers import Exchange, Request, error_line, failure, parse_json, parse_reply

_SYSTEM_PROMPT = "You analyse the records that you are given, and answer in the JSON form asked for."
_FLAGS = ("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence")
_TOKEN_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def _ask(request: Request) -> dict[str, Any]:
    form = ["--system-prompt", _SYSTEM_PROMPT, "--output-format", "json", "--json-schema", json.dumps(request.schema)]
    done = request.run([*_FLAGS, *form, *request.model_flags])
    result = _result(done.output)
    if result is None:
        raise failure("claude", error_line(done, request.prompt))
    _note_cost(result, request.exchange)
    said = str(result.get("result") or "")
    refused = result.get("stop_reason") == "refusal"
    if done.code or result.get("is_error") or refused:
        errors = " ".join(map(str, result.get("errors") or ()))
        cause = said or errors or done.errors or str(result.get("subtype") or f"exit status {done.code}")
        raise failure("claude", cause, limited=result.get("api_error_status") == 429, refused=refused)
    if isinstance(answer := result.get("structured_output"), dict):
        request.exchange.answer = json.dumps(answer, ensure_ascii=False)
        return answer
    return parse_reply("claude", said, request.exchange)


def _note_cost(result: dict[str, Any], exchange: Exchange) -> None:
    if isinstance(usage := result.get("usage"), dict):
        exchange.tokens = sum(count for name in _TOKEN_COUNTS if isinstance(count := usage.get(name), int))
    if isinstance(dollars := result.get("total_cost_usd"), int | float):
        exchange.dollars = dollars


def _result(output: str) -> dict[str, Any] | None:
    """With its `verbose` setting, Claude Code prints a list of all messages in place of the result alone."""
    if not output.lstrip().startswith(("{", "[{", "[\n")):
        return None
    printed = parse_json(output, "The output of claude")
    if isinstance(printed, dict):
        return printed
    return next((item for item in reversed(printed) if isinstance(item, dict) and item.get("type") == "result"), None)


PART: Ask = _ask
