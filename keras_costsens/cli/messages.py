"""The library's messages on standard error, with flags in place of its arguments."""

import ast
import contextlib
import logging
import re
import shlex
import sys
from collections.abc import Iterator
from typing import Any

from keras_costsens._utils.notes import LOGGER
from keras_costsens._utils.terminal import printable
from keras_costsens.cli.flags import FLAGS, spelled

_FLAGS = {name: spelled(name) for name in FLAGS} | {
    "costs": "--cost DECISION TRUTH EXPR or --cost-matrix",
    "numbers": "--set",
    "limits": "--limit or --budget",
}
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""
# What stands in quotes is the user's own text, and may have backticks too.
_ARGUMENT = re.compile(rf"`(?P<name>\w+)(?:=(?P<value>(?:{_QUOTED}|[^`])+))?`|{_QUOTED}")


def with_flags(message: str) -> str:
    """Such as "--ignore id 'last name'" for "`ignore=['id', 'last name']`"."""

    def reworded(found: re.Match[str]) -> str:
        if found["name"] not in _FLAGS:
            return found[0]
        if found["value"] is None:
            return _FLAGS[found["name"]]
        try:
            return " ".join([_FLAGS[found["name"]], *_words(ast.literal_eval(found["value"]))])
        except (ValueError, SyntaxError):
            return found[0]

    return _ARGUMENT.sub(reworded, message)


def _words(value: Any) -> list[str]:
    """Ready to paste into a shell."""
    if isinstance(value, dict):
        value = ",".join(f"{key}={each}" for key, each in value.items())
    values = [] if value is True else value if isinstance(value, list) else [value]
    return [shlex.quote(str(each)) if each != "" else '""' for each in values]


def tell(kind: str, message: str) -> None:
    print(f"{kind}: {printable(with_flags(message))}", file=sys.stderr)


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell("warning" if record.levelno >= logging.WARNING else "note", record.getMessage())


@contextlib.contextmanager
def telling_notes() -> Iterator[None]:
    """Print what the library logs, and keep it from any other handler."""
    handler = _Teller()
    level, propagates = LOGGER.level, LOGGER.propagate
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    LOGGER.propagate = False
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(level)
        LOGGER.propagate = propagates
