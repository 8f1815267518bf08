"""Letting clean-up code run when the process is told to stop."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextlib.contextmanager
def unwind_on_termination() -> Iterator[None]:
    """On SIGTERM or SIGHUP, unwind the block first, and then die of the signal as usual.

    A program that handles these signals itself is left alone.
    """
    received: list[int] = []

    def unwind(number: int, frame: Any) -> None:
        received.append(number)
        if len(received) == 1:  # a second signal must not cut the clean-up short
            raise SystemExit(128 + number)

    taken = []
    if threading.current_thread() is threading.main_thread():
        taken = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
