"""Keeps TensorFlow's start-up notices out of the command line's standard error.

The package imports Keras before `cli.main` gets to run, so this has to happen on import. Programs
that use the library keep their logging as it is. TF_CPP_MIN_LOG_LEVEL=0 brings the notices back.
"""

import importlib
import os
import sys
from pathlib import Path


def _started_as_command() -> bool:
    program = sys.argv[0] if sys.argv else ""
    as_module = program == "-m" and "keras_costsens" in sys.orig_argv[: -len(sys.argv) + 1 or None]
    return as_module or Path(program).stem == "keras-costsens"


def _import_keras_silently() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as sink:
            os.dup2(sink.fileno(), 2)  # some notices are written before the log level is read
            importlib.import_module("keras")
    finally:
        os.dup2(saved, 2)
        os.close(saved)


if _started_as_command() and os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "0":
    _import_keras_silently()
