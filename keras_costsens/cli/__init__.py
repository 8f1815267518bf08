"""The `keras-costsens` command."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from keras_costsens._utils.advice import on_command_line
from keras_costsens._utils.terminal import printable
from keras_costsens.cli.arguments import parse
from keras_costsens.cli.quiet import import_keras_silently


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake gives one line and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its code page may lack a class's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = sys.argv[1:] if argv is None else argv
        with on_command_line():
            _run(parse(arguments))
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, MemoryError) as error:
        if os.environ.get("KERAS_COSTSENS_TRACEBACK"):
            raise
        message = printable(" ".join(str(error).split("\n")))
        print(f"keras-costsens: error: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("keras-costsens: interrupted", file=sys.stderr)
        return 130
    return 0


def _run(args: Namespace) -> None:
    """Each command loads what it needs, and no more."""
    if args.command == "decide":
        from keras_costsens.cli import deciding

        deciding.decide(args)
        return
    if args.command == "evaluate":
        from keras_costsens.cli import evaluating

        evaluating.evaluate(args)
        return
    import_keras_silently()
    from keras_costsens.cli import training

    if args.command == "fit":
        training.fit(args)
    else:
        training.compare(args)
