"""The costs of the two mistakes, as `cost_fp` and `cost_fn` give them."""

import numpy as np
import pandas as pd

from keras_costsens.tabular.problem.formula_costs import BINARY_CELLS
from keras_costsens.tabular.problem.problem import Problem


def refuse_negative_mistakes(problem: Problem, costs: np.ndarray, rows: pd.Index) -> None:
    """A mistake that pays would be made on purpose. `costs` are `(N, 2, 2)` or `(2, 2)`."""
    for name, formula in problem.binary_costs.items():
        if name not in ("cost_fp", "cost_fn") or not len(rows):
            continue
        values = np.broadcast_to(costs[(..., *BINARY_CELLS[name])], len(rows))
        if values.min() < 0:
            raise ValueError(
                f"`{name}` is {values.min():g} in row {rows[values.argmin()]}, so that mistake "
                f"would pay. To count such rows as 0, write `{name}={f'max({formula}, 0)'!r}`. A "
                "benefit that is meant goes into `costs`."
            )
