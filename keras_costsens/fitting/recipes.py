"""Training settings, and the losses that they configure."""

import dataclasses
from typing import Any

import keras
import numpy as np

from keras_costsens import losses
from keras_costsens._utils import checks
from keras_costsens._utils.choices import LOSSES
from keras_costsens.costs import typical_regret


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How to train. The defaults are the `recommended` recipe for the credit network.

    Args:
        optimizer: `"adam"` or `"sgd"`.
        learning_rate: Constant throughout.
        batch_size: Examples in a step.
        epochs: The most passes over the data.
        patience: Stop after this many epochs without a better validation loss, and go back to the
            best. None trains for all the epochs on all the data.
        validation_fraction: The share held out for that, unless a validation set is given.
        l2: For the model factory; multiplies the squared norm of the kernels.
        n: Sharpness of EDBD and BD.
        log_weight: Cross entropy added to EDBD and BD, against their cold start.
        scale_costs: Divide the costs by their typical regret.
        xla: Compile the step with XLA. Each epoch then leaves out its last, partial batch.
        momentum: For `"sgd"`. At 1, each step takes the sum of all gradients so far.
        reduction: Of the loss over a batch, as for any Keras loss.

    Example:
        >>> import keras_costsens as kc
        >>> kc.fitting.Recipe(epochs=20, patience=None).batch_size
        100
    """

    optimizer: str = "adam"
    learning_rate: float = 1e-3
    batch_size: int = 100
    epochs: int = 200
    patience: int | None = 10
    validation_fraction: float = 0.2
    l2: float = 3e-3
    n: float = 2.15
    log_weight: float = 0.1
    scale_costs: bool = True
    xla: bool = False
    momentum: float = 0.0
    reduction: str = "sum_over_batch_size"

    def __post_init__(self) -> None:
        checks.check_choice(self.optimizer, "optimizer", ("adam", "sgd"))
        checks.check_number(self.learning_rate, "learning_rate", above=0)
        checks.check_number(self.n, "n", above=1)
        checks.check_count(self.batch_size, "batch_size")
        checks.check_count(self.epochs, "epochs")
        if self.patience is not None:
            checks.check_count(self.patience, "patience")
        if not 0 < self.validation_fraction < 1:
            raise ValueError(
                "`validation_fraction` must be between 0 and 1. "
                f"Received: {self.validation_fraction}."
            )

    def make_optimizer(self) -> keras.optimizers.Optimizer:
        if self.optimizer == "sgd":
            return keras.optimizers.SGD(self.learning_rate, float(self.momentum))
        return keras.optimizers.Adam(self.learning_rate)

    def make_loss(self, name: str, costs: np.ndarray, class_costs: Any = None) -> keras.losses.Loss:
        """One of `LOSSES`. BD and CDCE use `class_costs`, by default the mean of `costs`."""
        if checks.check_choice(name, "loss", LOSSES) == "CE":
            return losses.CE(reduction=self.reduction)
        if name in ("BD", "CDCE"):
            mean = costs.reshape(-1, *costs.shape[-2:]).mean(axis=0)
            costs = mean if class_costs is None else class_costs
        scale = typical_regret(costs) if self.scale_costs else 1
        options: dict[str, Any] = {"cost_scale": scale, "reduction": self.reduction}
        if name == "CDCE":
            return losses.CDCE(costs, **options)
        if name == "EDCE":
            return losses.EDCE(**options)
        if name == "BD":
            return losses.BD(costs, self.n, log_weight=self.log_weight, **options)
        return losses.EDBD(self.n, log_weight=self.log_weight, **options)


_AS_PUBLISHED = Recipe(patience=None, log_weight=0, scale_costs=False)
_MLP_AS_PUBLISHED = dataclasses.replace(
    _AS_PUBLISHED, optimizer="sgd", learning_rate=1e-6, l2=0, n=2.1
)
MLP_RECIPES = {
    "recommended": Recipe(),
    "paper": _MLP_AS_PUBLISHED,
    # The authors' code sums the loss over a batch, and never clears the gradients.
    "authors": dataclasses.replace(_MLP_AS_PUBLISHED, momentum=1.0, reduction="sum"),
}
CONVNET_RECIPES = {
    "recommended": Recipe(
        learning_rate=1e-4, batch_size=32, epochs=30, patience=3, validation_fraction=0.1, l2=5e-4
    ),
    "paper": dataclasses.replace(
        _AS_PUBLISHED, learning_rate=1e-5, batch_size=128, epochs=20, l2=5e-4
    ),
}
