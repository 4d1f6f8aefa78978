"""The person's settings. They live outside any repository, so a clone cannot change them."""

from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_config_path

from pipeline.errors import BrokenFile


@dataclass(frozen=True)
class Config:
    theme: str = ""
    keys: dict[str, str] = field(default_factory=dict)
    """A binding's id, and the keys that should trigger it."""
    token_budget: int = 2500
    """What an instruction file may cost before `audit` remarks on it."""
    reflect_tool_turns: int = 10
    reflect_user_messages: int = 4
    transcript_folders: tuple[str, ...] = ()
    """Searched as well as the agents' homes."""
    folder_map: dict[str, str] = field(default_factory=dict)
    """A folder as transcripts name it, and the folder that it is on this machine."""
    model_command: str = ""
    """A command line that reads a prompt on stdin and writes a model's answer to stdout."""


def config_path() -> Path:
    return user_config_path("insight-forge", appauthor=False) / "config.yaml"


def load_config() -> Config:
    path = config_path()
    if not path.is_file():
        return Config()
    from pydantic import TypeAdapter, ValidationError

    from pipeline.store.views.document import Unreadable
    from pipeline.store.views.yaml_syntax import compose, read_yaml

    try:
        root = compose(read_yaml(path))
    except Unreadable as error:
        raise BrokenFile(path, error.line, error.cause) from None
    if root is None:
        return Config()
    if root.id != "mapping":
        raise BrokenFile(path, 1, "expected `name: value` lines")
    lines: dict[str, int] = {}
    values: dict[str, object] = {}
    for key, node in root.value:
        name = str(key.value)
        lines[name] = key.start_mark.line + 1
        if name not in Config.__dataclass_fields__:
            raise BrokenFile(path, lines[name], f"`{name}` is not one of {', '.join(Config.__dataclass_fields__)}")
        if name == "transcript_folders" and node.value:  # one folder needs no list
            values[name] = [item.value for item in node.value] if node.id == "sequence" else [node.value]
        elif node.value:
            values[name] = {str(k.value): v.value for k, v in node.value} if node.id == "mapping" else node.value
    try:
        return TypeAdapter(Config).validate_python(values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise BrokenFile(path, lines[name], f"`{name}`: {error.errors()[0]['msg']}") from None
