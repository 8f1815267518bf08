"""Trees for the expected value of an amount that is known only afterwards."""

import base64
import dataclasses
import zlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from keras_costsens._utils.json_text import from_plain
from keras_costsens.tabular.problem.formula_costs import Unknown
from keras_costsens.tabular.runtime.members.forest import Forest
from keras_costsens.tabular.runtime.members.tree_layout import TreeLayout, check_nodes


@dataclasses.dataclass(frozen=True, eq=False)
class Estimate:
    """The trees give it in units of `scale`, from `mean`. It stays within training's `span`."""

    unknown: Unknown
    forest: Forest
    mean: float
    scale: float
    span: Sequence[float]

    def values(self, positions: np.ndarray) -> np.ndarray:
        return self.amounts(self.forest.logits(positions)[:, 0].astype(np.float64), np)

    def amounts(self, scores: Any, xp: Any) -> Any:
        """From the trees' float64 scores; `xp` is NumPy, or `keras.ops`."""
        low, high = (xp.array(end, dtype="float64") for end in self.span)
        return xp.minimum(xp.maximum(scores * self.scale + self.mean, low), high)

    def to_dict(self) -> dict[str, Any]:
        nodes = zlib.compress(self.forest.nodes.astype("<f4").tobytes())
        return {
            **self.unknown._asdict(),
            "mean": self.mean,
            "scale": self.scale,
            "span": self.span,
            "layout": self.forest.plan,
            "nodes": base64.b64encode(nodes).decode(),
        }

    @classmethod
    def from_dict(cls, plain: dict[str, Any], features: int) -> Self:
        layout = from_plain(TreeLayout, plain["layout"], "layout")
        try:
            content = zlib.decompress(base64.b64decode(plain["nodes"]))
        except zlib.error as error:
            raise ValueError(f"the trees for {plain['quantity']!r} cannot be read") from error
        nodes = np.frombuffer(content, "<f4").reshape(layout.weight_shapes()[1])
        check_nodes(nodes, features)
        forest = Forest(nodes, np.zeros(1, "float32"), layout.depth)
        unknown = Unknown(plain["truth"], plain["quantity"])
        low, high = map(float, plain["span"])
        return cls(unknown, forest, float(plain["mean"]), float(plain["scale"]), [low, high])
