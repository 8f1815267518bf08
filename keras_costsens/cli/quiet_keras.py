"""Keeps TensorFlow's start-up notices out of the command's standard error."""

import importlib
import os
import sys

from keras_costsens.cli.messages import tell


def import_keras_silently() -> None:
    """TF_CPP_MIN_LOG_LEVEL=0 brings the notices back."""
    if "keras" in sys.modules or os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        return
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as sink:
            os.dup2(sink.fileno(), 2)  # some notices are written before the log level is read
            importlib.import_module("keras")
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def note_missing_saved_model() -> None:
    if sys.modules["keras"].config.backend() != "tensorflow":
        tell("note", "saved_model/ is left out: it needs the TensorFlow back end.")
