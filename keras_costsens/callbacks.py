"""Keras callbacks."""

from typing import Any

import keras

from keras_costsens.core import checks
from keras_costsens.losses import EDBD

__all__ = ["Sharpen"]


class Sharpen(keras.callbacks.Callback):
    """Raises the `n` of EDBD or BD over the epochs, from a smooth loss towards the cost itself.

    n grows geometrically, stays at `end` afterwards, and is logged as `n`. The model need not be
    compiled again, and on TensorFlow it is not traced again either. As the loss changes from
    epoch to epoch, stop early on a cost metric and not on `val_loss`.

    Args:
        start: n in the first epoch. By default, the loss's own.
        end: The final n.
        epochs: The number of the epoch, from 1, that reaches `end`. By default, the last.
        loss: The loss to change. By default, every EDBD and BD that the model was compiled with.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> model = kc.models.mlp(3, 2, hidden=[4])
        >>> model.compile("adam", kc.EDBD(n=2))
        >>> x, targets = np.eye(3), kc.pack([0, 1, 1], [[0, 5], [1, 0]])
        >>> sharpen = kc.callbacks.Sharpen(end=8)
        >>> model.fit(x, targets, epochs=3, callbacks=[sharpen], verbose=0).history["n"]
        [2.0, 4.0, 8.0]
    """

    def __init__(
        self,
        start: float | None = None,
        end: float = 8,
        epochs: int | None = None,
        *,
        loss: EDBD | None = None,
    ) -> None:
        super().__init__()
        self.start = None if start is None else checks.check_number(start, "start", above=1)
        self.end = checks.check_number(end, "end", above=1)
        self.epochs = None if epochs is None else checks.check_count(epochs, "epochs")
        self.loss = loss

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        given = self.loss or self.model.loss
        self._losses = [loss for loss in keras.tree.flatten(given) if isinstance(loss, EDBD)]
        if not self._losses:
            raise ValueError(f"Sharpen needs an EDBD or BD `loss`. Received: {given!r}.")
        self.start = self.start or self._losses[0].n  # kept, for a later `fit(initial_epoch=)`

    def on_epoch_begin(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        assert self.start is not None
        steps = (self.epochs or self.params["epochs"]) - 1
        n = self.end if epoch >= steps else self.start * (self.end / self.start) ** (epoch / steps)
        stale = [loss._assign_n(n) for loss in self._losses]
        if any(stale):
            retrace(self.model)

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        if logs is not None:
            logs["n"] = self._losses[0].n


def retrace(model: keras.Model) -> None:
    """Drop the graphs of the model's steps, which hold the old settings of its loss."""
    if keras.config.backend() == "jax":
        import jax

        jax.clear_caches()  # it would find the old trace of the same method
    model.make_train_function(force=True)
    model.make_test_function(force=True)
