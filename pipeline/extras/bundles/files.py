"""Saves and loads bundles."""

import codecs
from pathlib import Path

import msgspec

from pipeline.errors import ForgeError
from pipeline.extras.bundles.model import Bundle
from pipeline.extras.bundles.recording import SIZE_LIMIT
from pipeline.store.files import require_replaceable, write_whole
from pipeline.text.invisible import escaped_in_json
from pipeline.text.literal import one_line
from pipeline.text.redact import redact

_DEEPEST = 200


def default_name(bundle: Bundle) -> str:
    return f"{bundle.manifest.slug}-{bundle.manifest.skill_id[:8]}.bundle.json"


def save_bundle(bundle: Bundle, path: Path) -> None:
    require_replaceable(path, load_bundle, "a bundle")
    content = escaped_in_json(msgspec.json.format(msgspec.json.encode(bundle), indent=1)) + b"\n"
    if len(content) > SIZE_LIMIT:
        raise ForgeError(f"The bundle would be larger than {SIZE_LIMIT >> 20} MB. Use the profile `full`.")
    write_whole(path, content)


def load_bundle(path: Path) -> Bundle:
    if not path.is_file():
        raise ForgeError(f"{path} is not a file. Name one that `insight-forge bundle create` wrote.")
    if path.stat().st_size > SIZE_LIMIT:
        raise ForgeError(f"{path} is larger than {SIZE_LIMIT >> 20} MB, the limit for a bundle. Check the name.")
    try:
        bundle = msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8), type=Bundle)
        _check_depth([step.tool_call.arguments for step in bundle.trace.steps if step.tool_call])
    except (ValueError, RecursionError) as error:
        cause = one_line(redact(str(error)), 200)
        raise ForgeError(
            f"{path} is not a bundle: {cause}. Make it again with `insight-forge bundle create`."
        ) from None
    return bundle


def _check_depth(values: list[object]) -> None:
    for _ in range(_DEEPEST):
        lists = [list(value.values()) if isinstance(value, dict) else value for value in values]
        values = [inner for value in lists if isinstance(value, list) for inner in value]
    if values:
        raise ValueError(f"arguments are nested more than {_DEEPEST} deep")
