"""Checking the rows that a user gives to calibrate on."""

import warnings

import numpy as np

from keras_costsens._utils.labels import require_some
from keras_costsens.calibration.selection import FOLDS
from keras_costsens.predictions import Predictions

_OFTEN = 10  # rows


def check_calibration_rows(predictions: Predictions, trust_costs: bool) -> None:
    """Raise where no map can be learnt, or only a wrong one. Warn of an odd mix of classes."""
    require_some(predictions.weights)
    counted, classes = predictions.weights > 0, predictions.scores.shape[-1]
    examples = len(np.unique(predictions.examples[counted.any(axis=1)]))
    if examples < FOLDS:
        raise ValueError(f"Calibration needs {FOLDS} examples or more. Received: {examples}.")
    if not trust_costs:
        predictions.refuse_leaking_costs()
    found = np.bincount(predictions.labels[counted], minlength=classes)
    predicted = np.bincount(predictions.scores.argmax(axis=-1)[counted], minlength=classes)
    unseen = np.flatnonzero((found == 0) & (predicted >= _OFTEN)).tolist()
    if np.count_nonzero(found) == 1:
        warnings.warn("All the labels are of one class, so nothing is changed.", stacklevel=3)
    elif unseen:
        warnings.warn(
            f"No label is of the classes {unseen[:10]}, which the model often predicts. "
            "Calibration takes them to be that rare. Is this the true mix of classes?",
            stacklevel=3,
        )
