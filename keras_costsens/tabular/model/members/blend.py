"""A weighted mean of networks and trees, which all read one encoding."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_costsens.decisions import reweighted
from keras_costsens.tabular.encoding.features import Encoding
from keras_costsens.tabular.model.members.forest import Forest
from keras_costsens.tabular.model.members.network import Architecture, Network
from keras_costsens.tabular.model.members.tree_layout import Layout

# Each has `probabilities(positions)`, and the `weights` of its Keras layer.
Member = Network | Forest
# All that Keras needs to make a member's layer, before it has the weights.
Plan = Architecture | Layout


def plan_of(member: Member) -> Plan:
    return member.architecture if isinstance(member, Network) else member.layout


def member_of(encoding: Encoding, plan: Plan, weights: Sequence[np.ndarray]) -> Member:
    if isinstance(plan, Architecture):
        return Network(encoding, plan, weights)
    bias, nodes = weights
    return Forest(nodes, bias, plan.depth)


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
        return plan_of(self.members[0]).num_classes

    def probabilities(self, positions: np.ndarray) -> np.ndarray:
        """Float64 `(N, K)`, from `encoding.positions`."""
        result = np.zeros((len(positions), self.num_classes))
        for share, member in zip(self.shares, self.members, strict=True):
            result += share * member.probabilities(positions)
        return reweighted(result, np.array(self.ratios)) if self.ratios else result
