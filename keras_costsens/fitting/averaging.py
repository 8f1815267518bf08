"""The moving average of a model's weights, which the optimiser keeps beside the weights."""

import contextlib
from collections.abc import Iterator

import keras

_MOST_STEPS = 100
_WINDOWS_IN_A_RUN = 20  # so that the random weights of the start are long forgotten


def keep_average(optimizer: keras.optimizers.Optimizer, window: int | None, steps: int) -> None:
    """Have a new optimiser average over about `window` steps, in a run of at most `steps`."""
    window = window or min(_MOST_STEPS, steps // _WINDOWS_IN_A_RUN)
    if window > 1:
        optimizer.use_ema, optimizer.ema_momentum = True, 1 - 1 / window


def take_average(model: keras.Model) -> None:
    """Replace the weights by their average, if the optimiser keeps one."""
    model.optimizer.finalize_variable_values(model.trainable_variables)
    constrain(model)


def constrain(model: keras.Model) -> None:
    """Keras averages the weights before it constrains them."""
    for variable in model.trainable_variables:
        if variable.constraint is not None:
            variable.assign(variable.constraint(variable))


@contextlib.contextmanager
def averaged(model: keras.Model) -> Iterator[None]:
    """Within this, the model has the averaged weights."""
    variables = model.trainable_variables
    own = [variable.numpy() for variable in variables]
    take_average(model)
    yield
    for variable, value in zip(variables, own, strict=True):
        variable.assign(value)
