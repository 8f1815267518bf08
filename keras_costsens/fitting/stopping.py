"""Early stopping whose state can be saved and resumed."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

# A smaller gain, as a share of the score, is kept but does not prolong the training.
_PROGRESS = 1e-4


class Stopper(keras.callbacks.Callback):
    """Scores the model after each epoch, and keeps the weights that scored lowest.

    Keras's `validation_data` costs more than an epoch of training on a small data set, and its
    `EarlyStopping` forgets its best weights when a run is resumed.

    `score` may give one value for each member of an ensemble whose weights all have the member as
    their first axis. Each member then keeps its own best epoch.
    """

    def __init__(self, score: Callable[[], Any], patience: int | None) -> None:
        super().__init__()
        self.score = score
        self.patience = patience
        self.best: Any = np.inf
        self.last_progress = -1
        self.best_weights: list[np.ndarray] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        score = np.asarray(self.score(), np.float64)
        logs["val_loss"] = float(score.mean())
        if self.patience is None:
            return
        if np.any(score + _PROGRESS * np.abs(score) < self.best):
            self.last_progress = epoch
        if (better := score < self.best).any():
            weights = self.model.get_weights()
            for new, old in zip(weights, self.best_weights, strict=False):
                if better.ndim:
                    new[~better] = old[~better]
            self.best, self.best_weights = np.fmin(score, self.best).tolist(), weights
        if epoch - self.last_progress >= self.patience:
            self.model.stop_training = True

    def restore_best(self, model: keras.Model) -> None:
        if self.best_weights:
            model.set_weights(self.best_weights)
