"""From parsed arguments to the library, and from its results to standard output."""

from argparse import Namespace
from typing import Any

from keras_costsens._files import check_destination, to_json
from keras_costsens.cli import display


def compare(args: Namespace) -> None:
    rows = _study(args).compare(args.splits, args.seed)
    if args.json:
        print(to_json({"rows": rows}), end="")
    else:
        display.comparison(rows, spread=args.splits != 1)


def fit(args: Namespace) -> None:
    check_destination(args.out, args.overwrite)  # before the training, not after it
    report = _study(args).fit(args.out, args.loss or "EDBD", args.seed, args.overwrite)
    if args.json:
        print(to_json(report), end="")
    else:
        display.comparison(report["rows"], spread=False)
        print(f"Measured on {report['test_rows']:,} held-out rows. Wrote {args.out}")


def _study(args: Namespace) -> Any:
    from keras_costsens.fitting.studies import Study  # TFDS takes seconds to load

    changes = {name: value for name in ("epochs", "n") if (value := vars(args)[name]) is not None}
    return Study(
        args.source,
        args.recipe or "recommended",
        data_dir=args.data_dir,
        manual_dir=args.manual_dir,
        checkpoint_dir=args.checkpoint_dir,
        progress=not args.quiet,
        **changes,
    )
