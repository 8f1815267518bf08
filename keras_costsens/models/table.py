"""A network that reads a data frame."""

import dataclasses
import json
import warnings
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import pandas as pd
from keras import ops

from keras_costsens._keras.tensors import Tensor, register
from keras_costsens._utils import checks
from keras_costsens.models.ensemble_layers import Expansion, Members, Style
from keras_costsens.tables.cells.reader import ColumnReader, as_frame
from keras_costsens.tables.encoding.features import Encoding, novelty_notes


def tabular(
    frame: Any,
    num_classes: int = 2,
    *,
    members: int = 5,
    hidden: Sequence[int] = (64, 64),
    dropout: float = 0.1,
    l2: float = 0.0,
    seed: int | None = None,
) -> "TabularModel":
    """An average of small MLPs on encoded columns: numbers, categories, dates and gaps.

    The model's `fit`, `evaluate` and `predict` take data frames, and match columns by name. For
    anything else, such as `tf.data`, `model.encode(frame)` gives the array that it runs on.

    Args:
        frame: The training rows. Column types, bins and categories are learnt from them.
        num_classes: Columns of the output.
        members: How many MLPs.
        hidden: Units in each hidden layer.
        dropout: After each hidden layer.
        l2: Multiplies the squared norm (not half of it) of a member's kernels.
        seed: Fixes the initial weights and the dropout.
    """
    reader = ColumnReader()
    encoding = Encoding.fit(*reader.learn(as_frame(frame)))
    for message in reader.warnings:
        warnings.warn(message, stacklevel=2)
    styles = [Style()] * checks.check_count(members, "members")
    return TabularModel(encoding, num_classes, styles, hidden, dropout, l2, seed)


@register
class TabularModel(keras.Model):
    """What `tabular` makes. `styles` has one entry per member."""

    def __init__(
        self,
        encoding: Encoding | str,
        num_classes: int,
        styles: Sequence[Style],
        hidden: Sequence[int] = (64, 64),
        dropout: float = 0.1,
        l2: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": "tabular", **kwargs, "dtype": "float32"})
        self.encoding = (
            Encoding.from_dict(json.loads(encoding)) if isinstance(encoding, str) else encoding
        )
        self.num_classes = checks.check_count(num_classes, "num_classes", 2)
        if not 0 <= dropout < 1:
            raise ValueError(f"`dropout` must be from 0 to below 1. Received: dropout={dropout}.")
        self._settings = json.dumps(  # as text, since Keras would track a dict as a sublayer
            {
                "num_classes": self.num_classes,
                "styles": [[float(value) for value in style] for style in styles],
                "hidden": [checks.check_count(units, "hidden") for units in hidden],
                "dropout": float(dropout),
                "l2": checks.check_number(l2, "l2", at_least=0),
                "seed": None if seed is None else int(seed),
            }
        )
        self.expansion = Expansion(self.encoding.features, dtype="float32")
        sizes = [*hidden, 1 if num_classes == 2 else num_classes]
        owners = self.expansion.owners
        self.members = Members(owners, sizes, styles, l2, dropout, seed, dtype="float32")
        self.expansion.built = self.built = True

    def encode(self, frame: Any) -> np.ndarray:
        """The array that the network runs on, from a frame with the training frame's columns."""
        reader = ColumnReader()
        positions = self.encoding.positions(reader.read(as_frame(frame), self.encoding.columns))
        for message in (*reader.warnings, *novelty_notes(self.encoding.novelties(positions))):
            warnings.warn(message, stacklevel=2)
        return positions

    def call(self, positions: Tensor, training: bool = False) -> Tensor:
        if positions.shape[-1] != len(self.encoding.features):
            raise ValueError(
                "A tabular model takes a data frame, or the result of `model.encode(frame)`. "
                f"Received: shape {tuple(positions.shape)}."
            )
        return self.average(self.members(self.expansion(positions), training=training))

    @staticmethod
    def average(logits: Tensor) -> Tensor:
        """Probabilities `(N, K)`, from logits `(N, members, K or 1)`."""
        if logits.shape[-1] > 1:
            return ops.mean(ops.softmax(logits), axis=1)
        sides = [ops.mean(ops.sigmoid(sign * logits), axis=1) for sign in (-1, 1)]
        return ops.concatenate(sides, axis=-1)

    def _encoded(self, x: Any) -> Any:
        return self.encode(x) if isinstance(x, pd.DataFrame | dict) else x

    def fit(self, x: Any = None, *args: Any, validation_data: Any = None, **kwargs: Any) -> Any:
        if isinstance(validation_data, tuple | list):
            validation_data = (self._encoded(validation_data[0]), *validation_data[1:])
        return super().fit(self._encoded(x), *args, validation_data=validation_data, **kwargs)

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().evaluate(self._encoded(x), *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super().predict(self._encoded(x), *args, **kwargs)

    def probabilities(self, positions: np.ndarray) -> np.ndarray:
        """Float64 probabilities, without the tracing and the iterators of `predict`."""
        parts = [
            ops.convert_to_numpy(self(positions[start : start + 1024]))
            for start in range(0, len(positions), 1024)
        ]
        return np.concatenate([np.empty((0, self.num_classes)), *parts])

    def select(self, members: Sequence[int]) -> "TabularModel":
        """A model of some of the members."""
        settings = json.loads(self._settings)
        settings["styles"] = [settings["styles"][member] for member in members]
        model = TabularModel(self.encoding, **settings)
        model.set_weights([weight[list(members)] for weight in self.get_weights()])
        return model

    def get_config(self) -> dict[str, Any]:
        encoding = json.dumps(dataclasses.asdict(self.encoding))
        return {"name": self.name, "encoding": encoding, **json.loads(self._settings)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "TabularModel":
        return cls(**config)
