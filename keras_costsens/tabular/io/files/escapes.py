"""Characters that XML cannot hold, which xlsx spells as `_x000D_`."""

import re

# XML would turn a carriage return into a line feed, and an underscore may look like an escape.
_TO_ESCAPE = re.compile("[\0-\b\v-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")


def escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    # Each escape is a unit of UTF-16, so an emoji takes two.
    units = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
