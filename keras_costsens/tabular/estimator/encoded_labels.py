"""Fitting on labels that scikit-learn has replaced by their numbers.

`cross_val_predict` does that before it asks for probabilities. `pos_label` and the columns of a
cost frame then name classes that the labels no longer show. Probabilities do not depend on which
class is which, so such a fit goes by each row's stakes alone, and refuses to decide.
"""

from typing import Any

import numpy as np
import pandas as pd

from keras_costsens.core.class_names import find
from keras_costsens.core.decisions import regrets
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.tabular.problem.matrix_files import has_formulas


def names_lost(y: Any, costs: Any, pos_label: Any) -> str | None:
    """If `y` is as `LabelEncoder` gives it, the argument whose names it does not have."""
    if not isinstance(y, np.ndarray) or y.dtype != np.intp or y.min(initial=0) < 0:
        return None
    if pos_label is not None and y.max(initial=0) == 1 and pos_label not in (0, 1):
        return f"pos_label={pos_label!r}"
    columns = CostMatrix.of(costs).classes
    if columns is None or y.max(initial=0) >= len(columns):
        return None
    if None in find(pd.unique(y.ravel()).tolist(), columns):
        return f"the columns of `costs`, {columns[:10]}"
    return None


def stakes_alone(costs: Any) -> np.ndarray | None:
    """Costs under which each mistake on a row costs that row's largest regret."""
    if costs is None or has_formulas(costs):
        return None
    matrices = CostMatrix.of(costs).numbers()
    stakes = regrets(matrices).max(axis=(-2, -1), keepdims=True)
    return stakes * (1 - np.eye(matrices.shape[-1]))
