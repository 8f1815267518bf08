"""The area under the ROC curve. `roc_auc_score` would spend a wide table's time on its checks."""

import numpy as np


def auc(scores: np.ndarray, hits: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The chance that a hit scores above another row, a tie counting half."""
    others = np.sort(scores[~hits])
    places = [np.searchsorted(others, scores[hits], side) for side in ("left", "right")]
    if weights is None:
        return float(np.mean(places) / max(len(others), 1))
    below = np.append(0, weights[~hits][np.argsort(scores[~hits])].cumsum())
    return float(np.average(below[places].mean(axis=0), weights=weights[hits]) / below[-1])


def class_aucs(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of each class that occurs, by its column of `scores`."""
    return np.array([auc(scores[:, label], labels == label) for label in np.unique(labels)])
