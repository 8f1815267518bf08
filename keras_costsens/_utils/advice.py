"""A message names the argument in Python, and the flag on the command line."""

import contextlib
import contextvars
from collections.abc import Iterator

_ON_COMMAND_LINE = contextvars.ContextVar("on_command_line", default=False)


def advice(python: str, command: str) -> str:
    """The text that suits whoever is calling."""
    return command if _ON_COMMAND_LINE.get() else python


@contextlib.contextmanager
def on_command_line() -> Iterator[None]:
    token = _ON_COMMAND_LINE.set(True)
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)
