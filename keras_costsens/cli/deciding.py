"""The command `decide`, which needs no Keras."""

import sys
from argparse import Namespace

from keras_costsens._utils.files import STANDARD_STREAM
from keras_costsens.cli.common import request, tell
from keras_costsens.workflows.decide import decide_to_file, decide_to_stream


def decide(args: Namespace) -> None:
    rows, progress = request(args, args.file), not args.quiet and sys.stderr.isatty()
    if args.out and args.out != STANDARD_STREAM:
        messages = decide_to_file(args.model, rows, args.out, args.overwrite, progress)
    else:
        messages = decide_to_stream(args.model, rows, sys.stdout, progress)
    tell("note", messages.notes)
    tell("warning", messages.warnings)
