"""What each column is worth in money: permutation importance (Breiman 2001), in cost."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens.decisions import bayes_rule
from keras_costsens.reports.cases import Cases
from keras_costsens.runtime.model import TrainedModel
from keras_costsens.runtime.pipeline import Decided

_MOST_ROWS_SCORED, _MOST_VALUES = 400_000, 200_000_000  # over all the columns and shuffles
_MOST_SHUFFLES, _FEWEST_ROWS = 5, 100
_Z = 1.96


@dataclasses.dataclass(frozen=True)
class Importance:
    """How much more the decisions cost when the model sees this column shuffled among the rows."""

    column: str
    cost: float
    cost_interval: Sequence[float]


def importances(model: TrainedModel, decided: Decided, cases: Cases, seed: int) -> list[Importance]:
    """The largest first. The formulas keep the real values. A large table is sampled."""
    encoding, random = model.blend.encoding, np.random.default_rng(seed)
    budget = min(_MOST_ROWS_SCORED, _MOST_VALUES // len(encoding.features)) // len(encoding.columns)
    sample = random.permutation(len(cases))[: max(budget, _FEWEST_ROWS)]
    shuffles = int(np.clip(budget // len(sample), 1, _MOST_SHUFFLES))
    rows, donors = (
        np.tile(sample, shuffles),
        random.integers(len(cases), size=shuffles * len(sample)),
    )
    units = np.unique(cases.units()[rows], return_inverse=True)[1]
    costs = decided.pricing.matrices
    costs = costs[rows] if costs.ndim == 3 else costs
    positions, before = decided.positions[rows], cases.outcomes[rows, decided.choices[rows]]
    found, scale = [], len(cases) / len(rows)
    for column in encoding.columns:
        own = np.flatnonzero([feature.column == column.name for feature in encoding.features])
        positions[:, own] = decided.positions[np.ix_(donors, own)]
        choices = bayes_rule(model.blend.probabilities(positions), costs)
        positions[:, own] = decided.positions[np.ix_(rows, own)]
        rises = scale * np.bincount(units, cases.outcomes[rows, choices] - before)
        cost, margin = float(rises.sum()), float(_Z * rises.std() * len(rises) ** 0.5)
        found.append(Importance(column.name, cost, [cost - margin, cost + margin]))
    return sorted(found, key=lambda each: -each.cost)
