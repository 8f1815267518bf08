"""The `keras-costsens` command."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from keras_costsens._utils.advice import on_command_line
from keras_costsens.cli.arguments import build_parser, protect_minus_signs
from keras_costsens.cli.quiet import import_keras_silently


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake gives one line and exit status 2."""
    try:
        arguments = protect_minus_signs(sys.argv[1:] if argv is None else argv)
        with on_command_line():
            _run(build_parser().parse_args(arguments))
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, MemoryError) as error:
        if os.environ.get("KERAS_COSTSENS_TRACEBACK"):
            raise
        print(f"keras-costsens: error: {' '.join(str(error).splitlines())}", file=sys.stderr)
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
    import_keras_silently()
    from keras_costsens.cli import training

    if args.command == "fit":
        training.fit(args)
    else:
        training.compare(args)
