"""`kc.load`: a saved model that decides without Keras."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from keras_costsens._utils import checks
from keras_costsens._utils.files import StrPath
from keras_costsens.tabular.io.added_columns import added_names
from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.model.deciding.limits import within_limits
from keras_costsens.tabular.model.deciding.pipeline import Pipeline, frame_for
from keras_costsens.tabular.model.deciding.pricing import with_costs
from keras_costsens.tabular.model.deciding.reasons import Reasons
from keras_costsens.tabular.model.drift import FEWEST_ROWS
from keras_costsens.tabular.model.fitted import FittedModel
from keras_costsens.tabular.model.folder import read_folder


def load(folder: StrPath) -> "LoadedModel":
    """Open a model folder, without loading Keras or TensorFlow.

    Args:
        folder: From `keras-costsens fit` on a table, or from `CostSensitiveClassifier.save`.

    Returns:
        A model with a `decide` method. It can be pickled, and shared between threads.

    Example:
        >>> import tempfile
        >>> import numpy as np
        >>> import pandas as pd
        >>> import keras_costsens as kc
        >>> loans = pd.DataFrame({"rate": np.linspace(0.02, 0.2, 200)})
        >>> model = kc.CostSensitiveClassifier("CE", random_state=0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.fit(loans, loans["rate"] > 0.15, [[0, 5], [1, 0]]).save(folder)
        ...     loaded = kc.load(folder)
        >>> loaded.decide(loans.iloc[[0, -1]])["decision"].tolist()
        [False, True]
    """
    return LoadedModel(read_folder(folder))


class LoadedModel:
    """What `kc.load` gives."""

    def __init__(self, model: FittedModel) -> None:
        self._model = model

    def decide(
        self,
        frame: Any,
        costs: Any = None,
        *,
        reasons: int = 0,
        by_price: bool = False,
        trust: str | Sequence[str] = (),
    ) -> pd.DataFrame:
        """The cheapest decision for each row.

        A model with limits adds their stored prices to its costs, as these rows may be only part
        of a day's. Within one call, no limit is exceeded.

        Args:
            frame: A data frame, or a dict of columns or of one row's values. They are matched
                by name, and others are passed over. Cells may be text, as in a file. A model that
                was fitted on an array takes its columns by place, or as x0, x1, ...
            costs: `(D, K)` or `(N, D, K)`, or a data frame of numbers or formulas, in place of the
                model's own. One that was fitted in Python on costs for each row has none.
            reasons: How many of the columns that pushed each row toward its decision to name.
            by_price: Decide each row by the prices alone, even if the rows then exceed a limit.
            trust: Columns, or "*" for all, that are right though mostly ten times off training's.

        Returns:
            A data frame with the index of `frame`, and the columns that `keras-costsens decide`
            adds: `decision`, a `probability_CLASS` for each class, its `expected_cost`, an
            `expected_cost_DECISION` for each decision, and any `reason_1`, `reason_2`, ...
        """
        checks.check_count(reasons, "reasons", 0)
        rows = frame_for(self._model, frame, "frame", "this model")
        model, pricing = with_costs(self._model, costs, list(rows))
        pipeline = Pipeline(model, watch=len(rows) >= FEWEST_ROWS)
        decided = pipeline.decide(rows, pricing)
        pipeline.refuse_other_scales(names.find_trusted(trust, list(rows)))
        if not by_price:
            decided = within_limits(decided, self._model.formulas, rows)
        for note in pipeline.notes():
            warnings.warn(note, stacklevel=2)
        columns = decided.columns()
        if reasons:
            columns += Reasons(model).columns(rows, decided, reasons)
        added = added_names(model.classes, decided.pricing.decisions, reasons)
        return pd.DataFrame(dict(zip(added, columns, strict=True)), index=rows.index, copy=False)
