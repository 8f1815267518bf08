"""Today's decisions in a table, and whether they were a trial in which deciding has an effect."""

from itertools import chain

import numpy as np
from scipy import stats

from keras_costsens.core.auc import class_aucs
from keras_costsens.tabular.encoding.bin_learning import plain_encoding
from keras_costsens.tabular.encoding.trial_trees import balanced_sample, held_part, small_trees
from keras_costsens.tabular.io.cells import spelling
from keras_costsens.tabular.problem.labelled_rows import LabelledRows

_CHANCE = 1e-3  # that the label would differ so much between the decisions by luck
_MOST_ROWS = 20_000
# A policy was not drawn at random if trees predict it so well, and by so many standard errors.
_LEAST_AUC, _LEAST_Z = 0.53, 3


def refuse_trial(table: LabelledRows) -> None:
    column = table.problem.policy
    if column and table.policy is not None and not table.problem.trusts(column):
        _refuse_trial(table, column, table.policy)


def refuse_unnamed_policy(table: LabelledRows) -> None:
    """Raise for a feature that holds the decisions' own names. An ignored one may be a trial."""
    decisions = [spelling.tidy(str(name)) for name in table.costs.decisions]
    # A sound feature may well hold the names of the classes, numbers, or yes and no.
    ordinary = {*map(spelling.tidy, chain(table.costs.classes, *table.label_values)), "yes", "no"}
    if all(name in ordinary or name.isdigit() for name in decisions):
        return
    for name, cells in table.readable.values.items():
        if not isinstance(cells, spelling.Categories) or table.problem.trusts(name):
            continue
        places = [decisions.index(each) if each in decisions else -1 for each in cells.levels]
        policy = cells.lookup(places, -1)
        (rows,) = np.nonzero(policy >= 0)
        if len(set(places) - {-1}) < 2 or 2 * len(rows) <= len(table):
            continue
        if name in table.feature_names:
            raise ValueError(
                f"Column {name!r} holds the names of the decisions, so it seems to be today's "
                "policy or the arm of a trial, which new rows will not have. Give it as "
                f"`policy={name!r}`. If it is known before the decision, give `trust={[name]}`"
            )
        _refuse_trial(table.take(rows), name, policy[rows])


def _refuse_trial(table: LabelledRows, column: str, policy: np.ndarray) -> None:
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
        f"The decision seems to change the outcome. {column!r} looks drawn at random, as the "
        f"other columns do not predict it, yet {table.costs.classes[classes[-1]]!r} is "
        f"{' and '.join(by_arm)}. All figures assume that a row's outcome is the same under every "
        "decision, so they would be wrong. For a trial, use `kc.costs.from_trial` and "
        "`kc.policy.report` in Python. If the policy only knew more than these columns, give "
        f"`trust={[column]}`"
    )


def _follows_the_columns(table: LabelledRows, arms: np.ndarray) -> bool:
    problem = table.problem
    used = [*table.feature_names, *(c.name for c in table.costs.columns)]
    cells = table.cells.select(list(dict.fromkeys(used)))
    if problem.probability and table.ignored:
        cells = cells.beside(table.ignored)
    rows = balanced_sample(arms, _MOST_ROWS)
    cells, arms, held = cells.take(rows), arms[rows], held_part(rows, None, 3)
    encoding = plain_encoding(cells)
    probabilities, _ = small_trees(*encoding.for_lightgbm(encoding.positions(cells)), arms, held)
    largest = np.bincount(arms[held]).max()
    noise = np.sqrt((1 / largest + 1 / max(held.sum() - largest, 1)) / 12)
    least = max(_LEAST_AUC, 0.5 + _LEAST_Z * noise)
    return bool(class_aucs(arms[held], probabilities).mean() > least)
