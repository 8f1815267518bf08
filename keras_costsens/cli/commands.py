"""The four commands on a table. Each calls its Python twin, and prints the result.

Each imports what only it needs, so that `decide` never waits for scikit-learn or LightGBM.
"""

import sys
from argparse import Namespace
from typing import Any

from keras_costsens._utils.atomic_files import (
    STANDARD_STREAM,
    check_output,
    check_outside,
    check_stream,
)
from keras_costsens.cli.messages import tell
from keras_costsens.cli.problem_flags import READING, problem_fields, table_file
from keras_costsens.cli.quiet_keras import import_keras_silently, note_missing_saved_model
from keras_costsens.core.output_folders import FOLDER_WITH_REPORT, REPORT_FOLDER, check_destination
from keras_costsens.tabular.model import load
from keras_costsens.tabular.problem.problem import Problem


def compare(args: Namespace) -> None:
    from keras_costsens.cli import display
    from keras_costsens.tabular import compare

    problem = Problem(**problem_fields(args))
    problem.require_label_and_costs()
    import_keras_silently()
    result = compare.compare(
        table_file(args, args.source),
        problem,
        test=table_file(args, args.test),
        splits=args.splits,
        seed=args.seed or 0,
        progress=not args.quiet,
        **({"epochs": args.epochs} if args.epochs else {}),
    )
    display.comparison(result, args.json, args.currency)


def fit(args: Namespace) -> None:
    from keras_costsens.cli import display
    from keras_costsens.tabular import fit

    check_destination(args.out, FOLDER_WITH_REPORT, args.overwrite)  # before the training
    check_outside(args.out, [path for path in (args.source, args.test) if path])
    problem = Problem(**problem_fields(args))
    if not args.like:
        problem.require_label_and_costs()
    if args.members != "trees" and not args.probability:
        import_keras_silently()
    model = fit.fit(
        table_file(args, args.source),
        problem,
        like=args.like,
        test=table_file(args, args.test),
        members=args.members,
        loss=args.loss,
        epochs=args.epochs,
        seed=args.seed,
        refit=args.refit,
        vary=dict(args.vary),
        progress=not args.quiet,
    )
    import_keras_silently()
    model.save(args.out, overwrite=args.overwrite)
    note_missing_saved_model()
    display.report(model.report, args.out, args.json)


def evaluate(args: Namespace) -> None:
    from keras_costsens.cli import display
    from keras_costsens.tabular.evidence import new_rows

    if args.out:
        check_destination(args.out, REPORT_FOLDER, args.overwrite)
        check_outside(args.out, [args.source])
    table = table_file(args, args.source)
    options: dict[str, Any] = {"vary": dict(args.vary), "seed": args.seed or 0}
    if len(args.model) > 2:
        raise ValueError("--model may be given twice at most: the new model, and then the old.")
    if args.model:
        first, *other = args.model
        options |= {"against": other[0] if other else None, "by_price": args.by_price}
        report = load(first).evaluate(table, **options, **problem_fields(args))
    elif args.by_price:
        raise ValueError("--by-price needs --model: scores have no stored prices.")
    else:
        report = new_rows.evaluate_scores(table, Problem(**problem_fields(args)), **options)
    if args.out:
        report.save(args.out, overwrite=args.overwrite)
    display.report(report, args.out, args.json)


def decide(args: Namespace) -> None:
    out = args.out if args.out and args.out != STANDARD_STREAM else sys.stdout
    if args.cost_matrix and out is sys.stdout:
        check_stream(sys.stdout, args.cost_matrix)
    elif args.cost_matrix:
        check_output(args.out, args.overwrite, [args.cost_matrix])
    summary = load(args.model).decide_file(
        args.source,
        out,
        overwrite=args.overwrite,
        reasons=args.reasons,
        by_price=args.by_price,
        progress=not args.quiet and sys.stderr.isatty(),
        **{name: vars(args)[name] for name in READING},
        **problem_fields(args),
    )
    for line in summary:
        tell("summary", line)
