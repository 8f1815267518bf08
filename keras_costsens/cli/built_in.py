"""`compare` and `fit` on a built-in data set."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from keras_costsens._utils.atomic_files import STANDARD_STREAM, user_path
from keras_costsens.cli import display
from keras_costsens.cli.flags import FOR_BUILT_IN, FOR_TABLES, spelled
from keras_costsens.cli.quiet_keras import import_keras_silently, note_missing_saved_model
from keras_costsens.core.output_folders import FOLDER_WITH_REPORT, check_destination

_NAMES = ("german_credit", "msd_genre")


def is_built_in(args: Namespace) -> bool:
    """Which kind of source this is. A flag meant for the other kind is refused, not ignored."""
    built_in = args.source.removeprefix("costsens_").partition("/")[0] in _NAMES
    built_in = built_in and not Path(args.source).is_file()
    if not built_in and args.source != STANDARD_STREAM and not user_path(args.source).exists():
        raise FileNotFoundError(
            f"{args.source} is neither a file nor a built-in data set ({', '.join(_NAMES)})."
        )
    for name in FOR_TABLES if built_in else FOR_BUILT_IN:
        if vars(args).get(name) not in (None, []):
            flag = "--no-refit" if vars(args)[name] is False else spelled(name)
            raise ValueError(
                f"{flag} is for {'table files' if built_in else 'the built-in data sets'}."
            )
    return built_in


def compare(args: Namespace) -> None:
    display.comparison(_study(args).compare(args.splits, args.seed or 0), args.json)


def fit(args: Namespace) -> None:
    check_destination(args.out, FOLDER_WITH_REPORT, args.overwrite)  # before the data is prepared
    report = _study(args).fit(args.out, args.loss or "EDBD", args.seed or 0, args.overwrite)
    note_missing_saved_model()
    display.study_report(report, args.out, args.json)


def _study(args: Namespace) -> Any:
    import_keras_silently()
    from keras_costsens.datasets import Study

    return Study(
        args.source,
        args.recipe or "recommended",
        epochs=args.epochs,
        n=args.n,
        data_dir=args.data_dir,
        manual_dir=args.manual_dir,
        checkpoint_dir=args.checkpoint_dir,
        progress=not args.quiet,
    )
