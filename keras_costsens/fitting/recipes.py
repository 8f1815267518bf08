"""Training settings, and the losses that they configure."""

import dataclasses
from typing import Any

import keras
import numpy as np

from keras_costsens import losses
from keras_costsens.core import checks
from keras_costsens.core.option_names import LOSSES
from keras_costsens.costs import typical_regret
from keras_costsens.losses.cold_start import cold_start_settings


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How to train. The defaults are the `recommended` recipe for the credit network.

    Args:
        optimizer: `"adam"` or `"sgd"`.
        learning_rate: That of the warm-up. The second stage takes 0.3 of it.
        batch_size: Examples in a step.
        epochs: The most passes over the data.
        patience: A stage ends after this many epochs in which neither the validation cost nor the
            validation loss has fallen. None trains for all the epochs on all the data.
        validation_fraction: The share held out for that, unless a validation set is given.
        l2: For the model factory; multiplies the squared norm of the kernels.
        n: Fixes the sharpness of EDBD and BD. By default that of `for_costs`, and then twice that.
        log_weight: Fixes how much plain cross entropy is added to them. By default they have the
            weighted one of `for_costs`, and then a third of that.
        scale_costs: Divide the costs by their typical regret.
        xla: Compile TensorFlow's step with XLA, as JAX's is by default. Each epoch then leaves out
            its last, partial batch.
        momentum: For `"sgd"`. At 1, each step takes the sum of all gradients so far.
        reduction: Of the loss over a batch, as for any Keras loss.
        sharpening: The share of the epochs that the warm-up leaves to the second stage, if it has
            not stalled before. 0 for one stage only.
        averaged_steps: The weights that are scored and kept are a moving average over about this
            many steps; 1 for none. By default 100, or a twentieth of a short run.
        keep_best: Whether to go back to the epoch of least validation cost; without costs, or with
            fewer than 300 validation examples, to that of least validation loss.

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
    n: float | None = None
    log_weight: float | None = None
    scale_costs: bool = True
    xla: bool = False
    momentum: float = 0.0
    reduction: str = "sum_over_batch_size"
    sharpening: float = 0.25
    averaged_steps: int | None = None
    keep_best: bool = True

    def __post_init__(self) -> None:
        checks.check_choice(self.optimizer, "optimizer", ("adam", "sgd"))
        checks.check_number(self.learning_rate, "learning_rate", above=0)
        if self.n is not None:
            checks.check_number(self.n, "n", above=1)
        if checks.check_number(self.sharpening, "sharpening", at_least=0) >= 1:
            raise ValueError(f"`sharpening` must be below 1. Received: {self.sharpening}.")
        if self.averaged_steps is not None:
            checks.check_count(self.averaged_steps, "averaged_steps")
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

    def make_loss(
        self,
        name: str,
        costs: np.ndarray,
        class_costs: Any = None,
        sampled: float = 1,
        **reading: Any,
    ) -> keras.losses.Loss:
        """One of `LOSSES`. BD and CDCE use `class_costs`, by default the mean of `costs`.

        `reading` are the arguments that say what the outputs and the labels are.
        """
        if checks.check_choice(name, "loss", LOSSES) == "CE":
            return losses.CE(reduction=self.reduction, **reading)
        if name in ("BD", "CDCE"):
            mean = costs.reshape(-1, *costs.shape[-2:]).mean(axis=0)
            costs = mean if class_costs is None else class_costs
        scale = typical_regret(costs) if self.scale_costs else 1
        options: dict[str, Any] = {"cost_scale": scale, "reduction": self.reduction, **reading}
        if name == "CDCE":
            return losses.CDCE(costs, **options)
        if name == "EDCE":
            return losses.EDCE(**options)
        if self.n is not None:
            options["n"] = self.n
        if self.log_weight is not None:
            options |= {"log_weight": self.log_weight, "stakes_power": 0}
        options = cold_start_settings(costs, sampled) | options
        return losses.BD(costs, **options) if name == "BD" else losses.EDBD(**options)


_AS_PUBLISHED = Recipe(
    patience=None,
    n=2.15,
    log_weight=0,
    scale_costs=False,
    sharpening=0,
    averaged_steps=1,
    keep_best=False,
)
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
