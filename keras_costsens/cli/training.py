"""The commands `compare` and `fit`."""

import dataclasses
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import keras

from keras_costsens._utils.choices import TABLE_EPOCHS
from keras_costsens._utils.files import STANDARD_STREAM, check_outside, user_path
from keras_costsens._utils.folders import FOLDER_WITH_REPORT, check_destination
from keras_costsens._utils.json_text import to_json
from keras_costsens.cli import display
from keras_costsens.cli.common import request, require_label_and_costs, roles, tell
from keras_costsens.reports.comparison import Row
from keras_costsens.tabular.evaluation.comparing import compare_table
from keras_costsens.tabular.evaluation.held_out import fit_table, save
from keras_costsens.tabular.io.cells.names import listing
from keras_costsens.tabular.model.fitted import Parameters
from keras_costsens.tabular.model.training.members import check_members
from keras_costsens.tabular.problem.checks.costs import check_costs
from keras_costsens.tabular.problem.costs import BINARY_CELLS
from keras_costsens.tabular.problem.holdout import HoldOut
from keras_costsens.tabular.problem.labels import MAX_CLASSES
from keras_costsens.tabular.problem.reading import read_table, read_test_rows
from keras_costsens.tabular.problem.roles import Roles
from keras_costsens.tabular.problem.rows import LabelledRows

if TYPE_CHECKING:
    from keras_costsens.datasets.studies import Study

_BUILT_IN = ("german_credit", "msd_genre")
_FOR_BUILT_IN = ("recipe", "n", "manual_dir", "checkpoint_dir")
_FOR_TABLES = (
    *(field.name for field in dataclasses.fields(Roles)),
    *("decimal", "date_order", "sheet", "encoding", "members", "test", "no_refit"),
    *("cost", "cost_matrix", "set", "vary", "limit", "budget"),
    *(f"cost_{name}" for name in BINARY_CELLS),
)


def compare(args: Namespace) -> None:
    if _is_built_in(args):
        rows, spread = _study(args).compare(args.splits, args.seed), args.splits != 1
    else:
        rows, spread = _compare_table(args)
    if args.json:
        print(to_json({"rows": rows}), end="")
    else:
        display.comparison(rows, spread, args.currency)


def _compare_table(args: Namespace) -> tuple[list[Row], bool]:
    """The rows of the table, and whether they come from several splits."""
    held = _hold_out(args)
    count = args.splits or (1 if held.is_fixed else 5)
    first = next(held.splits(1, args.seed))
    note = f"Judged on {held.describe(*first).rows}"
    if count > 1:
        note += ", with several seeds" if held.is_fixed else ", and on more splits like that"
    tell("note", [f"{note}.", *held.notes_on(*first)])
    epochs = args.epochs or TABLE_EPOCHS
    return compare_table(held, count, args.seed, epochs, not args.quiet), count > 1


def fit(args: Namespace) -> None:
    check_destination(args.out, FOLDER_WITH_REPORT, args.overwrite)  # before the training
    check_outside(args.out, [path for path in (args.source, args.test) if path])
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
    parameters = Parameters(
        loss=args.loss or "auto",
        random_state=args.seed,
        epochs=args.epochs or TABLE_EPOCHS,
        verbose=not args.quiet,
        members=args.members or "auto",
    )
    check_members(parameters.members, parameters.loss)  # before a long file is read
    rows = _hold_out(args)
    model, report = fit_table(
        rows, parameters, not args.no_refit, request(args, args.source).variations
    )
    if report.unused_columns:
        tell("note", [f"Left out, as empty, constant or unique: {listing(report.unused_columns)}."])
    tell("note", [note for note in report.notes if note not in rows.table.notes])
    tell("warning", [text for text in report.warnings if text not in rows.table.warnings])
    save(model, report, args.out, args.overwrite)
    display.report(report, args.out, args.json)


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
    from keras_costsens.datasets.studies import Study  # TFDS takes seconds to load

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


def _hold_out(args: Namespace) -> HoldOut:
    """The rows. What is known of them is shown before the training begins."""
    require_label_and_costs(args)
    source, test = request(args, args.source), None
    if args.test is not None and _is_same_file(args.source, args.test):
        raise ValueError("--test must be another file than the one to train on.")
    table = read_table(source, roles(args))
    if args.test is not None:
        test = read_test_rows(dataclasses.replace(source, path=args.test), table)
    check_costs(table.followed_by(test) if test else table, source)
    rows = HoldOut.of(table, test)
    tell("note", [*_made_up_classes(table), *rows.table.notes])
    tell("warning", rows.table.warnings)
    return rows


def _made_up_classes(table: LabelledRows) -> list[str]:
    return [
        f"In costs and decisions, {name!r} stands for {listing(values, most=MAX_CLASSES)}."
        for name, values in zip(table.formulas.classes, table.label_values, strict=True)
        if len(values) > 1
    ]


def _is_same_file(first: str, second: str) -> bool:
    return user_path(first).resolve() == user_path(second).resolve()
