"""From parsed arguments to the library, and from its results to standard output."""

import contextlib
import io
import os
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras

from keras_costsens._utils.files import atomic_file, check_output, to_json, user_path
from keras_costsens._utils.folders import (
    FOLDER_WITH_REPORT,
    atomic_folder,
    check_destination,
    model_files,
)
from keras_costsens.cli import display
from keras_costsens.reports import page
from keras_costsens.reports.diagnostics import diagnose
from keras_costsens.runtime.folder import TableModel
from keras_costsens.tables.cells.names import listing
from keras_costsens.tables.formulas.cost_table import BINARY_CELLS
from keras_costsens.workflows import decide as decide_
from keras_costsens.workflows import fit as fit_
from keras_costsens.workflows.problem import Problem, Request

_BUILT_IN = ("german_credit", "msd_genre")
_FOR_BUILT_IN = ("recipe", "n", "manual_dir", "checkpoint_dir")
_FOR_TABLES = (
    *("label", "positive", "ignore", "categorical", "decimal", "date_order", "sheet", "cost"),
    *(f"cost_{name}" for name in BINARY_CELLS),
)
_TABLE_EPOCHS = 100


def compare(args: Namespace) -> None:
    if _is_built_in(args):
        rows = _study(args).compare(args.splits, args.seed)
    else:
        problem, _ = _problem(args)
        epochs = args.epochs or _TABLE_EPOCHS
        rows = fit_.compare(problem, args.splits or 5, args.seed, epochs, not args.quiet)
    if args.json:
        print(to_json({"rows": rows}), end="")
    else:
        display.comparison(rows, spread=args.splits != 1)


def fit(args: Namespace) -> None:
    check_destination(args.out, FOLDER_WITH_REPORT, args.overwrite)  # before the training
    if built_in := _is_built_in(args):
        report = _study(args).fit(args.out, args.loss or "EDBD", args.seed, args.overwrite)
    else:
        report = _fit_table(args)
    if keras.config.backend() != "tensorflow":
        _tell("note", ["saved_model/ is left out: it needs the TensorFlow back end."])
    if args.json:
        print(to_json(report), end="")
        return
    if built_in:
        display.comparison(report["rows"], spread=False)
    else:
        display.report(report)
    written = args.out if built_in else Path(args.out, "report.html")
    print(f"Measured on {report['test_rows']:,} held-out rows. See {written}")


def decide(args: Namespace) -> None:
    if args.out:
        check_output(args.out, args.overwrite, [args.file, *model_files(args.model)])
    elif _is_standard_output(args.file):
        raise FileExistsError(f"Standard output is the input {args.file}. Choose another output.")
    job = TableModel.read(args.model), _request(args, args.file)
    if args.out:
        with (
            atomic_file(args.out, args.overwrite) as path,
            path.open("w", encoding="utf-8", newline="") as file,
        ):
            notes = decide_.decide_file(*job, file, not args.quiet and sys.stderr.isatty())
    else:
        # Held back until the last row is decided, so that an error leaves no half of a table.
        with io.TextIOWrapper(tempfile.TemporaryFile(), "utf-8", newline="") as file:
            notes = decide_.decide_file(*job, file, not args.quiet and sys.stderr.isatty())
            file.seek(0)
            if hasattr(sys.stdout, "buffer"):
                shutil.copyfileobj(file.buffer, sys.stdout.buffer)
            else:
                shutil.copyfileobj(file, sys.stdout)
            sys.stdout.flush()
    _tell("note", notes)


def _is_standard_output(path: str) -> bool:
    """As under `>> FILE`."""
    with contextlib.suppress(OSError):
        source = user_path(path)
        return source.is_file() and os.path.samestat(source.stat(), os.fstat(sys.stdout.fileno()))
    return False


def _fit_table(args: Namespace) -> dict[str, Any]:
    source = user_path(args.source)
    problem, warnings = _problem(args)
    settings = args.loss or "auto", args.seed, args.epochs or _TABLE_EPOCHS, not args.quiet
    model, report = fit_.fit(problem, source, *settings)
    if report["unused_columns"]:
        _tell(
            "note",
            [f"Left out, as empty, constant or unique: {listing(report['unused_columns'])}."],
        )
    report |= {"warnings": warnings, "notes": problem.notes}
    with atomic_folder(args.out, FOLDER_WITH_REPORT, args.overwrite) as folder:
        model.write(folder)
        (folder / "report.json").write_text(to_json(report), encoding="utf-8")
        (folder / "report.html").write_text(page.render(report), encoding="utf-8")
    return report


def _is_built_in(args: Namespace) -> bool:
    """Which kind of source this is. A flag meant for the other kind is refused, not ignored."""
    built_in = args.source.removeprefix("costsens_").partition("/")[0] in _BUILT_IN
    built_in = built_in and not Path(args.source).is_file()
    if not built_in and not user_path(args.source).exists():
        raise FileNotFoundError(
            f"{args.source} is neither a file nor a built-in data set ({', '.join(_BUILT_IN)})."
        )
    for name in _FOR_TABLES if built_in else _FOR_BUILT_IN:
        if vars(args)[name] not in (None, []):
            kind = "table files" if built_in else "the built-in data sets"
            raise ValueError(f"--{name.replace('_', '-')} is for {kind}.")
    return built_in


def _study(args: Namespace) -> Any:
    from keras_costsens.workflows.studies import Study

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


def _request(args: Namespace, path: str) -> Request:
    given = {name: vars(args)[f"cost_{name}"] for name in BINARY_CELLS}
    binary = {name: formula for name, formula in given.items() if formula is not None}
    if binary and args.cost:
        raise ValueError("Give either --cost, or --cost-fp and --cost-fn; not both.")
    return Request(path, args.cost, binary, args.decimal, args.date_order, args.sheet)


def _problem(args: Namespace) -> tuple[Problem, list[str]]:
    if args.label is None:
        raise ValueError("A table file needs --label COLUMN.")
    request = _request(args, args.source)
    if not args.cost and None in (args.positive, args.cost_fp, args.cost_fn):
        raise ValueError(
            "A table file needs costs: --positive VALUE --cost-fp EXPR --cost-fn EXPR, or any "
            "number of --cost DECISION TRUTH EXPR."
        )
    problem = Problem.read(request, args.label, args.positive, args.ignore, args.categorical)
    warnings = diagnose(problem)
    _tell("note", problem.notes)
    _tell("warning", warnings)
    return problem, warnings


def _tell(kind: str, messages: Iterable[str]) -> None:
    for message in messages:
        print(f"{kind}: {message}", file=sys.stderr)
