"""The second stage of training: smaller steps, under a loss that is closer to the cost."""

import copy
from collections.abc import Sequence
from typing import Any

import keras

from keras_costsens.callbacks import Sharpen, retrace
from keras_costsens.fitting.recipes import Recipe
from keras_costsens.fitting.stopping import Stopper
from keras_costsens.losses import EDBD

_RATE_FACTOR = 0.3
_N_FACTOR = 2
_LOG_WEIGHT_FACTOR = 1 / 3


class SecondStage(keras.callbacks.Callback):
    """Ends the warm-up when it stalls, or when only the recipe's share of the epochs is left.

    Training goes on from the best weights so far, within the same `fit`: a second call would make
    the user's callbacks start anew, and a log file with them.

    Attributes:
        loss: To compile the model with. Where it is to be sharpened, it is a copy of the one given.
    """

    def __init__(
        self,
        loss: keras.losses.Loss,
        recipe: Recipe,
        stopper: Stopper | None,
        callbacks: Sequence[keras.callbacks.Callback],
    ) -> None:
        super().__init__()
        self.recipe, self.stopper = recipe, stopper
        self.is_due = recipe.sharpening > 0
        self.has_begun = False
        has_own_schedule = any(isinstance(callback, Sharpen) for callback in callbacks)
        # Only validation would catch a sharper loss that does harm.
        may_sharpen = self.is_due and stopper is not None and not has_own_schedule
        self.sharpens = may_sharpen and isinstance(loss, EDBD)
        self.loss = copy.copy(loss) if self.sharpens else loss

    def on_train_begin(self, logs: Any = None) -> None:
        if self.has_begun:  # in a run that is resumed
            self._sharpen()
        elif self.is_due and self.stopper:
            self.stopper.may_stop = False

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self.has_begun or not self.is_due:
            return
        is_late = self.recipe.epochs - epoch <= self.recipe.sharpening * self.recipe.epochs
        if not (is_late or (self.stopper and self.stopper.has_stalled(epoch - 1))):
            return
        self.has_begun = True
        if self.stopper:
            self.stopper.restore_best(self.model)
            self.stopper.may_stop, self.stopper.last_progress = True, epoch - 1
        optimizer = self.model.optimizer
        optimizer.learning_rate = float(optimizer.learning_rate) * _RATE_FACTOR
        self._sharpen()

    def _sharpen(self) -> None:
        """What the recipe fixes stays as it is."""
        if not self.sharpens:
            return
        if self.recipe.n is None:
            self.loss._fix_n(self.loss.n * _N_FACTOR)
        if self.recipe.log_weight is None:
            self.loss.log_weight *= _LOG_WEIGHT_FACTOR
        retrace(self.model)
