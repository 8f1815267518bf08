"""The costs of the two mistakes, as `--cost-fp` and `--cost-fn` give them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from keras_costsens.tabular.problem.costs import BINARY_CELLS


def refuse_negative_mistakes(
    formulas: Mapping[str, str], costs: np.ndarray, rows: pd.Index
) -> None:
    """A mistake that pays would be made on purpose. `costs` are `(N, 2, 2)` or `(2, 2)`."""
    for name in ("fp", "fn"):
        if name not in formulas or not len(rows):
            continue
        values = np.broadcast_to(costs[(..., *BINARY_CELLS[name])], len(rows))
        if values.min() < 0:
            raise ValueError(
                f"--cost-{name} is {values.min():g} in row {rows[values.argmin()]}, so that "
                f"mistake would pay. To count such rows as 0, write --cost-{name} "
                f'"max({formulas[name]}, 0)". A benefit that is meant goes into --cost DECISION '
                "TRUTH EXPR."
            )
