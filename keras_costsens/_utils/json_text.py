"""JSON that any parser takes."""

import dataclasses
import json
import math
from typing import Any


def to_json(value: Any) -> str:
    """Records become objects, NumPy values plain ones, and undefined numbers null."""
    return json.dumps(_plain(value), indent=2, allow_nan=False) + "\n"


def _plain(item: Any) -> Any:
    if dataclasses.is_dataclass(item):
        item = vars(item)
    elif hasattr(item, "tolist"):
        item = item.tolist()
    if isinstance(item, dict):
        return {key: _plain(entry) for key, entry in item.items()}
    if isinstance(item, list | tuple):
        return [_plain(entry) for entry in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item
