"""The commands `compare` and `fit`."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import keras

from keras_costsens._utils.choices import TABLE_EPOCHS
from keras_costsens._utils.files import STANDARD_STREAM, user_path
from keras_costsens._utils.folders import FOLDER_WITH_REPORT, check_destination
from keras_costsens._utils.json_text import to_json
from keras_costsens.classifier.estimator import CostSensitiveClassifier
from keras_costsens.cli import display
from keras_costsens.cli.common import request, tell
from keras_costsens.reports.diagnostics import diagnose
from keras_costsens.tables.cells.names import listing
from keras_costsens.tables.formulas.cost_table import BINARY_CELLS
from keras_costsens.tables.labelled import LabelledTable
from keras_costsens.workflows.compare import compare_table
from keras_costsens.workflows.fit import fit_table, save

if TYPE_CHECKING:
    from keras_costsens.workflows.studies import Study

_BUILT_IN = ("german_credit", "msd_genre")
_FOR_BUILT_IN = ("recipe", "n", "manual_dir", "checkpoint_dir")
_FOR_READING = ("label", "positive", "ignore", "categorical", "decimal", "date_order", "sheet")
_FOR_TABLES = (
    *_FOR_READING,
    "encoding",
    "members",
    "cost_matrix",
    "cost",
    *(f"cost_{name}" for name in BINARY_CELLS),
)


def compare(args: Namespace) -> None:
    if _is_built_in(args):
        rows = _study(args).compare(args.splits, args.seed)
    else:
        table, _ = _table(args)
        epochs = args.epochs or TABLE_EPOCHS
        rows = compare_table(table, args.splits or 5, args.seed, epochs, not args.quiet)
    if args.json:
        print(to_json({"rows": rows}), end="")
    else:
        display.comparison(rows, spread=args.splits != 1)


def fit(args: Namespace) -> None:
    check_destination(args.out, FOLDER_WITH_REPORT, args.overwrite)  # before the training
    if _is_built_in(args):
        _fit_built_in(args)
    else:
        _fit_table(args)
    if keras.config.backend() != "tensorflow":
        tell("note", ["saved_model/ is left out: it needs the TensorFlow back end."])


def _fit_built_in(args: Namespace) -> None:
    report = _study(args).fit(args.out, args.loss or "EDBD", args.seed, args.overwrite)
    if args.json:
        print(to_json(report.to_dict()), end="")
    else:
        display.comparison(report.rows, spread=False)
        display.closing_line(report.test_rows, args.out)


def _fit_table(args: Namespace) -> None:
    if args.members == "trees" and args.loss not in (None, "auto"):
        raise ValueError(
            "--loss chooses the loss of networks, so it cannot go with --members trees."
        )
    table, warnings = _table(args)
    estimator = CostSensitiveClassifier(
        args.loss or "auto",
        args.seed,
        epochs=args.epochs or TABLE_EPOCHS,
        verbose=not args.quiet,
        members=args.members or "auto",
    )
    model, report = fit_table(table, estimator, warnings)
    if report.unused_columns:
        tell("note", [f"Left out, as empty, constant or unique: {listing(report.unused_columns)}."])
    save(model, report, args.out, args.overwrite)
    if args.json:
        print(to_json(report.to_dict()), end="")
    else:
        display.figures(report.figures)
        display.closing_line(report.figures.test_rows, Path(args.out, "report.html"))


def _is_built_in(args: Namespace) -> bool:
    """Which kind of source this is. A flag meant for the other kind is refused, not ignored."""
    built_in = args.source.removeprefix("costsens_").partition("/")[0] in _BUILT_IN
    built_in = built_in and not Path(args.source).is_file()
    if not built_in and args.source != STANDARD_STREAM and not user_path(args.source).exists():
        raise FileNotFoundError(
            f"{args.source} is neither a file nor a built-in data set ({', '.join(_BUILT_IN)})."
        )
    for name in _FOR_TABLES if built_in else _FOR_BUILT_IN:
        if vars(args).get(name) not in (None, []):
            kind = "table files" if built_in else "the built-in data sets"
            raise ValueError(f"--{name.replace('_', '-')} is for {kind}.")
    return built_in


def _study(args: Namespace) -> "Study":
    from keras_costsens.workflows.studies import Study  # TFDS takes seconds to load

    given = {"epochs": args.epochs, "n": args.n}
    return Study(
        args.source,
        args.recipe or "recommended",
        data_dir=args.data_dir,
        manual_dir=args.manual_dir,
        checkpoint_dir=args.checkpoint_dir,
        progress=not args.quiet,
        **{name: value for name, value in given.items() if value is not None},
    )


def _table(args: Namespace) -> tuple[LabelledTable, list[str]]:
    """The table, and the warnings about it, which are shown before the training begins."""
    if args.label is None:
        raise ValueError("A table file needs --label COLUMN.")
    file = request(args, args.source)
    has_binary = args.positive and None not in (args.cost_fp, args.cost_fn)
    if not (has_binary or args.cost or args.cost_matrix):
        raise ValueError(
            "A table file needs costs: --positive VALUE --cost-fp EXPR --cost-fn EXPR, any "
            "number of --cost DECISION TRUTH EXPR, or --cost-matrix FILE."
        )
    table = LabelledTable.read(file, args.label, args.positive, args.ignore, args.categorical)
    warnings = diagnose(table)
    tell("note", table.notes)
    tell("warning", warnings)
    return table, warnings
