"""A report on new labelled rows: `kc.evaluate_scores`, and the work of `Model.evaluate`."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from keras_costsens._utils.notes import Notes
from keras_costsens.core import checks
from keras_costsens.core.decisions import reweighted
from keras_costsens.reports.periods import spell_span
from keras_costsens.reports.report_record import Report, Split
from keras_costsens.tabular.checks.cost_checks import check_costs, odd_costs
from keras_costsens.tabular.checks.overlap import refuse_seen_rows
from keras_costsens.tabular.checks.policy_column import refuse_trial
from keras_costsens.tabular.evidence.table_sections import judge_model, judge_table
from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.io.raw_table import RawTable
from keras_costsens.tabular.problem.assumptions import Ranges, stated_ranges
from keras_costsens.tabular.problem.formula_costs import Costs
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.problem import Problem, require_problem
from keras_costsens.tabular.problem.read_rows import read_like, read_rows
from keras_costsens.tabular.problem.score_columns import by_class, checked_scores, score_columns
from keras_costsens.tabular.runtime.changed_costs import require_estimates, require_groups, revised
from keras_costsens.tabular.runtime.fitted_model import FittedModel
from keras_costsens.tabular.runtime.pipeline import Pipeline

_FOUND_ROLES = ("time", "group")  # those that `fit` may find by itself


def evaluate_scores(
    table: Any,
    problem: Problem,
    *,
    vary: Mapping[str, Sequence[float]] | None = None,
    seed: int = 0,
) -> Report:
    """The report on someone else's probabilities, as they stand in a table. Nothing is trained.

    Args:
        table: A data frame, or the path of a table file.
        problem: What the table means, with the columns of the scores as its `probability`.
        vary: As for `kc.fit`.
        seed: For the bootstrap.

    Returns:
        A report, as from `kc.report`.

    Example:
        >>> import keras_costsens as kc
        >>> table = {"score": [0.1, 0.3, 0.6], "fraud": [0, 0, 1]}
        >>> problem = kc.Problem("fraud", positive=1, cost_fn=5, cost_fp=1, probability="score")
        >>> kc.evaluate_scores(table, problem).to_dict()["total_cost"]
        1.0
    """
    if not require_problem(problem).probability:
        raise ValueError("The problem needs `probability`, the columns of the scores.")
    problem.refuse_guarantee()
    seed = checks.check_count(seed, "seed", 0)
    vary = stated_ranges(vary)
    notes = Notes()
    rows = read_rows(table, problem, notes, vary, training=False)
    columns = score_columns(rows.problem, rows.costs.classes)
    probabilities = by_class(checked_scores(rows.cells, list(columns.values())), min(columns))
    _check(rows, notes)
    if rows.ratios is not None:
        notes.note("The scores are taken to be for this table's mix of classes, and corrected.")
        probabilities = reweighted(probabilities, rows.ratios)
    suspects = None if any(map(problem.trusts, columns.values())) else list(columns.values())
    data = rows.judged(probabilities)
    report = judge_table(rows, data, _split(rows), notes, seed, vary, suspects=suspects)
    notes.announce()
    return report


def report_on_model(
    model: FittedModel,
    source: Any,
    changes: Problem,
    *,
    against: FittedModel | None,
    by_price: bool,
    seed: int,
    vary: Ranges,
) -> Report:
    """What `changes` neither give nor switch off is as it was for `fit`."""
    if by_price and against:
        raise ValueError("Two models are compared within the limits, so leave out `by_price=True`.")
    label = changes.label or model.problem.label
    if not label:
        raise ValueError("This model does not know its label column. Give `label`.")
    features = model.blend.encoding.columns
    notes = Notes()
    with RawTable(source, [label, *(column.name for column in features)]) as table:
        model = revised(model, changes, table.columns, notes, by_price=by_price, vary=vary)
        require_groups(model, changes, table.columns)
        problem = _as_at_fit(changes.replace(label=label), model, table.columns, notes)
        costs = model.require_costs()
        costs = dataclasses.replace(costs, decisions=list(map(str, costs.decisions)))
        found = [r for r in _FOUND_ROLES if not (getattr(changes, r) or getattr(model.problem, r))]
        rows = read_like(table, problem, features, costs, model.training.label_values, notes, found)
        _check(rows, notes, model.problem.trust)
        _refuse_seen(model, rows, notes, "the model")
        rival = None if against is None else _decisions_of(against, rows, table, problem, notes)
    model = _for_prior(model, rows, notes)
    report = judge_model(model, rows, _split(rows), notes, seed, vary, rival)
    notes.announce()
    return report


def _decisions_of(
    other: FittedModel, rows: LabelledRows, table: RawTable, problem: Problem, notes: Notes
) -> np.ndarray:
    """Another model's, under the costs and limits of `rows`. It reads the table in its own way."""
    order = _class_order(other, rows)
    features = other.blend.encoding.columns
    rows = read_like(table, problem, features, rows.costs, rows.label_values, Notes(), _FOUND_ROLES)
    _refuse_seen(other, rows, notes, "the other model")
    if other.costs and other.costs.guarantees and _terms(other.costs) != _terms(rows.costs):
        raise ValueError(
            "The other model's limits on errors hold under its own costs only, and the first has "
            "other costs or limits."
        )
    if other.costs and set(other.costs.entries) != set(rows.costs.entries):
        notes.note("The other model has other costs. Here both decide by those of the first.")
    names_here = dict(zip(map(str, other.classes[order]), rows.costs.classes, strict=True))
    estimates = [
        dataclasses.replace(
            each, unknown=each.unknown._replace(truth=names_here[each.unknown.truth])
        )
        for each in other.estimates
    ]
    other = dataclasses.replace(other, estimates=estimates)
    require_estimates(rows.costs, other, "the other model")
    positions = Pipeline(other, table.reader()).positions(rows.cells)
    probabilities = other.blend.probabilities(positions)[:, order]
    if rows.ratios is not None:
        shares = other.training.class_shares
        change = _to_prior(rows, None if shares is None else np.array(shares)[order])
        probabilities = reweighted(probabilities, change)
    rows = rows.with_guarantees_of(other.costs)
    return rows.judged(probabilities, other.estimated(positions)).choices


def _terms(costs: Costs) -> list[Any]:
    """All that the prices of a guarantee depend on."""
    return [
        [*costs.decisions],
        [*costs.classes],
        set(costs.entries),
        costs.numbers,
        [*costs.limits],
    ]


def _class_order(other: FittedModel, rows: LabelledRows) -> list[int]:
    """For each class of the rows, its place in the other model, by the values that they share."""
    theirs = [set(map(spelling.tidy, values)) for values in other.training.label_values]
    places = [
        [place for place, own in enumerate(theirs) if own & set(map(spelling.tidy, values))]
        for values in rows.label_values
    ]
    if sorted(places) != [[place] for place in range(len(theirs))]:
        mine, others = (
            "; ".join(map(names.listing, each))
            for each in (rows.label_values, other.training.label_values)
        )
        raise ValueError(f"The models must have the same classes, but have {mine}, and {others}.")
    return [place for (place,) in places]


def _check(rows: LabelledRows, notes: Notes, trusted: Sequence[str] = ()) -> None:
    check_costs(rows, trusted)
    refuse_trial(rows)
    notes.warn(*odd_costs(rows.costs, rows.typical_costs))


def _refuse_seen(model: FittedModel, rows: LabelledRows, notes: Notes, name: str) -> None:
    if model.profile and model.profile.seen.hashes:
        positions = model.blend.encoding.positions(rows.cells)
        refuse_seen_rows(model.profile.seen, positions, rows.source or "the table", name)
    else:
        notes.note(
            f"{name.capitalize()} cannot tell rows that it was trained on. Be sure none is here."
        )


def _as_at_fit(
    changes: Problem, model: FittedModel, header: Sequence[str], notes: Notes
) -> Problem:
    stored, training = model.problem, model.training
    taken: dict[str, Any] = {}
    roles = {"time": training.time, "group": training.group, "weight": stored.weight}
    for role, name in roles.items():
        if not name or getattr(changes, role) is not None or name in changes.roles:
            continue
        if names.lookup(name, header):
            taken[role] = name
            notes.note(f"`{role}` is {name!r}, as for fit; `{role}=''` would switch that off.")
        elif role == "weight":
            raise ValueError(
                f"The model was fitted with `weight` {name!r}, which this table lacks. Add it, "
                "name another column with `weight`, or give `weight=''` if each row counts once."
            )
        else:
            notes.note(f"fit had `{role}` {name!r}, which this table lacks, so there is none.")
    taken["categorical"] = stored.categorical
    if "by" not in changes.overrides():
        taken["by"] = [name for name in stored.by if names.lookup(name, header)]
        if lacking := [name for name in stored.by if name not in taken["by"]]:
            notes.note(f"fit had `by` {names.listing(lacking)}, which this table lacks.")
    classes = list(map(str, model.classes))
    if changes.prior is None and model.blend.ratios and training.class_shares:
        taken["prior"] = dict(zip(classes, training.class_shares, strict=True))
        notes.note("`prior` is as for fit; `prior=''` would switch that off.")
    elif changes.prior and not isinstance(changes.prior, Mapping) and stored.positive:
        taken["prior"] = {classes[1]: changes.prior}
    stated = set(map(spelling.tidy, [*changes.positive, *changes.negative]))
    unknown = [value for value in stored.unknown if spelling.tidy(value) not in stated]
    return changes.replace(
        unknown=[*unknown, *changes.unknown],
        currency=stored.currency if changes.currency is None else changes.currency or None,
        **taken,
    )


def _to_prior(rows: LabelledRows, shares: Any) -> np.ndarray:
    """The factors from a model's mix of classes, or else from the table's, to the population's."""
    assert rows.prior is not None and rows.ratios is not None
    return rows.ratios if shares is None else rows.prior / np.maximum(shares, 1e-12)


def _for_prior(model: FittedModel, rows: LabelledRows, notes: Notes) -> FittedModel:
    """The model, with its probabilities for the population that the rows stand for."""
    shares = model.training.class_shares
    if rows.prior is None or np.allclose(change := _to_prior(rows, shares), 1):
        return model
    source = "this table's" if shares is None else "the model's"
    notes.note(f"The probabilities are corrected from {source} mix of classes to `prior`.")
    blend = dataclasses.replace(model.blend, ratios=(change * (model.blend.ratios or 1)).tolist())
    return dataclasses.replace(model, blend=blend).without_decision_rates()


def _split(rows: LabelledRows) -> dict[str, Any]:
    problem = rows.problem
    text = f"the {len(rows):,} rows of {rows.source}" if rows.source else f"{len(rows):,} rows"
    if rows.times is not None:
        text += f" ({problem.time} {spell_span(rows.times, rows.has_dates)})"
    return {"_rows": text, "split": Split("none", problem.time or None, problem.group or None)}
