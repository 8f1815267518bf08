"""The area under the ROC curve. `roc_auc_score` would spend a wide table's time on its checks."""

import numpy as np


def auc(scores: np.ndarray, hits: np.ndarray) -> float:
    """The chance that a hit scores above another row, a tie counting half."""
    others = np.sort(scores[~hits])
    below = sum(np.searchsorted(others, scores[hits], side).mean() for side in ("left", "right"))
    return float(below / 2 / max(len(others), 1))


def class_aucs(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of each class that occurs, by its column of `scores`."""
    return np.array([auc(scores[:, label], labels == label) for label in np.unique(labels)])
