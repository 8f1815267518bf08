"""The model that `kc.fit` gives, and `kc.load`."""

import functools
import html
import os
from collections.abc import Mapping, Sequence
from typing import IO, Any

import pandas as pd

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens.core import checks
from keras_costsens.core.output_folders import (
    FOLDER_WITH_REPORT,
    MODEL_FOLDER,
    atomic_folder,
    model_files,
)
from keras_costsens.tabular.io.added_columns import added_names
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.io.raw_table import TableFile
from keras_costsens.tabular.problem.assumptions import stated_ranges
from keras_costsens.tabular.problem.problem import COST_FIELDS, FIELDS, FOR_TRAINING, Problem
from keras_costsens.tabular.runtime import decide_file, decide_frame
from keras_costsens.tabular.runtime.fitted_model import FittedModel
from keras_costsens.tabular.runtime.members.blend import describe_blend
from keras_costsens.tabular.runtime.reasons import Reasons
from keras_costsens.tabular.storage.model_folder import read_folder, read_with_report

_FOR_DECIDING = (*COST_FIELDS, "numbers", "limits", "trust")
_FOR_TRAINING_ONLY = (*FOR_TRAINING, "outcome", "probability", "gap")


def load(folder: StrPath) -> "Model":
    """Open a model folder, without loading Keras or TensorFlow.

    Args:
        folder: From `Model.save`, `keras-costsens fit` or `CostSensitiveClassifier.save`.

    Returns:
        The same kind of model as `kc.fit` gives.

    Example:
        With a folder called model::

            kc.load("model").decide(new_loans)
    """
    return Model(*read_with_report(folder), model_files(folder))


class Model:
    """What `kc.fit` and `kc.load` give. It can be pickled, and shared between threads."""

    def __init__(
        self, fitted: FittedModel, report: Any = None, files: Sequence[StrPath] = ()
    ) -> None:
        self._fitted = fitted
        self._report = report
        self._files = files

    @functools.cached_property
    def report(self) -> Any:
        """On the rows that `kc.fit` held out; None for a folder without one."""
        return self._report() if callable(self._report) else self._report

    @property
    def problem(self) -> Problem:
        """As it was given to `kc.fit`."""
        return self._fitted.problem

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of `kc.fit` that trained it: members, loss, epochs, seed and refit."""
        return dict(vars(self._fitted.settings))

    @property
    def classes(self) -> list[Any]:
        return self._fitted.classes.tolist()

    @property
    def version(self) -> str:
        """Of the package that trained it."""
        return self._fitted.training.version

    @property
    def date(self) -> str | None:
        """The day of its training, such as "2024-05-31"; None before format version 6."""
        return self._fitted.training.date

    def decide(
        self,
        frame: Any,
        costs: Any = None,
        *,
        reasons: int = 0,
        by_price: bool = False,
        whole: bool = False,
        **changes: Any,
    ) -> pd.DataFrame:
        """The cheapest decision for each row.

        A model with limits adds their stored prices to its costs, as these rows may be only part
        of a day's. Within one call, no limit is exceeded.

        Args:
            frame: A data frame, or a dict of columns or of one row's values. They are matched
                by name, and others are passed over. Cells may be text, as in a file. A model that
                was fitted on an array takes its columns by place, or as x0, x1, ...
            costs: In place of the model's own: `(D, K)` or `(N, D, K)`, or as for `kc.Problem`.
            reasons: How many of the columns that pushed each row toward its decision to name.
            by_price: Decide each row by the prices alone, even if the rows then exceed a limit.
            whole: These are all the rows that the limits are for. They are then filled without
                the prices, as by the command `decide`. New `limits` imply this.
            changes: Costs such as `cost_fp`, `numbers`, `limits` and `trust`, as in `kc.Problem`.

        Returns:
            A data frame with the index of `frame`, and the columns `decision`, a
            `probability_CLASS` for each class, its `expected_cost`, an `expected_cost_DECISION`
            for each decision, and any `reason_1`, `reason_2`, ...
        """
        checks.check_count(reasons, "reasons", 0)
        rows = decide_frame.frame_for(self._fitted, frame, "frame", "this model")
        stated, values = decide_frame.stated_or_values(costs)
        problem = _changes({**changes, "costs": stated}, allowed=_FOR_DECIDING)
        decided = decide_frame.decide_frame(
            self._fitted, rows, problem, values, by_price=by_price, whole=whole, watch=True
        )
        columns = decided.columns()
        if reasons:
            columns += Reasons(decided.model).columns(rows, decided, reasons)
        added = added_names(self._fitted.classes, decided.model.decisions, reasons)
        return pd.DataFrame(dict(zip(added, columns, strict=True)), index=rows.index, copy=False)

    def decide_file(
        self,
        path: StrPath,
        out: StrPath | IO[str],
        *,
        overwrite: bool = False,
        reasons: int = 0,
        by_price: bool = False,
        progress: bool = False,
        sheet: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        **changes: Any,
    ) -> list[str]:
        """Write the rows of a table file with their decisions. It is read in chunks.

        Args:
            path: The table file. The limits hold in the whole of it.
            out: A file that ends in .csv, .tsv, .csv.gz, .parquet or .xlsx; or a text stream.
            overwrite: Replace a file at `out`.
            reasons: As for `decide`.
            by_price: As for `decide`.
            progress: Show a progress bar.
            sheet: As for `kc.read_table`.
            encoding: Likewise.
            decimal: Likewise.
            date_order: Likewise.
            changes: The costs, `numbers`, `limits` and `trust`, as for `kc.Problem`.

        Returns:
            Sentences that sum up the decisions, and the use of each limit.
        """
        checks.check_count(reasons, "reasons", 0)
        source = TableFile(path, sheet, encoding, decimal, date_order)
        problem = _changes(changes, allowed=_FOR_DECIDING)
        options: Any = {"reasons": reasons, "by_price": by_price, "progress": progress}
        with decide_file.output_to(out, overwrite, [path, *self._files]) as (file, form):
            return decide_file.decide_file(self._fitted, source, problem, file, form, **options)

    def evaluate(
        self,
        table: Any,
        *,
        against: "Model | StrPath | None" = None,
        by_price: bool = False,
        vary: Mapping[str, Sequence[float]] | None = None,
        seed: int = 0,
        **changes: Any,
    ) -> Any:
        """The report on new labelled rows, such as next month's. It loads no Keras.

        Args:
            table: A data frame, or the path of a table file.
            against: Another model or its folder. It decides on the same rows, under the same costs
                and limits, and the report gives the paired difference.
            by_price: Decide each row by the limits' stored prices alone.
            vary: As for `kc.fit`.
            seed: For the bootstrap.
            changes: Fields of `kc.Problem`, such as `policy` or `cost_fn`. The others are as for
                the fit; "" switches off a `time`, `group`, `weight` or `prior`.

        Returns:
            A report, as from `kc.report`.
        """
        # Imported here, so that deciding never waits for SciPy or scikit-learn.
        from keras_costsens.tabular.evidence.new_rows import report_on_model

        allowed = [name for name in FIELDS if name not in _FOR_TRAINING_ONLY]
        return report_on_model(
            self._fitted,
            table,
            _changes(changes, allowed),
            against=None if against is None else fitted_of(against, "against"),
            by_price=by_price,
            seed=checks.check_count(seed, "seed", 0),
            vary=stated_ranges(vary),
        )

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write a model folder, with the report and a SavedModel that takes the raw columns.

        Args:
            path: The folder to create.
            overwrite: Replace a model at `path`. Other files there are kept.
        """
        layout = FOLDER_WITH_REPORT if self.report else MODEL_FOLDER
        with atomic_folder(path, layout, overwrite) as folder:
            from keras_costsens.tabular.serving.saved_model import write_folder

            if self.report:  # first, so that model.json records its digests
                self.report.write_into(folder)
            write_folder(self._fitted, folder)

    def to_keras(self) -> Any:
        """The probabilities as a Keras model, without the costs or any limits.

        Returns:
            A new model, whose `fit`, `evaluate` and `predict` take data frames.
        """
        from keras_costsens.tabular.serving.blended_model import BlendedModel

        network = BlendedModel.of(self._fitted.blend)
        network.has_guarantee = self.problem.has_guarantee
        return network

    def _description(self) -> str:
        training = self._fitted.training
        columns = names.listing(column.name for column in self._fitted.blend.encoding.columns)
        when = f" on {training.date}" if training.date else ""
        return (
            f"A model of {names.listing(self.classes, 'or')}: {describe_blend(training.members)}. "
            f"It reads {columns}. Fitted{when} by keras-costsens {training.version}."
        )

    def __repr__(self) -> str:
        return "\n".join(map(str, filter(None, [self._description(), self.problem, self.report])))

    def _repr_html_(self) -> str:
        problem = html.escape(repr(self.problem))
        page = self.report._repr_html_() if self.report else ""
        return f"<p>{html.escape(self._description())}</p><p><code>{problem}</code></p>{page}"


def fitted_of(model: Any, argument: str) -> FittedModel:
    if isinstance(model, str | os.PathLike):
        return read_folder(model)
    if not isinstance(model, Model):
        raise ValueError(
            f"`{argument}` must be a model from `kc.fit`, or its folder. "
            f"Received: {type(model).__name__}."
        )
    return model._fitted


def _changes(given: Mapping[str, Any], allowed: Sequence[str]) -> Problem:
    for name in given:
        if name not in allowed:
            raise TypeError(f"There is no argument {name!r}. {names.suggestion(name, allowed)}")
    return Problem(**given)
