"""Some builds of HiGHS print a line for their developers, straight to standard output."""

import contextlib
import os
import re
import tempfile
import threading
from collections.abc import Iterator

_STANDARD_OUTPUT = 1
_ONE_AT_A_TIME = threading.Lock()


@contextlib.contextmanager
def without_solver_output() -> Iterator[None]:
    """That line would spoil CSV or JSON. What other threads print meanwhile is only delayed."""
    with _ONE_AT_A_TIME, tempfile.TemporaryFile() as caught:
        original = os.dup(_STANDARD_OUTPUT)
        os.dup2(caught.fileno(), _STANDARD_OUTPUT)
        try:
            yield
        finally:
            os.dup2(original, _STANDARD_OUTPUT)
            caught.seek(0)
            with open(original, "wb") as output:
                output.write(re.sub(rb"HighsMipSolver.*\n", b"", caught.read()))
