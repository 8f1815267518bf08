"""What the Keras models of tables share: they take data frames."""

import warnings
from typing import Any

import keras
import numpy as np
import pandas as pd

from keras_costsens._keras.tensors import Tensor
from keras_costsens.tabular.encoding.features import Encoding
from keras_costsens.tabular.encoding.unseen_values import UnseenValues
from keras_costsens.tabular.io.cells.reader import ColumnReader
from keras_costsens.tabular.io.frames import as_frame
from keras_costsens.tabular.model.members.blend import Blend


class EncodedModel(keras.Model):
    """A model on the positions of an `encoding`, with `num_classes` probabilities."""

    def __init__(self, encoding: Encoding, num_classes: int, name: str) -> None:
        super().__init__(name=name, dtype="float32")
        self.encoding, self.num_classes = encoding, num_classes

    def to_blend(self) -> Blend:
        """The same model as plain arrays."""
        raise NotImplementedError

    def encode(self, frame: Any) -> np.ndarray:
        """The array that the model runs on, from a frame with the training frame's columns."""
        reader, novelties = ColumnReader(), UnseenValues(self.encoding)
        table = reader.read(as_frame(frame, "frame"), self.encoding.columns)
        positions = self.encoding.positions(table)
        novelties.add(table, positions)
        for message in (*reader.warnings, *novelties.notes()):
            warnings.warn(message, stacklevel=2)
        return positions

    def _check_width(self, positions: Tensor) -> None:
        if positions.shape[-1] != len(self.encoding.features):
            raise ValueError(
                "A tabular model takes a data frame, or the result of `model.encode(frame)`. "
                f"Received: shape {tuple(positions.shape)}."
            )

    def encoded(self, x: Any) -> Any:
        """`encode(x)` for a frame; anything else is taken to be encoded already."""
        return self.encode(x) if isinstance(x, pd.DataFrame | dict) else x

    def fit(self, x: Any = None, *args: Any, validation_data: Any = None, **kwargs: Any) -> Any:
        if isinstance(validation_data, tuple | list):
            validation_data = (self.encoded(validation_data[0]), *validation_data[1:])
        return super().fit(self.encoded(x), *args, validation_data=validation_data, **kwargs)

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().evaluate(self.encoded(x), *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super().predict(self.encoded(x), *args, **kwargs)
