"""A policy that was drawn by lot and moves the label: a trial, in which deciding has an effect."""

import numpy as np
from scipy import stats

from keras_costsens.reports.calibration import mean_auc
from keras_costsens.tabular.encoding.learning import NoFeaturesError, learn_encoding
from keras_costsens.tabular.encoding.quick_trees import balanced_sample, held_part, quick_trees
from keras_costsens.tabular.problem.rows import LabelledRows

_CHANCE, _MOST_ROWS = 1e-3, 20_000
_LEAST_AUC, _LEAST_Z = 0.53, 3


def refuse_trial(table: LabelledRows) -> None:
    column, policy = table.problem.policy, table.policy
    if not column or policy is None or table.problem.trusts(column):
        return
    found = stats.contingency.crosstab(policy, table.labels)
    (arms, classes), counts = found.elements, found.count
    if min(counts.shape) < 2 or stats.chi2_contingency(counts).pvalue > _CHANCE:
        return
    if _follows_the_columns(table, np.searchsorted(arms, policy)):
        return
    rates = counts[:, -1] / counts.sum(axis=1)
    by_arm = [
        f"{rate:.1%} under {table.costs.decisions[arm]!r}"
        for arm, rate in zip(arms, rates, strict=True)
    ]
    raise ValueError(
        f"The decision seems to change the outcome. `policy` {column!r} looks drawn by lot, as the "
        f"other columns do not predict it, yet {table.costs.classes[classes[-1]]!r} is "
        f"{' and '.join(by_arm)}. All figures assume that a row's outcome is the same under every "
        "decision, so they would be wrong: compare the trial's arms instead. If the policy only "
        f"knew more than these columns, give `trust={[column]}`"
    )


def _follows_the_columns(table: LabelledRows, arms: np.ndarray) -> bool:
    problem = table.problem
    used = [*table.feature_names, *(c.name for c in table.costs.columns)]
    cells = table.cells.select(list(dict.fromkeys(used)))
    if problem.probability and table.ignored:
        cells = cells.beside(table.ignored)
    rows = balanced_sample(arms, _MOST_ROWS)
    cells, arms, held = cells.take(rows), arms[rows], held_part(rows, None, 3)
    try:
        encoding = learn_encoding(cells)
    except NoFeaturesError:
        return False
    probabilities, _ = quick_trees(*encoding.for_lightgbm(encoding.positions(cells)), arms, held)
    largest = np.bincount(arms[held]).max()
    noise = np.sqrt((1 / largest + 1 / max(held.sum() - largest, 1)) / 12)
    return mean_auc(arms[held], probabilities) > max(_LEAST_AUC, 0.5 + _LEAST_Z * noise)
