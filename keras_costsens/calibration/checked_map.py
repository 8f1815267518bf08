"""Calibrating on the rows that a user gives, with the checks on them."""

import warnings

import numpy as np

from keras_costsens.calibration.map_choice import FOLDS, choose_map
from keras_costsens.calibration.scaling import CalibrationMap
from keras_costsens.core.counted_labels import require_some
from keras_costsens.core.predictions import Predictions

# A class is often predicted if its probabilities of this much or more sum to so many rows. Smaller
# ones may come from label smoothing alone.
_LIKELY, _OFTEN = 0.1, 10


def checked_map(predictions: Predictions, trust_costs: bool, trust_mix: bool) -> CalibrationMap:
    """Raises where no map can be learnt, or only a wrong one."""
    require_some(predictions.weights)
    counted = predictions.weights > 0
    examples = len(np.unique(predictions.examples[counted.any(axis=1)]))
    if examples < FOLDS:
        raise ValueError(f"Calibration needs {FOLDS} examples or more. Received: {examples}.")
    if not trust_costs:
        predictions.refuse_leaking_costs()
    fitted = choose_map(predictions, spare_absent=not trust_mix)
    if not np.ptp(predictions.labels[counted]):
        warnings.warn("All the labels are of one class, so nothing is changed.", stacklevel=3)
    elif not trust_mix:
        _refuse_absent_classes(predictions, fitted)
    if fitted.units is not None and (fitted.units.factors < 0).any():
        warnings.warn(
            "The scores fall as their class gets likelier, so the calibration turns them round. "
            "Check that the labels are numbered as the model's classes are.",
            stacklevel=3,
        )
    return fitted


def _refuse_absent_classes(predictions: Predictions, fitted: CalibrationMap) -> None:
    """Where the model often predicts such a class, both sparing and erasing it may be far off."""
    is_absent = predictions.base_rates() == 0
    if not is_absent.any():
        return
    expected = np.zeros(is_absent.shape)
    for rows in predictions.blocks():
        chances = np.exp(fitted.starting_logs(predictions.scores[rows]))
        is_counted = predictions.weights[rows, :, None] > 0
        expected += chances.sum(axis=0, where=is_counted & (chances >= _LIKELY))
    labels, classes = np.nonzero(is_absent & (expected >= _OFTEN))
    if not len(labels):
        return
    lacking = f"No row is of the classes {classes[:10].tolist()}, which the model often predicts"
    if len(is_absent) > 1:
        lacking = f"The labels {labels[:10].tolist()} never vary, though the model expects them to"
    raise ValueError(
        f"{lacking}. Give rows with the true mix of classes: the end of a file that is sorted by "
        "class, which `validation_split` takes, lacks some. If they truly are that rare, pass "
        "trust_mix=True."
    )
