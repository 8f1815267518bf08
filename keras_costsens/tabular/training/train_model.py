"""From labelled rows to a fitted model. `kc.fit` and the scikit-learn estimator both come here."""

import dataclasses
import datetime
from typing import Any

import numpy as np

from keras_costsens._utils.version import VERSION
from keras_costsens.core.decisions import reweighted
from keras_costsens.limits.constraints import Constraint
from keras_costsens.limits.prices import decide_within
from keras_costsens.tabular.encoding.seen_rows import SeenRows
from keras_costsens.tabular.problem.formula_costs import Costs
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.priors import class_shares
from keras_costsens.tabular.runtime.distributions import Distribution
from keras_costsens.tabular.runtime.drift import Profile
from keras_costsens.tabular.runtime.fitted_model import FittedModel, Settings, Training
from keras_costsens.tabular.runtime.pipeline import decide
from keras_costsens.tabular.training.train_amounts import learn_estimates
from keras_costsens.tabular.training.train_calibration import calibrated_scores
from keras_costsens.tabular.training.train_guarantees import with_guarantees
from keras_costsens.tabular.training.train_members import blend_of, train_members

_NUDGE = 1 + 1e-9  # the first row left out ties at the price, and must stay out


def train_model(
    rows: LabelledRows,
    settings: Settings,
    random_state: Any,
    progress: bool,
    tested: LabelledRows | None = None,
) -> FittedModel:
    """Limits on errors get their prices from the `tested` rows."""
    if rows.directions and (settings.members == "networks" or settings.loss != "auto"):
        raise ValueError(
            "Networks cannot keep to `increasing` or `decreasing`. Leave the choice of members out."
        )
    folds = rows.folds(random_state)
    if rows.problem.probability:
        blend, members, probabilities = calibrated_scores(rows)
        positions = blend.encoding.positions(rows.cells)
    else:
        blend, members, probabilities = blend_of(folds, train_members(folds, settings, progress))
        positions = folds.positions
    estimates = learn_estimates(rows, folds, blend.encoding, positions)
    if rows.ratios is not None:
        blend = dataclasses.replace(blend, ratios=rows.ratios.tolist())
        probabilities = reweighted(probabilities, rows.ratios)
    training = Training(
        columns=list(rows.feature_names),
        members=members,
        label_values=rows.label_values,
        version=VERSION,
        date=datetime.date.today().isoformat(),
        time=rows.problem.time or None,
        group=rows.problem.group or None,
        class_shares=class_shares(rows.labels, rows.population_weights, len(rows.classes)).tolist(),
    )
    is_for_each_row = rows.costs.values is not None and rows.costs.values.ndim == 3
    costs = None if is_for_each_row else rows.costs
    model = FittedModel(
        blend, rows.classes, costs, rows.problem, settings, training, None, estimates
    )
    if tested is not None:
        model = with_guarantees(model, tested)
    elif rows.costs.limits:
        # With times, only the latest rows are predicted as new ones will be.
        latest = np.flatnonzero(folds.judging)
        own = rows.take(latest)
        matrices = own.costs.matrices(own.cells, model.estimated(positions[latest]))
        priced = _with_prices(own, probabilities[latest], matrices, rows.design.weights[latest])
        model = dataclasses.replace(model, costs=priced)
    return dataclasses.replace(model, profile=_profile(model, rows, positions, probabilities))


def _with_prices(
    rows: LabelledRows, probabilities: np.ndarray, matrices: np.ndarray, weights: np.ndarray
) -> Costs:
    """With one price for each limit, so that rows can be decided one at a time."""
    limits = rows.constraints
    plan = decide_within(probabilities, matrices, limits, weights)
    if any(each.keys is not None for each in limits):
        limits = [_pooled(each, each.times(weights).used(plan.choices)) for each in limits]
        plan = decide_within(probabilities, matrices, limits, weights)
    return dataclasses.replace(
        rows.costs,
        prices=[float(price[0] * _NUDGE) for price in plan.prices],
        rates=[float(each.capacity[0] / weights.sum()) for each in limits],
    )


def _pooled(limit: Constraint, used: np.ndarray) -> Constraint:
    """One limit for all the groups, of what they use together. New rows will have other groups."""
    return dataclasses.replace(
        limit, groups=np.zeros_like(limit.groups), capacity=used.sum(keepdims=True), keys=None
    )


def _profile(
    model: FittedModel, rows: LabelledRows, positions: np.ndarray, probabilities: np.ndarray
) -> Profile:
    """`positions` and `probabilities` are those that the rows have out of fold."""
    cells = rows.cells
    weights = rows.population_weights
    columns = [
        Distribution.of(each, cells[each.name], weights, rows.groups) for each in model.columns
    ]
    decisions = None
    if model.costs:
        bins = Distribution("decision", levels=list(map(str, model.costs.decisions)))
        # Where many rows tie near a threshold, the folds part them and the whole model does not.
        held_out, trained = (
            bins.filled(decide(model, cells, positions, each).choices, weights, rows.groups)
            for each in (probabilities, model.blend.probabilities(positions))
        )
        others = [*held_out.alternatives, trained.shares, *trained.alternatives]
        decisions = dataclasses.replace(held_out, alternatives=others)
    seen = SeenRows.of(model.blend.encoding.positions(cells)[rows.originals])
    return Profile(len(cells), seen, columns, decisions)
