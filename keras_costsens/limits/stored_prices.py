"""What a Keras model stores of its limits: their prices, and the costs that those are for."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from keras_costsens._utils.json_text import from_plain, plain
from keras_costsens.core.tensor_types import dtype_name
from keras_costsens.limits.guarantees import Guarantees

_ROUNDING = 1e-5  # packed costs are in float32
OTHER_COSTS = (
    "The model keeps its limits by prices that were found for other costs than these. Use those "
    "that `kc.calibrate` had, or calibrate it again with these costs and its `limits`."
)
HIDDEN_PRICES = (
    "A part of this model has prices for limits, which may not hold for the outputs of the whole. "
    "Call `kc.calibrate` on the whole model: with its `limits`, or with limits=[] to drop them."
)
_USUAL = (0.1, 0.9)
_FEWEST_EXAMPLES = 30


@dataclasses.dataclass(frozen=True)
class StoredPrices:
    """The columns are in the order of the model's outputs.

    Attributes:
        varies: `(D, K)`: whether a cost differed between the examples.
        low, high: `(D, K)`: the range that it usually had; or else its one value.
    """

    guarantees: Guarantees
    decisions: Sequence[str]
    classes: Sequence[str]
    varies: list[list[bool]]
    low: list[list[float]]
    high: list[list[float]]

    @classmethod
    def of(
        cls,
        guarantees: Guarantees,
        costs: np.ndarray,
        decisions: Sequence[str],
        classes: Sequence[str],
    ) -> Self:
        matrices = costs.reshape(-1, *costs.shape[-2:])
        low, high = np.quantile(matrices, _USUAL, axis=0, method="nearest").tolist()
        varies = (np.ptp(matrices, axis=0) > 0).tolist()
        return cls(guarantees, decisions, classes, varies, low, high)

    @classmethod
    def from_json(cls, text: str | None) -> Self | None:
        return None if text is None else from_plain(cls, json.loads(text), "prices")

    def to_json(self) -> str:
        """As one text, since Keras would take long to walk the matrices of many classes."""
        return json.dumps(plain(self))

    @functools.cached_property
    def is_shared(self) -> bool:
        """Whether all the examples had one matrix."""
        return not np.any(self.varies)

    @property
    def costs(self) -> np.ndarray | None:
        """The one matrix, if there was one."""
        return np.array(self.low, float) if self.is_shared else None

    def are_own(self, costs: Any, xp: Any = np) -> Any:
        """For each matrix, whether it has the costs that were the same in every example."""
        if tuple(costs.shape[-2:]) != np.shape(self.low):
            raise ValueError(OTHER_COSTS)
        own = xp.array(self.low, dtype=dtype_name(costs))
        is_same = xp.abs(costs - own) <= _ROUNDING * xp.abs(own)
        return xp.all(xp.logical_or(is_same, xp.array(self.varies, dtype="bool")), axis=(-2, -1))

    def require_own(self, costs: np.ndarray) -> None:
        """Raise unless these can be the costs that the prices were found for."""
        if not self.is_shared and costs.ndim == 2:
            raise ValueError(f"{OTHER_COSTS} It had a matrix for each example.")
        if not self.are_own(costs.astype(np.float64)).all():
            raise ValueError(OTHER_COSTS)

    def count_unusual(self, costs: np.ndarray) -> np.ndarray:
        """`(2, D, K)`: of many matrices, those below the usual range of a cost, and those above."""
        matrices = costs.reshape(-1, *costs.shape[-2:])
        below = matrices < self.low - _ROUNDING * np.abs(self.low)
        above = matrices > self.high + _ROUNDING * np.abs(self.high)
        return np.stack([below.sum(axis=0), above.sum(axis=0)])

    def refuse_unusual(self, counts: np.ndarray, examples: int) -> None:
        """Costs for each example cannot be the same again, but their medians can be usual ones."""
        if examples >= _FEWEST_EXAMPLES and counts.max() > examples / 2:
            side, decision, label = map(int, np.unravel_index(counts.argmax(), counts.shape))
            low, high = self.low[decision][label], self.high[decision][label]
            raise ValueError(
                f"{OTHER_COSTS} Deciding {self.decisions[decision]!r} for class "
                f"{self.classes[label]!r} mostly cost {low:g} to {high:g} there, and mostly costs "
                f"{'more' if side else 'less'} here. To go on all the same, pass trust_costs=True."
            )


def priced(costs: Any, prices: StoredPrices | None, xp: Any = np) -> Any:
    """The costs to decide by."""
    if prices is None:
        return costs
    return costs + xp.array(prices.guarantees.matrix, dtype=dtype_name(costs))


def prices_by_decision(prices: StoredPrices | None) -> Any:
    """`(D,)`, of a policy, which has no classes; or 0."""
    return 0.0 if prices is None else prices.guarantees.matrix[:, 0]
