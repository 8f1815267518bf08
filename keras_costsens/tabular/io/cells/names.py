"""Matching the names that people type to the names in their files."""

import difflib
import functools
import unicodedata
from collections.abc import Iterable, Sequence

MAX_COLUMNS = 2000


@functools.lru_cache(maxsize=2 * MAX_COLUMNS)
def _plain_name(name: str) -> str:
    return plain(name)


def plain(name: object) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", str(name)).lower().split())


def lookup(name: str, available: Sequence[str]) -> str | None:
    """The entry spelled exactly so, or else the one that differs only in case and spaces."""
    if name in available:
        return name
    wanted = plain(name)
    matches = [candidate for candidate in available if _plain_name(candidate) == wanted]
    if len(matches) > 1:
        raise ValueError(f"{name!r} could mean {listing(matches, 'or')}. Spell it exactly.")
    return matches[0] if matches else None


def find(name: str, available: Sequence[str], problem: str = "There is no column") -> str:
    """As `lookup`, with an error that suggests the nearest name."""
    match = lookup(name, available)
    if match is None:
        raise ValueError(f"{problem} {name!r}. {suggestion(name, available)}")
    return match


def find_all(given: Sequence[str], available: Sequence[str]) -> list[str]:
    """Columns from arguments, each one name or several between commas."""
    found = []
    for text in given:
        parts = [text] if lookup(text, available) else text.split(",")
        found += [find(name, available) for name in parts]
    return list(dict.fromkeys(found))


def find_trusted(given: str | Sequence[str], available: Sequence[str]) -> list[str]:
    """As `find_all`, where `*` stands for every column."""
    given = [given] if isinstance(given, str) else list(given)
    return ["*"] if "*" in given else find_all(given, available)


def is_among(name: str, listed: Sequence[str]) -> bool:
    return "*" in listed or plain(name) in map(plain, listed)


def suggestion(name: str, available: Sequence[str]) -> str:
    by_plain = {plain(candidate): candidate for candidate in available}
    nearest = difflib.get_close_matches(plain(name)[:200], by_plain, n=1)
    return f"Did you mean {by_plain[nearest[0]]!r}?" if nearest else f"Found: {listing(available)}."


def listing(names: Iterable[object], last: str = "and", most: int = 12) -> str:
    shown = [repr(str(name)[:60]) for name in names]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    if len(shown) < 2:
        return shown[0] if shown else "none"
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}"


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
