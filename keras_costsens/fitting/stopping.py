"""Early stopping whose state can be saved and resumed."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from keras_costsens.fitting.averaging import averaged
from keras_costsens.fitting.validation_scores import ValidationScores

# A smaller gain, as a share of the score, is kept but does not prolong the training.
_PROGRESS = 1e-4


class Stopper(keras.callbacks.Callback):
    """Scores the model after each epoch, and keeps the weights of least cost, or else least loss.

    Keras's `validation_data` costs more than an epoch of training on a small data set, and its
    `EarlyStopping` forgets its best weights when a run is resumed.

    The loss may have one value for each member of an ensemble whose weights all have the member as
    their first axis. Each member then keeps its own best epoch.

    Attributes:
        may_stop: False while another stage of training is to follow.
    """

    def __init__(
        self, score: Callable[[], ValidationScores], patience: int | None, keep_best: bool
    ) -> None:
        super().__init__()
        self.score = score
        self.patience = patience
        self.keep_best = keep_best
        self.may_stop = True
        self.best: Any = np.inf
        self.least_loss: Any = np.inf
        self.last_progress = -1
        self.best_weights: list[np.ndarray] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        with averaged(self.model):
            scores = self.score()
            loss = np.asarray(scores.loss, np.float64)
            score = np.asarray(scores.cost) if scores.is_cost_reliable else loss
            if self.keep_best:
                self._keep((score < self.best) | ((score == self.best) & (loss < self.least_loss)))
        logs["val_loss"] = float(loss.mean())
        if scores.cost is not None:
            logs["val_cost"] = scores.cost
        for name, value in scores.metrics.items():
            logs[f"val_{name}"] = keras.ops.convert_to_numpy(value).tolist()
        # The cost moves in steps, and may stand still for long while the model learns.
        if _is_progress(score, self.best) or _is_progress(loss, self.least_loss):
            self.last_progress = epoch
        self.best = np.fmin(score, self.best).tolist()
        self.least_loss = np.fmin(loss, self.least_loss).tolist()
        if self.may_stop and self.has_stalled(epoch):
            self.model.stop_training = True

    def _keep(self, better: np.ndarray) -> None:
        if not better.any():
            return
        weights = self.model.get_weights()
        for new, old in zip(weights, self.best_weights, strict=False):
            if better.ndim:
                new[~better] = old[~better]
        self.best_weights = weights

    def has_stalled(self, epoch: int) -> bool:
        """Whether the patience had run out by the end of that epoch."""
        return self.patience is not None and epoch - self.last_progress >= self.patience

    def restore_best(self, model: keras.Model) -> None:
        if self.best_weights:
            model.set_weights(self.best_weights)


def _is_progress(score: np.ndarray, best: Any) -> bool:
    return bool(np.any(score + _PROGRESS * np.abs(score) < best))
