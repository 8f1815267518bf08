"""The currency or unit of a column of numbers. None is ever converted."""

import re
import unicodedata
from collections.abc import Set

from keras_costsens.tabular.io.cells import names

# These two may not share a column: 5 beside 5% is surely not 500%.
PERCENT, PLAIN = "%", "plain numbers"
_CODES = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|brl|mxn|sek|nok|dkk|pln|czk|huf|zar|kr|z\u0142"
CURRENCY = rf"(?:us|[racs])?\p{{Sc}}|{_CODES}"
# Any word after a space. Without the space, only a known one: 871xx and 12b are codes.
_KNOWN = (
    "[km]g|[kcm]m|ml|mi|mph|km/h|kmpl|kwh?|b?hp|cc|lbs?|oz|ft|sq[.]? ?(?:ft|k?m|mi)|m[2²]"
    "|[kmgt]b|°[cf]?|ms|secs?|mins?|hrs?|hours?|days?|weeks?|mos?|months?|yrs?|years?"
)
_LETTERS = "a-z\u00b5\u00c0-\u1fff\u3040-\ud7a3"  # Unicode's own class is slow to compile
WORD = rf" [{_LETTERS}°][{_LETTERS}²³./]*| ?(?:{_KNOWN})"
# Leaving one of these out would change the amount.
MULTIPLIER = (
    r" (k|[mb]n|mi[lo]+|mrd|tsd|thousands?|[mb]illions?|lakhs?|crores?|cents?|pence|[cd]r"
    r"|percent|pct|bps?)\.?$"
)
_SAME = {
    **{"usd": "$", "us$": "$", "eur": "€", "euro": "€", "dollar": "$", "gbp": "£", "inr": "₹"},
    **{"jpy": "¥", "yr": "year", "mo": "month", "mth": "month", "hr": "hour", "h": "hour"},
}


def _key(unit: str) -> str:
    singular = re.sub(r"(?<=\w\w)(s|e[ns]?)?\.?$", "", unit)
    return _SAME.get(unit) or _SAME.get(singular) or singular


def is_currency(unit: str) -> bool:
    return unit in _CODES.split("|") or unicodedata.category(_key(unit)[-1]) == "Sc"


def named(units: Set[str]) -> list[str]:
    """The currencies and words among `units`, one spelling for each."""
    by_key = {_key(unit): unit for unit in sorted(units - {PERCENT, PLAIN})}
    return sorted(by_key.values())


def only(column: str, units: Set[str], trained: str | None) -> str | None:
    """A column's one unit, if it shows one. `trained` is the one that the training rows had."""
    found = [*named(units), *units & {PERCENT}]
    if len(found) > 1:
        raise ValueError(f"Column {column!r} mixes {names.listing(found)}.")
    if {PERCENT, PLAIN} <= units:
        raise ValueError(f"Column {column!r} mixes '%' and 'plain numbers'.")
    if found and trained and _key(found[0]) != _key(trained):
        raise ValueError(
            f"Column {column!r} is in {found[0]!r}, but in training it was in {trained!r}. "
            "Convert it, as units and currencies are not converted here. If its numbers are right "
            f"as they are, give `trust={column!r}`."
        )
    return found[0] if found else None
