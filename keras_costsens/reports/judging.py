"""From evaluation data and the decisions on it to a report, with its warnings."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from keras_costsens.predictions import Predictions
from keras_costsens.reports.calibration import mean_auc
from keras_costsens.reports.design import FEWEST_OUTSIDE, are_enough
from keras_costsens.reports.evaluation_data import Choices, EvaluationData
from keras_costsens.reports.figures import Figures, figures_of
from keras_costsens.reports.limits import limit_warnings
from keras_costsens.reports.report import Report, Split
from keras_costsens.reports.wording import Wording

_FEWEST_GROUPS = 20
_BACKWARDS_AUC = 0.4


def judge(
    probabilities: np.ndarray,
    chosen: Choices,
    data: EvaluationData,
    split: Split,
    seed: int,
    currency: str | None,
    suspects: Sequence[str] = (),
) -> Report:
    """`suspects` are the columns that the result rests on, in case it is too good."""
    figures = figures_of(probabilities, chosen, data, seed)
    groups = None if data.groups is None else int(data.units().max()) + 1
    predictions = data.predictions(probabilities)
    warnings = warnings_on(Wording(figures, currency), predictions, data.classes, groups, suspects)
    warnings += limit_warnings(data)
    return Report(
        figures, data.classes, data.decisions, split, seed, warnings=warnings, currency=currency
    )


def _too_good(figures: Figures, columns: Sequence[str]) -> str:
    rests = f" It rests on {', '.join(map(repr, columns))}." if columns else ""
    return (
        f"The result is nearly perfect: it saves {figures.share_of_possible:.1%} of what knowing "
        f"every label would.{rests} Check that nothing behind it is known only after the outcome."
    )


def _too_few(figures: Figures, classes: Sequence[str]) -> list[str]:
    sizes = Counter(dict.fromkeys(classes, 0))
    for cell in figures.breakdown:
        sizes[cell.truth] += cell.rows
    if are_enough(np.array(list(sizes.values()))):
        return []
    (commonest, size), (second, _), *others = sizes.most_common()
    kind = f"outside class {commonest!r}" if others else f"of class {second!r}"
    return [
        f"No interval is shown, as none would hold. That would take {FEWEST_OUTSIDE} rows {kind} "
        f"among those judged, and there are {sizes.total() - size}."
    ]


def warnings_on(
    wording: Wording,
    predictions: Predictions,
    classes: Sequence[str],
    groups: int | None,
    suspects: Sequence[str] = (),
) -> list[str]:
    """`groups` is how many the intervals resample, if those are not single predictions."""
    figures, found = wording.figures, []
    counted = predictions.weights > 0
    labels = predictions.labels[counted]
    if not np.ptp(labels):
        found.append(
            f"Every row that was judged is of class {classes[labels[0]]!r}, so the "
            "figures say little. Are the latest outcomes known yet?"
        )
    elif figures.is_nearly_perfect:
        found.append(_too_good(figures, suspects))
    found += _too_few(figures, classes)
    if figures.miscalibration:
        found.append(wording.calibration())
        if mean_auc(labels, predictions.probabilities()[counted]) < _BACKWARDS_AUC:
            found.append("The probabilities rank the rows backwards. Are they another class's?")
    if groups is not None and groups < _FEWEST_GROUPS:
        units = "groups" if figures.grouped else "examples"
        found.append(f"The intervals are rough, as the number of {units} is only {groups}.")
    return found
