"""The command `decide`, which needs no Keras."""

import sys
from argparse import Namespace

from keras_costsens.cli.common import request, tell
from keras_costsens.workflows.decide import decide_to_file, decide_to_stream


def decide(args: Namespace) -> None:
    rows, progress = request(args, args.file), not args.quiet and sys.stderr.isatty()
    if args.out:
        notes = decide_to_file(args.model, rows, args.out, args.overwrite, progress)
    else:
        notes = decide_to_stream(args.model, rows, sys.stdout, progress)
    tell("note", notes)
