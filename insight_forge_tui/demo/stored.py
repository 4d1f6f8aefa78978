"""Stands for a client in the demo. It starts no program, and its stored answer is checked like any other."""

import re
from pathlib import Path
from typing import Any

import yaml

from pipeline.clients.answers import Schema
from pipeline.clients.client import Client


class StoredClient(Client):
    def ask(self, prompt: str, schema: Schema) -> dict[str, Any]:
        answer: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("answer.yaml").read_bytes())
        for item in answer["lessons"] + answer["written"]:
            for name in item.keys() & {"evidence", "against"}:
                item[name] = [cited for quote in item[name] for cited in _citations(prompt, quote)]
            for name in item.keys() & {"line", "other"}:
                item[name] = _line(prompt, item[name])
        return answer

    def cost(self) -> str:
        return "That was a stored answer: no model was called."


def _citations(packet: str, quote: str) -> list[dict[str, str]]:
    refs = re.findall(rf"^ *([TFW]\d+) .*(?:\n +[$!].*)*{re.escape(quote)}", packet, re.MULTILINE | re.IGNORECASE)
    return [{"ref": ref, "quote": quote} for ref in refs]


def _line(packet: str, quote: str) -> dict[str, str]:
    """The line may have moved, if a diff was accepted before the call."""
    found = re.search(rf"^(\d+)\|.*{re.escape(quote)}", packet, re.MULTILINE | re.IGNORECASE)
    return {"ref": f"AGENTS.md:{found[1] if found else 0}", "quote": quote}
