"""What each column is worth in money: permutation importance (Breiman 2001), in cost."""

import dataclasses

import numpy as np

from keras_costsens.core.decisions import bayes_rule, rows_of
from keras_costsens.reports.judged_rows import JudgedRows
from keras_costsens.reports.number_text import NO_INTERVAL
from keras_costsens.reports.resampling import ExtraCost
from keras_costsens.reports.unseen_rows import normal_ends, widened
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.runtime.fitted_model import FittedModel

_MOST_ROWS_SCORED, _MOST_VALUES = 400_000, 200_000_000  # over all the columns and shuffles
_MOST_COSTS = 1_000_000  # expected ones, held at once
_MOST_SHUFFLES, _FEWEST_ROWS = 5, 100


@dataclasses.dataclass(frozen=True)
class Importance(ExtraCost):
    """How much more the decisions cost when the model sees this column shuffled among the rows."""

    column: str


def importances(
    model: FittedModel,
    table: LabelledRows,
    positions: np.ndarray,
    data: JudgedRows,
    seed: int,
) -> list[Importance]:
    """The largest first. A large table is sampled.

    The formulas keep the real values, and the limits their prices, which count as costs.
    """
    encoding, random = model.blend.encoding, np.random.default_rng(seed)
    budget = min(_MOST_ROWS_SCORED, _MOST_VALUES // len(encoding.features)) // len(encoding.columns)
    budget = min(budget, _MOST_COSTS // max(data.costs.shape[-2:]))
    sample = random.permutation(len(data))[: max(budget, _FEWEST_ROWS)]
    rows = np.tile(sample, np.clip(budget // len(sample), 1, _MOST_SHUFFLES))
    donors, real = random.integers(len(data), size=len(rows)), positions[rows]
    units = np.unique(table.design.units[rows], return_inverse=True)[1]
    added, cells = data.surcharges(data.plan.prices)[rows], table.cells.take(rows)
    outcomes = data.decision_costs[rows] + added * data.weights[rows, None]

    def paid(places: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """In those of the rows, if the model sees these positions."""
        costs = rows_of(data.costs, rows[places])
        if model.estimates:
            costs = table.costs.matrices(cells.take(places), model.estimated(seen))
        costs = table.costs.guaranteed(costs)
        choices = bayes_rule(model.blend.probabilities(seen), costs, surcharges=added[places])
        return outcomes[places, choices]

    found, before = [], paid(np.arange(len(rows)), real)
    for column in encoding.columns:
        own = np.array([feature.column == column.name for feature in encoding.features])
        shuffled = np.where(own, positions[donors], real)
        changed = np.flatnonzero((shuffled != real).any(axis=1))
        extra = paid(changed, shuffled[changed]) - before[changed]
        rises = len(data) / len(rows) * np.bincount(units[changed], extra, units.max() + 1)
        ends = normal_ends(rises) if table.design.has_intervals else NO_INTERVAL
        cost = float(rises.sum())
        found.append(Importance(cost, widened(cost, ends, rises), column.name))
    return sorted(found, key=lambda each: -each.cost)
