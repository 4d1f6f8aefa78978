"""Pydantic models of the readable files. Loaded only when somebody has edited one."""

from functools import cache
from typing import Any, get_args, get_origin

from msgspec import structs
from pydantic import BaseModel, ValidationError, create_model

from pipeline.store.records import Record
from pipeline.store.views.document import Block, Plain, Unreadable
from pipeline.store.views.layout import FileLayout
from pipeline.text.literal import one_line
from pipeline.text.redact import redact


@cache
def model(kind: type[Record]) -> type[BaseModel]:
    """The record's own fields and types, each optional, since an edit names only some."""
    fields: dict[str, Any] = {f.name: (f.type, None) for f in structs.fields(kind) if _is_plain(f.type)}
    return create_model(kind.__name__, **fields)


def _is_plain(annotation: Any) -> bool:
    return not any(hasattr(part, "__struct_fields__") for part in (annotation, *get_args(annotation)))


def validate(view: FileLayout, block: Block, labels: list[str]) -> dict[str, Any]:
    """The given fields of a block as typed, redacted values, by attribute."""
    schema = model(view.kind)
    editable = {view.fields[label]: label for label in labels if view.fields[label] in schema.model_fields}
    values = {
        name: _prepared(block.fields[label].value, schema.model_fields[name].annotation)
        for name, label in editable.items()
    }
    if "rule" in values:
        if not values["rule"]:
            raise Unreadable(block.fields[editable["rule"]].line, f"`{editable['rule']}` is empty")
        values["rule"] = one_line(values["rule"]) if isinstance(values["rule"], str) else values["rule"]
    try:
        return schema.model_validate(values).model_dump(exclude_unset=True)
    except ValidationError as error:
        first = error.errors()[0]
        label = editable[str(first["loc"][0])]
        raise Unreadable(block.fields[label].line, f"`{label}`: {first['msg']}") from None


def _prepared(value: Plain, annotation: Any) -> Any:
    if isinstance(value, list):
        return [redact(item) for item in value]
    if get_origin(annotation) is tuple:
        return [item.strip() for item in redact(value.strip("[]")).split(",") if item.strip()]
    return None if not value and type(None) in get_args(annotation) else redact(value)
