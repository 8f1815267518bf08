"""A weighted mean of networks and trees, which all read one encoding."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens.core.decisions import reweighted
from keras_costsens.tabular.encoding.features import Encoding
from keras_costsens.tabular.runtime.members.forest import Forest
from keras_costsens.tabular.runtime.members.network import Architecture, Network
from keras_costsens.tabular.runtime.members.score_calibration import ScoreCalibration, ScoreLayout
from keras_costsens.tabular.runtime.members.tree_layout import TreeLayout

# Each has `probabilities(positions)`, a `plan`, and the `weights` of its Keras layer.
Member = Network | Forest | ScoreCalibration
# All that Keras needs to make a member's layer, before it has the weights.
MemberPlan = Architecture | TreeLayout | ScoreLayout


@dataclasses.dataclass(frozen=True)
class MemberSpec:
    """How a member was trained, and its share of the blend. It has one model for each fold."""

    loss: str
    n: float | None  # of EDBD
    style: str
    kind: str = "networks"  # or "trees", or "calibration"
    share: float = 1.0


def member_of(encoding: Encoding, plan: MemberPlan, weights: Sequence[np.ndarray]) -> Member:
    if isinstance(plan, Architecture):
        return Network(encoding, plan, weights)
    if isinstance(plan, ScoreLayout):
        return ScoreCalibration(plan, weights)
    bias, nodes = weights
    return Forest(nodes, bias, plan.depth, plan.start)


def describe_blend(members: Sequence[MemberSpec]) -> str:
    """Such as "60% boosted trees and 40% networks trained with cross entropy"."""
    if members[0].kind == "calibration":
        return f"a calibration of the given scores (method: {members[0].style})"
    shares: dict[str, float] = {}
    for each in members:
        loss = f"EDBD (n = {each.n:g})" if each.n else "cross entropy"
        name = "boosted trees" if each.kind == "trees" else f"networks trained with {loss}"
        shares[name] = shares.get(name, 0) + each.share
    return " and ".join(f"{share:.0%} {name}" for name, share in shares.items())


@dataclasses.dataclass(frozen=True, eq=False)
class Blend:
    """`shares` has one number for each member, and they sum to 1.

    Any `ratios` take the result to another mix of classes than the members were trained on.
    """

    encoding: Encoding
    members: Sequence[Member]
    shares: Sequence[float]
    ratios: Sequence[float] = ()

    @property
    def num_classes(self) -> int:
        return self.members[0].plan.num_classes

    @property
    def reads_scores(self) -> bool:
        """Whether its columns are someone else's probabilities."""
        return isinstance(self.members[0], ScoreCalibration)

    def probabilities(self, positions: np.ndarray) -> np.ndarray:
        """Float64 `(N, K)`, from `encoding.positions`."""
        result = np.zeros((len(positions), self.num_classes))
        for share, member in zip(self.shares, self.members, strict=True):
            result += share * member.probabilities(positions)
        return reweighted(result, np.array(self.ratios)) if self.ratios else result
