"""Early stopping whose state can be saved and resumed."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np


class Stopper(keras.callbacks.Callback):
    """Scores the model after each epoch, and keeps the weights that scored lowest.

    Keras's `validation_data` costs more than an epoch of training on a small data set, and its
    `EarlyStopping` forgets its best weights when a run is resumed.
    """

    def __init__(self, score: Callable[[], float], patience: int | None) -> None:
        super().__init__()
        self.score = score
        self.patience = patience
        self.best, self.best_epoch = math.inf, -1
        self.best_weights: list[np.ndarray] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs["val_loss"] = score = self.score()
        if self.patience is None:
            return
        if score < self.best:
            self.best, self.best_epoch, self.best_weights = score, epoch, self.model.get_weights()
        elif epoch - self.best_epoch >= self.patience:
            self.model.stop_training = True

    def restore_best(self, model: keras.Model) -> None:
        if self.best_weights:
            model.set_weights(self.best_weights)
