"""The `model_command` setting: any program that reads a prompt on stdin and writes the answer to stdout."""

import json
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipeline.clients.answers import Exchange, Schema, error_line, failure, parse_reply
from pipeline.clients.finding import COMMAND, find_program, label_of
from pipeline.clients.process import Finished
from pipeline.errors import ForgeError

_OBJECT = re.compile(r"^\{.*\}", re.DOTALL | re.MULTILINE)


def model_command(line: str, folders: list[Path]) -> list[str]:
    """Its words, split as a shell would. The program is an absolute path, or a name in one of `folders`."""
    setting = "`model_command` in config.yaml"
    try:
        words = [os.path.expanduser(word) for word in shlex.split(line.replace("\\", "/") if os.name == "nt" else line)]
    except ValueError as error:
        raise ForgeError(f"{setting} cannot be read: {error}.") from None
    if not words:
        raise ForgeError(f"{setting} is not set. Give it a command that reads a prompt and prints the answer.")
    named = Path(words[0])
    if named.is_absolute():
        program = named if named.is_file() else None
    else:
        program = find_program(words[0], folders) if words[0] == named.name else None
    if program is None:
        raise ForgeError(f"{setting} names {named}, which was not found. Give its absolute path.")
    return [str(program), *words[1:]]


def ask_command(prompt: str, schema: Schema, run: Callable[[str], Finished], exchange: Exchange) -> dict[str, Any]:
    if (form := json.dumps(schema, separators=(",", ":"))) not in prompt:
        prompt += f"\nAnswer with one JSON object and nothing else. Its schema:\n\n{form}\n"
    done = run(prompt)
    if done.code:
        raise failure(label_of(COMMAND), error_line(done, prompt))
    # Without a schema to hold it, a model may think aloud before it answers.
    found = _OBJECT.search(done.output)
    return parse_reply(label_of(COMMAND), found[0] if found else done.output, exchange)
