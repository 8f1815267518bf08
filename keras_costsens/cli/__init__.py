"""The `keras-costsens` command."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from keras_costsens.cli.grammar import parse
from keras_costsens.cli.messages import tell, telling_notes


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake gives one line and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its code page may lack a class's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = sys.argv[1:] if argv is None else argv
        with telling_notes():
            _run(parse(arguments))
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, MemoryError) as error:
        if os.environ.get("KERAS_COSTSENS_TRACEBACK"):
            raise
        tell("keras-costsens: error", " ".join(str(error).split("\n")))
        return 2
    except KeyboardInterrupt:
        print("keras-costsens: interrupted", file=sys.stderr)
        return 130
    return 0


def _run(args: Namespace) -> None:
    """The library is imported only now, so that the help is quick."""
    from keras_costsens.cli import commands

    if args.command in ("compare", "fit"):
        from keras_costsens.cli import built_in

        if built_in.is_built_in(args):
            getattr(built_in, args.command)(args)
            return
    getattr(commands, args.command)(args)
