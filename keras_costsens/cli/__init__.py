"""The `keras-costsens` command."""

import os
import sys
from collections.abc import Sequence

from keras_costsens.cli import commands
from keras_costsens.cli.arguments import build_parser, protect_minus_signs


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake gives one line and exit status 2."""
    try:
        args = build_parser().parse_args(
            protect_minus_signs(sys.argv[1:] if argv is None else argv)
        )
        getattr(commands, args.command)(args)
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
