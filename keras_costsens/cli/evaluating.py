"""The command `evaluate`, which needs no Keras."""

from argparse import Namespace

from keras_costsens._utils.files import check_outside
from keras_costsens._utils.folders import REPORT_FOLDER, check_destination
from keras_costsens.cli import display
from keras_costsens.cli.common import request, require_label_and_costs, roles, tell
from keras_costsens.tabular.evaluation.new_rows import evaluate_model, evaluate_scores, save_report


def evaluate(args: Namespace) -> None:
    if args.out:
        check_destination(args.out, REPORT_FOLDER, args.overwrite)
        check_outside(args.out, [args.source])
    if args.model:
        report = evaluate_model(args.model, request(args, args.source), roles(args), args.seed)
    else:
        if args.by_price:
            raise ValueError("--by-price needs --model: scores have no stored prices.")
        require_label_and_costs(args)
        report = evaluate_scores(request(args, args.source), roles(args), args.seed)
    if args.out:
        save_report(report, args.out, args.overwrite)
    tell("note", report.notes)
    tell("warning", report.warnings)
    display.report(report, args.out, args.json)
