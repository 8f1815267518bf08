"""The ways to train that the studies of real stakes and of images compare, and their runs."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from reporting import paired_interval

import keras_costsens as kc


@dataclasses.dataclass(frozen=True)
class Method:
    loss: Callable[[np.ndarray], keras.losses.Loss | str]  # from the training costs
    stakes_power: float = 0  # of the sample weights
    is_plain: bool = True  # as under `compile` and `fit`: one stage, and no average of the weights


METHODS = {
    "CE": Method(lambda costs: "CE"),
    "CE by root of stakes": Method(lambda costs: "CE", stakes_power=0.5),
    "CE in `train`": Method(lambda costs: "CE", is_plain=False),
    "`for_costs`": Method(kc.EDBD.for_costs),
    "`train`": Method(lambda costs: "EDBD", is_plain=False),
}


def fit(
    model: keras.Model,
    method: Method,
    recipe: kc.fitting.Recipe,
    training: tuple[np.ndarray, np.ndarray],
    stakes: np.ndarray,
    **options: Any,
) -> None:
    """Every method keeps the epoch of least validation cost. `options` go to `kc.fitting.train`."""
    if method.is_plain:
        recipe = dataclasses.replace(recipe, patience=None, sharpening=0, averaged_steps=1)
    weights = stakes**method.stakes_power
    data = (*training, weights / weights.mean()) if method.stakes_power else training
    loss = method.loss(kc.unpack(training[1])[1])
    kc.fitting.train(model, data, loss, recipe, progress=False, **options)


def kept(folder: Path, name: Sequence[object], run: Callable[[], Any]) -> Any:
    """The result of `run`, from its file if it has been finished before."""
    path = folder / f"{' '.join(map(str, name))}.json".replace("`", "")
    if not path.exists():
        path.write_text(json.dumps(run()))
        keras.backend.clear_session()
    return json.loads(path.read_text())


def changes(costs: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """In percent of the reference's mean. The last axis is that of the paired runs."""
    return 100 * (costs - reference) / reference.mean(axis=-1, keepdims=True)


def with_interval(percentages: np.ndarray) -> str:
    return "{:+.1f} ± {:.1f}".format(*paired_interval(percentages))
