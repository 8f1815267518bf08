"""The classifier's blend of networks and trees, as one Keras model."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_costsens._keras.tensors import Tensor, register
from keras_costsens.decisions import reweighted
from keras_costsens.models.table import TabularModel
from keras_costsens.tabular.encoding.codes import Codes
from keras_costsens.tabular.encoding.features import Encoding
from keras_costsens.tabular.model import keras_file
from keras_costsens.tabular.model.keras_form.encoded import EncodedModel
from keras_costsens.tabular.model.keras_form.layers import Expansion, Members
from keras_costsens.tabular.model.members.blend import Blend, Plan, member_of, plan_of
from keras_costsens.tabular.model.members.network import Architecture, Network, average
from keras_costsens.tabular.model.members.tree_layout import (
    FEATURE,
    FIELDS,
    HIGH,
    LEFT,
    LOW,
    RIGHT,
    VALUE,
    Layout,
)

_BLOCK_TREES = 128  # walked at once; all of them would take a large batch gigabytes


def keras_model(blend: Blend) -> EncodedModel:
    first, *others = blend.members
    if isinstance(first, Network) and not others and not blend.ratios:
        network = TabularModel(blend.encoding, first.architecture)
        network.set_weights(first.weights)
        return network
    plans = list(map(plan_of, blend.members))
    model = BlendedModel(blend.encoding, plans, blend.shares, ratios=blend.ratios)
    for layer, member in zip(model.member_layers(), blend.members, strict=True):
        layer.set_weights(member.weights)
    return model


class Trees(keras.layers.Layer):
    """Boosted trees. Only their bias is trainable."""

    def __init__(self, layout: Layout, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self._layout = layout
        bias_shape, nodes_shape = layout.weight_shapes()
        self.bias = self.add_weight(bias_shape, "zeros")
        self.nodes = self.add_weight(nodes_shape, "zeros", trainable=False)
        self.built = True

    def call(self, positions: Tensor) -> Tensor:
        """Logits `(N, 1, outputs)`."""
        layout, positions = self._layout, ops.stop_gradient(ops.cast(positions, "float32"))
        rounds = min(max(_BLOCK_TREES // layout.outputs, 1), layout.rounds)
        # A tree of zeros stays at its root, and adds nothing.
        nodes = ops.stop_gradient(ops.convert_to_tensor(self.nodes))
        padded = ops.pad(nodes, [(0, -layout.rounds % rounds), (0, 0), (0, 0), (0, 0)])
        blocks = ops.reshape(padded, (-1, rounds, layout.outputs, padded.shape[2], FIELDS))

        def add_block(index: Tensor, total: Tensor) -> Tensor:
            return total + _walk(positions, blocks[index], layout.depth)

        zeros = ops.repeat(ops.zeros_like(positions[:, :1]), layout.outputs, axis=1)
        total = ops.stop_gradient(ops.fori_loop(0, blocks.shape[0], add_block, zeros))
        return (total + self.bias)[:, None]


def _walk(positions: Tensor, nodes: Tensor, depth: int) -> Tensor:
    """The sum of the leaves that each row reaches, `(N, outputs)`."""
    rounds, outputs, size, _ = nodes.shape
    flat = ops.reshape(nodes, (-1, FIELDS))
    roots = np.arange(0, rounds * outputs * size, size, dtype="int32")

    def step(_: Tensor, at: Tensor) -> Tensor:
        node = ops.take(flat, at, axis=0)
        values = ops.take_along_axis(positions, ops.cast(node[..., FEATURE], "int32"), axis=1)
        inside = ops.logical_and(node[..., LOW] <= values, values <= node[..., HIGH])
        return ops.add(
            ops.cast(ops.where(inside, node[..., LEFT], node[..., RIGHT]), "int32"), roots
        )

    start = ops.add(ops.zeros_like(positions[:, :1], dtype="int32"), roots)
    leaves = ops.take(flat, ops.fori_loop(0, depth, step, start), axis=0)[..., VALUE]
    return ops.sum(ops.reshape(leaves, (-1, rounds, outputs)), axis=1)


@register
class BlendedModel(EncodedModel):
    """The mean of its members' probabilities, weighted by `shares`. `ratios` are a `Blend`'s."""

    def __init__(
        self,
        encoding: Encoding,
        plans: Sequence[Plan],
        shares: Sequence[float],
        name: str = "blend",
        ratios: Sequence[float] = (),
    ) -> None:
        super().__init__(encoding, plans[0].num_classes, name)
        self._plans, self._shares = tuple(plans), tuple(shares)
        self._ratios = tuple(ratios)
        codes = Codes(encoding.features)
        self.expansion = Expansion(codes, dtype="float32")
        for index, plan in enumerate(plans):
            if isinstance(plan, Architecture):
                layer = Members(codes.owners, plan, dtype="float32")
            else:
                layer = Trees(plan, dtype="float32")
            # Keras files weights under the first attribute in alphabetical order that leads to
            # them. This one comes before `layers`, and `read_blend` looks for it.
            setattr(self, f"blended_{index}", layer)
        self.built = True

    def member_layers(self) -> list[keras.layers.Layer]:
        return [getattr(self, f"blended_{index}") for index in range(len(self._plans))]

    def to_blend(self) -> Blend:
        members = [
            member_of(self.encoding, plan, layer.get_weights())
            for plan, layer in zip(self._plans, self.member_layers(), strict=True)
        ]
        return Blend(self.encoding, members, list(self._shares), list(self._ratios))

    def call(self, positions: Tensor, training: bool = False) -> Tensor:
        self._check_width(positions)
        parts = []
        for share, layer in zip(self._shares, self.member_layers(), strict=True):
            if isinstance(layer, Trees):
                logits = layer(positions)
            else:
                logits = layer(self.expansion(positions), training=training)
            parts.append(share * average(logits, ops))
        mean = ops.sum(ops.stack(parts), axis=0)
        return reweighted(mean, ops.array(self._ratios, "float32"), ops) if self._ratios else mean

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "encoding": self.encoding.to_json(),
            "members": [keras_file.plan_to_config(plan) for plan in self._plans],
            "shares": list(self._shares),
            "ratios": list(self._ratios),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "BlendedModel":
        plans = [keras_file.plan_from_config(plan) for plan in config["members"]]
        encoding, ratios = Encoding.from_json(config["encoding"]), config.get("ratios", ())
        return cls(encoding, plans, config["shares"], config["name"], ratios)
