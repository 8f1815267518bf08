"""LightGBM's settings, and its trees as a `Forest`."""

from collections.abc import Sequence

import numpy as np

from keras_costsens.tabular.encoding.features import Encoding
from keras_costsens.tabular.encoding.levels import MISSING, UNSEEN
from keras_costsens.tabular.runtime.members.forest import Forest
from keras_costsens.tabular.runtime.members.tree_layout import (
    FEATURE,
    FIELDS,
    HIGH,
    LEFT,
    LOW,
    RIGHT,
    VALUE,
)

COMMON_SETTINGS = {
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "max_depth": 12,  # Keras walks every tree for as many steps as the deepest has
    "max_delta_step": 2,  # a Newton step overshoots in a leaf of a rare class
    "max_cat_to_onehot": 256,  # a split takes one category, and never a set
    "min_data_in_bin": 1,  # a rare value may differ sharply from its neighbours
    "feature_pre_filter": False,
    "force_col_wise": True,
    "num_threads": 1,  # the folds run side by side, so results do not depend on the cores
    "verbosity": -1,
}
_BEYOND = 1e30  # above any position, and a float32
_IS_CATEGORY, _GAPS_GO_LEFT, _GAPS_WERE_LEARNT = 1, 2, 8  # the bits of a `decision_type`

# One tree of a saved model: its lines, `name=value value ...`, by name.
_Tree = dict[str, str]


def forest_of(models: Sequence[str], encoding: Encoding, bias: np.ndarray) -> Forest:
    """The mean of the logits of some boosters, from their `model_to_string`.

    Their `dump_model` would be plainer to read, but it takes as long as the training.
    """
    trees = [tree for model in models for tree in _trees(model)]
    counts = _column(trees, "num_leaves", int)
    first_leaf = max(counts.max(), 2) - 1
    nodes = np.zeros((len(trees), 2 * first_leaf + 1, FIELDS), "float32")
    leaves, splits = nodes[:, first_leaf:], nodes[:, :first_leaf]

    leaves[..., LEFT] = leaves[..., RIGHT] = np.arange(first_leaf, nodes.shape[1])
    used = np.arange(first_leaf + 1) < counts[:, None]
    leaves[used, VALUE] = _column(trees, "leaf_value", float) / len(models)

    used = np.arange(first_leaf) < counts[:, None] - 1
    splits[used, FEATURE] = _column(trees, "split_feature", int)
    splits[used, LOW], splits[used, HIGH] = _intervals(trees, encoding)
    for side, name in ((LEFT, "left_child"), (RIGHT, "right_child")):
        children = _column(trees, name, int)  # leaf 0 is -1, leaf 1 is -2, ...
        splits[used, side] = np.where(children < 0, first_leaf - 1 - children, children)
        splits[counts == 1, 0, side] = first_leaf
    by_round = nodes.reshape(-1, len(bias), *nodes.shape[1:])
    return Forest(by_round, bias.astype("float32"), _depth(nodes))


def _trees(model: str) -> list[_Tree]:
    blocks = model.partition("end of trees")[0].split("\nTree=")[1:]
    return [dict(line.split("=") for line in block.split("\n") if "=" in line) for block in blocks]


def _column(trees: Sequence[_Tree], name: str, kind: type) -> np.ndarray:
    """The values of all the trees, end to end."""
    return np.array(" ".join(tree.get(name, "") for tree in trees).split(), kind)


def _intervals(trees: Sequence[_Tree], encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
    """For each split, the lowest and the highest position that goes left."""
    kinds = _column(trees, "decision_type", int)
    thresholds = np.minimum(_column(trees, "threshold", float), _BEYOND)
    highs = thresholds.astype("float32")
    rounded_up = highs > thresholds  # which would let one more float32 go left
    highs[rounded_up] = np.nextafter(highs[rounded_up], np.float32("-inf"))

    # Where training had no gaps, one goes with the average row, as it does in a network.
    averages = np.array([sum(feature.means) for feature in encoding.features])
    features = _column(trees, "split_feature", int)
    average_goes_left = averages[features] <= thresholds
    gaps_go_left = np.where(kinds & _GAPS_WERE_LEARNT, kinds & _GAPS_GO_LEFT, average_goes_left)
    lows = np.where(gaps_go_left, MISSING, 0)

    # A split's category is the one bit that is set in a run of 32-bit words, which ends with it.
    words = _column(trees, "cat_threshold", np.int64)
    ends = np.flatnonzero(words)
    levels = 32 * (np.diff(ends, prepend=-1) - 1) + np.bitwise_count(words[ends] - 1) + UNSEEN
    on_category = (kinds & _IS_CATEGORY) > 0
    lows[on_category] = highs[on_category] = levels
    # And among categories it goes with the commonest, which is level 0.
    had_gaps = np.array([feature.missing_share > 0 for feature in encoding.features])
    lows[on_category & (highs == 0) & ~had_gaps[features]] = MISSING
    return lows, highs


def _depth(nodes: np.ndarray) -> int:
    first_leaf = nodes.shape[1] // 2
    trees, places, depth = np.arange(len(nodes)), np.zeros(len(nodes), int), 0
    while len(trees):
        children = nodes[trees, places][:, [LEFT, RIGHT]].astype(int).ravel()
        is_split = children < first_leaf
        trees, places, depth = trees.repeat(2)[is_split], children[is_split], depth + 1
    return depth
