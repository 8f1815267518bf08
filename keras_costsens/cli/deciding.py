"""The command `decide`, which needs no Keras."""

import sys
from argparse import Namespace

from keras_costsens._utils.files import STANDARD_STREAM
from keras_costsens.cli.common import request, tell
from keras_costsens.tabular.model.deciding.files import Options, decide_to_file, decide_to_stream


def decide(args: Namespace) -> None:
    rows = request(args, args.file)
    options = Options(args.reasons, args.trust, progress=not args.quiet and sys.stderr.isatty())
    if args.out and args.out != STANDARD_STREAM:
        messages = decide_to_file(args.model, rows, args.out, args.overwrite, options)
    else:
        messages = decide_to_stream(args.model, rows, sys.stdout, options)
    tell("note", messages.notes)
    tell("warning", messages.warnings)
    tell("summary", messages.summary)
