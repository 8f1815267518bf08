"""Settling what a trained model's outputs are, from its first batch."""

import dataclasses
from typing import Any, Self

import numpy as np

from keras_costsens._keras import kinds
from keras_costsens._keras.origins import Origin
from keras_costsens._keras.tensors import is_packed
from keras_costsens.decisions import are_distributions, both_classes
from keras_costsens.predictions import look_like_softmax


@dataclasses.dataclass(frozen=True)
class Declared:
    """What the caller has said, or None; see `kc.assess`. `owner` is its name, for messages."""

    owner: str
    from_logits: bool | None
    link: Any
    multi_label: bool | None
    ignore_class: int | None
    output: str | int | None
    class_names: Any


@dataclasses.dataclass(frozen=True)
class OutputForm:
    """What one output of a model holds.

    Attributes:
        lacks_class_axis: Whether each value is for class 1, with no axis of length 1 to say so.
        width: How many values make one prediction.
    """

    kind: kinds.OutputKind
    multi_label: bool
    lacks_class_axis: bool
    width: int

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        targets: np.ndarray,
        origin: Origin,
        declared: Declared,
        has_label_costs: bool,
    ) -> Self:
        """It follows the compiled loss as the metrics do, and raises if the values do not fit."""
        if scores.dtype.kind in "iub":
            raise ValueError(
                f"`model` must give probabilities or logits. Received: outputs in {scores.dtype}. "
                "Use the model without its `Decide` layer."
            )
        stated = kinds.declared_kind(declared.from_logits, declared.link)
        kind = kinds.settle_kind(stated, origin, declared.owner)
        multi_label = declared.multi_label
        if multi_label is None:
            multi_label = _is_multi_label(scores, targets, origin, declared.owner, has_label_costs)
        are_steps = declared.multi_label is False and origin.head == "sigmoid"
        lacks_axis = multi_label or scores.ndim == 1 or (are_steps and scores.shape[-1] > 1)
        width = 1 if lacks_axis else scores.shape[-1]
        if stated is None and kind == kinds.PROBABILITIES:
            kinds.refuse_other_than_probabilities(origin.head, width, declared.owner)
        _check_values(scores.reshape(-1, width).astype("float32"), kind, declared.owner)
        return cls(kind, bool(multi_label), bool(lacks_axis), width)


def _is_multi_label(
    scores: np.ndarray, targets: np.ndarray, origin: Origin, owner: str, has_label_costs: bool
) -> bool:
    if scores.ndim < 2 or scores.shape[-1] == 1:
        return False
    if is_packed(targets, scores):
        return targets.ndim > scores.ndim + 1
    if targets.shape != scores.shape:
        return False
    if has_label_costs or origin.head == "labels" or kinds.is_ours(origin.loss):
        return has_label_costs or kinds.is_multi_label(origin)
    is_likely = kinds.is_multi_label(origin) or origin.head == "sigmoid"
    if is_likely and scores.shape[-1] == 2:
        raise ValueError(
            f"Two sigmoids may be two classes or two yes-or-no labels. Give {owner} "
            "multi_label=True, or end the model with a softmax."
        )
    return is_likely


def _check_values(rows: np.ndarray, kind: kinds.OutputKind, owner: str) -> None:
    if kind.link is not None and rows.shape[1] > 1:
        raise ValueError(
            "A `link` takes one score per example; for one per label, pass multi_label=True."
        )
    if kind.from_logits and look_like_softmax(rows):
        raise ValueError(kinds.squashed_twice(kind, "softmax", owner))
    if kind == kinds.PROBABILITIES:
        rows = rows[~np.isnan(rows).any(axis=1) & rows.any(axis=1)]  # those may be padding
        if not are_distributions(both_classes(rows) if rows.shape[1] == 1 else rows).all():
            raise ValueError(kinds.not_probabilities(owner))
