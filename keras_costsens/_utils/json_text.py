"""JSON that any parser takes."""

import dataclasses
import json
import math
from typing import Any


def to_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2, allow_nan=False) + "\n"


def plain(item: Any) -> Any:
    """Records become dicts, NumPy values plain ones, and undefined numbers None."""
    if dataclasses.is_dataclass(item):
        item = {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
    elif hasattr(item, "tolist"):
        item = item.tolist()
    if isinstance(item, dict):
        return {key: plain(entry) for key, entry in item.items()}
    if isinstance(item, list | tuple):
        return [plain(entry) for entry in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item
