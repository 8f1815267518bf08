"""JSON that any parser takes, and the records that it holds."""

import contextlib
import dataclasses
import json
import math
import types
import typing
from typing import Any

_JSON_TYPES: dict[Any, Any] = {str: str, int: int, bool: int, float: (int, float)}


def to_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2, allow_nan=False) + "\n"


def plain(item: Any) -> Any:
    """Records become dicts, NumPy values plain ones, and undefined numbers None.

    A record's private fields are left out, and one such as `class_` loses its underscore.
    """
    if dataclasses.is_dataclass(item):
        names = (field.name for field in dataclasses.fields(item) if field.name[0] != "_")
        item = {name.rstrip("_"): getattr(item, name) for name in names}
    elif hasattr(item, "tolist"):
        item = item.tolist()
    if isinstance(item, dict):
        return {key: plain(entry) for key, entry in item.items()}
    if isinstance(item, list | tuple):
        return [plain(entry) for entry in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item


def from_plain(kind: Any, item: Any, name: str) -> Any:
    """The reverse of `plain`, for a type annotation. What does not fit is named in an error."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:
        return item
    if origin is types.UnionType:
        if item is None and types.NoneType in parts:
            return None
        for part in parts[1:]:
            with contextlib.suppress(ValueError):
                return from_plain(part, item, name)
        return from_plain(parts[0], item, name)
    if dataclasses.is_dataclass(kind) and isinstance(item, dict):
        return _record(kind, item)
    if origin is dict and isinstance(item, dict):
        return {key: from_plain(parts[1], entry, name) for key, entry in item.items()}
    if origin not in (None, dict) and isinstance(item, list):
        return [from_plain(parts[0], entry, name) for entry in item]
    if isinstance(item, _JSON_TYPES.get(kind, ())):
        return item
    raise ValueError(f"{name!r} cannot be {json.dumps(item)[:40]}")


def _record(kind: Any, item: dict[str, Any]) -> Any:
    fields = {field.name: field.type for field in dataclasses.fields(kind)}
    return kind(**{key: from_plain(fields[key], item[key], key) for key in fields if key in item})
