"""The one kind of Keras model for tables: a blend that reads data frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
import pandas as pd
from keras import ops

from keras_costsens._keras.tensors import Tensor, register
from keras_costsens._utils.notes import Notes
from keras_costsens.core.decisions import reweighted
from keras_costsens.tabular.encoding.codes import Codes
from keras_costsens.tabular.encoding.features import Encoding
from keras_costsens.tabular.encoding.unseen_values import UnseenValues
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.data_frames import as_frame
from keras_costsens.tabular.io.file_origin import origin_of
from keras_costsens.tabular.problem.score_columns import checked_scores
from keras_costsens.tabular.runtime.members.blend import Blend, MemberPlan, member_of
from keras_costsens.tabular.runtime.members.network import Architecture, average
from keras_costsens.tabular.runtime.members.score_calibration import ScoreLayout
from keras_costsens.tabular.serving.member_layers import Expansion, Members, Scores, Trees
from keras_costsens.tabular.storage import keras_file


@register
class BlendedModel(keras.Model):
    """The mean of its members' probabilities, weighted by `shares`. `ratios` are a `Blend`'s."""

    has_guarantee = False  # whether it is from a model whose decisions follow such prices
    reads_frames = True  # by which `kc.export`, `kc.calibrate` and `kc.assess` know it
    # Keras files weights under the first attribute in alphabetical order that leads to them. This
    # one comes before `layers`, and `read_blend` looks for it.
    _attribute = "blended_{}"

    def __init__(
        self,
        encoding: Encoding,
        plans: Sequence[MemberPlan],
        shares: Sequence[float],
        ratios: Sequence[float] = (),
        name: str = "blend",
    ) -> None:
        super().__init__(name=name, dtype="float32")
        self.encoding = encoding
        self.num_classes = plans[0].num_classes
        self._plans = tuple(plans)
        self._shares = tuple(shares)
        self._ratios = tuple(ratios)
        codes = Codes(encoding.features)
        self.expansion = Expansion(codes, dtype="float32")
        for index, plan in enumerate(plans):
            if isinstance(plan, Architecture):
                layer = Members(codes.owners, plan, dtype="float32")
            elif isinstance(plan, ScoreLayout):
                layer = Scores(plan, dtype="float32")
            else:
                layer = Trees(plan, dtype="float32")
            setattr(self, self._attribute.format(index), layer)
        self.built = True

    @classmethod
    def of(cls, blend: Blend) -> Self:
        plans = [member.plan for member in blend.members]
        model = cls(blend.encoding, plans, blend.shares, blend.ratios)
        for layer, member in zip(model.member_layers(), blend.members, strict=True):
            layer.set_weights(member.weights)
        return model

    def member_layers(self) -> list[keras.layers.Layer]:
        return [getattr(self, self._attribute.format(index)) for index in range(len(self._plans))]

    def to_blend(self) -> Blend:
        """The same model as plain arrays."""
        members = [
            member_of(self.encoding, plan, layer.get_weights())
            for plan, layer in zip(self._plans, self.member_layers(), strict=True)
        ]
        return Blend(self.encoding, members, list(self._shares), list(self._ratios))

    def call(self, positions: Tensor, training: bool = False) -> Tensor:
        if positions.shape[-1] != len(self.encoding.features):
            raise ValueError(
                "A tabular model takes a data frame, or the result of `model.encode(frame)`. "
                f"Received: shape {tuple(positions.shape)}."
            )
        parts = []
        for share, layer in zip(self._shares, self.member_layers(), strict=True):
            if isinstance(layer, Members):
                logits = layer(self.expansion(positions), training=training)
            else:
                logits = layer(positions)
            parts.append(share * average(logits, ops))
        mean = ops.sum(ops.stack(parts), axis=0)
        return reweighted(mean, ops.array(self._ratios, "float32"), ops) if self._ratios else mean

    def encode(self, frame: Any) -> np.ndarray:
        """The array that the model runs on, from a frame with the training frame's columns."""
        frame = as_frame(frame, "frame")
        reader = ColumnReader.of(origin_of(frame))
        table = reader.read(frame, self.encoding.columns)
        if isinstance(self._plans[0], ScoreLayout):
            checked_scores(table, [column.name for column in self.encoding.columns])
        positions = self.encoding.positions(table)
        unseen = UnseenValues(self.encoding)
        unseen.add(table, positions)
        Notes(unseen.notes(), reader.warnings).show_as_warnings(stacklevel=2)
        return positions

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

    def write_saved_model(self, folder: Path, matrix: np.ndarray | None) -> None:
        """For `kc.export`."""
        from keras_costsens.tabular.serving.saved_model import export_with_matrix

        export_with_matrix(self, folder, matrix)

    def get_config(self) -> dict[str, Any]:
        config = keras_file.config_of(self.encoding, self._plans, self._shares, self._ratios)
        return {"name": self.name, **config}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(*keras_file.parts_of(config), name=config["name"])


@register
class TabularModel(BlendedModel):
    """Opens the .keras file of a lone network up to format version 5. Nothing else makes one."""

    _attribute = "members"
