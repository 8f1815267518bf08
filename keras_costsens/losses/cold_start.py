"""The one rule that sets EDBD and BD up from the costs, for `for_costs` and for the recipes.

It lies between two settings. The cautious one is mostly plain cross entropy. The bold one is mostly
EDBD, beside a cross entropy weighted by the root of the stakes. On validation data the bold one was
the cheaper with many classes, and the cautious one with two classes or with few examples.
"""

from typing import Any

import numpy as np

from keras_costsens.core.decisions import regrets
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.costs import typical_regret

_MOST_UNEVEN = 10
# From the first number of classes to the second, a setting goes from cautious to bold.
_CLASSES_FOR_POWER = 2, 8
_CLASSES_FOR_WEIGHT = 6, 20
_CLASSES_FOR_SHARPEST = 16
_FEW_EXAMPLES, _MANY_EXAMPLES = 300, 1200  # effective ones, under their stakes as weights
_BOLD_POWER = 0.5
_LEAST_BOLD_WEIGHT, _BOLD_SHARE = 0.3, 0.15


def cold_start_settings(costs: Any, sampled: float = 1) -> dict[str, float]:
    """Arguments for EDBD. `costs` may be a sample, that share of the training examples'."""
    costs = CostMatrix.of(costs).numbers()
    if costs.ndim > 2 and costs.any():
        costs = costs[costs.any(axis=(-2, -1))]  # less the padding, which `kc.pack` makes zeros
    scale, classes = typical_regret(costs), costs.shape[-1]
    by_class = regrets(costs).max(axis=-2) / scale
    stakes = by_class.max(axis=-1)

    plenty = 1.0 if stakes.any() else 0.0
    if plenty and costs.ndim > 2:
        effective_examples = stakes.sum() ** 2 / np.sum(stakes**2) / sampled
        plenty = _between(effective_examples, _FEW_EXAMPLES, _MANY_EXAMPLES)
    power = _BOLD_POWER * plenty * _between(classes, *_CLASSES_FOR_POWER)
    boldness = plenty * _between(classes, *_CLASSES_FOR_WEIGHT)
    # Kish's design effect: by this factor, uneven weights shrink the effective sample.
    unevenness = np.clip(np.mean(by_class**2), 1, _MOST_UNEVEN)
    bold_weight = max(_BOLD_SHARE * unevenness, _LEAST_BOLD_WEIGHT)
    mean_weight = unevenness ** (1 - boldness) * bold_weight**boldness
    return {
        "n": _sharpness(classes),
        "cost_scale": scale,
        "log_weight": float(mean_weight / np.mean(stakes**power)),
        "stakes_power": power,
    }


def _sharpness(classes: int) -> float:
    """The paper's n for two classes. With more, the loss is nearly flat at that n."""
    if classes == 2:
        return 2.15
    return 3 if classes < _CLASSES_FOR_SHARPEST else 4


def _between(value: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high`, and in between on a logarithmic scale."""
    return float(np.clip(np.log(value / low) / np.log(high / low), 0, 1))
