"""What a model's outputs are: probabilities, logits, the scores of a link, or those of a policy.

The losses, the metrics, `Decide` and `export` all settle that here, so that they agree.
"""

import dataclasses
from typing import Any

import keras
from keras import ops

from keras_costsens import links
from keras_costsens._keras import internals, portable_math, tensors
from keras_costsens._keras.origins import Head, Origin
from keras_costsens._keras.tensors import Tensor
from keras_costsens.core.decisions import are_distributions

_SQUASHING = {
    "softmax": "a softmax",
    "sigmoid": "a sigmoid",
    "squashed": "a softmax or a sigmoid",
    "labels": "a sigmoid",
    "link": "`InverseLink`",
}


@dataclasses.dataclass(frozen=True)
class OutputKind:
    """Logits, the scores of `link`, or those of a policy; with none of them, probabilities.

    Attributes:
        gain_unit: For a policy, whose scores are the logarithms of expected gains in that unit.
    """

    from_logits: bool = False
    link: links.Link | None = None
    gain_unit: float = 0

    @property
    def is_policy(self) -> bool:
        return bool(self.gain_unit)

    def __str__(self) -> str:
        if self.is_policy:
            return "a raw score for each decision"
        if self.link is not None:
            return f"scores of the link {self.link}"
        return "logits (from_logits=True)" if self.from_logits else "probabilities"

    def probabilities(self, outputs: Tensor) -> Tensor:
        """`(..., K)`, from K outputs or from one for class 1."""
        if self.link is None:
            return tensors.probabilities(outputs, self.from_logits)
        if outputs.shape[-1] != 1:
            raise ValueError(
                "A `link` takes one score per example, shape (N, 1); for one per label, pass "
                f"multi_label=True. Received: shape {tuple(outputs.shape)}."
            )
        return tensors.probabilities(self.link._inverse(outputs, portable_math.FUNCTIONS), False)

    def log_probabilities(self, outputs: Tensor) -> Tensor:
        if self.link is None:
            return tensors.log_probabilities(outputs, self.from_logits)
        return tensors.log_probabilities(self.probabilities(outputs), False)


PROBABILITIES = OutputKind()
LOGITS = OutputKind(from_logits=True)


def declared_kind(from_logits: bool | None, link: Any) -> OutputKind | None:
    """What the arguments `from_logits` and `link` say; None if neither was given."""
    if link is None:
        return None if from_logits is None else OutputKind(bool(from_logits))
    if from_logits:
        raise ValueError("Give `from_logits=True` or `link`, not both.")
    link = links.get(link)
    return LOGITS if link == links.Logit() else OutputKind(link=link)


def kind_to_config(kind: OutputKind | None) -> dict[str, Any]:
    """The arguments from which `declared_kind` makes it."""
    link = None if kind is None or kind.link is None else links.serialize(kind.link)
    return {"from_logits": None if kind is None else kind.from_logits, "link": link}


def settle_kind(
    declared: OutputKind | None, origin: Origin, owner: str, default: OutputKind = PROBABILITIES
) -> OutputKind:
    """What `owner` was told, or else what the compiled loss or the last layer says."""
    compiled = _kind_of_loss(origin)
    if declared and compiled and declared != compiled:
        raise ValueError(
            f"{owner} was told that the outputs are {declared}, but the compiled loss takes "
            f"{compiled}. Leave out its `from_logits` and `link`, and it follows the loss."
        )
    kind = declared or compiled or (PROBABILITIES if origin.head in _SQUASHING else default)
    refuse_second_squashing(kind, origin.head, owner)
    return kind


def kind_after_step(
    declared: OutputKind | None, origin: Origin, head: Head | None, owner: str
) -> OutputKind:
    """For a custom `predict_step` that ends in `head`. The loss knows only what goes into it."""
    kind = declared or (PROBABILITIES if head in _SQUASHING else trained_kind(origin))
    refuse_second_squashing(kind, head, owner)
    return kind


def trained_kind(origin: Origin) -> OutputKind:
    """What the compiled loss says, unless the last layer gives probabilities all the same."""
    return PROBABILITIES if origin.head in _SQUASHING else _kind_of_loss(origin) or PROBABILITIES


def refuse_second_squashing(kind: OutputKind, head: Head | None, owner: str) -> None:
    if kind != PROBABILITIES and head in _SQUASHING:
        raise ValueError(squashed_twice(kind, head, owner))


def squashed_twice(kind: OutputKind, head: Head, owner: str) -> str:
    cause = f"{owner} takes {kind}, but the model ends in {_SQUASHING[head]}"
    if kind.is_policy:
        return f"{cause}. End it in a layer without an activation."
    other_way = "leave out from_logits=True" if kind.from_logits else "do without the `link`"
    return (
        f"{cause}, so its outputs are probabilities already. Use the model without that last step, "
        f"or {other_way}."
    )


def refuse_other_than_probabilities(
    head: Head | None, width: int | None, owner: str, is_loss: bool = False
) -> None:
    """Raise where the last layer alone shows that `width` outputs are no distribution."""
    if head == "linear" or (head in ("sigmoid", "labels") and width != 1):
        cause = "a layer without an activation" if head == "linear" else "several sigmoids"
        raise ValueError(
            f"{owner} takes probabilities, but the model ends in {cause}. {remedy(owner, is_loss)}"
        )


def not_probabilities(owner: str, is_loss: bool = False) -> str:
    return (
        f"The outputs given to {owner} are not probabilities that sum to 1. "
        f"{remedy(owner, is_loss)}"
    )


def remedy(owner: str, is_loss: bool = False) -> str:
    """It names the arguments of `owner`, which in a custom step cannot see those of the loss."""
    name = owner.strip("`")
    scores = (
        " For the scores of a GEV loss, give it link=loss.link. For those of `PolicyEDBD`, compile "
        "the model with that loss."
    )
    return (
        f"For logits, pass from_logits=True to {owner} itself, as in `{name}(from_logits=True)`."
        f"{'' if is_loss else scores} For several yes-or-no labels, pass multi_label=True. "
        "Otherwise end the model with a softmax or a sigmoid."
    )


def are_strays(probabilities: Tensor) -> Tensor:
    """For each example, whether it has numbers that are no distribution. NaN shows by itself."""
    has_nan = ops.any(probabilities != probabilities, axis=-1)
    return ops.logical_not(ops.logical_or(are_distributions(probabilities, ops), has_nan))


def is_multi_label(origin: Origin) -> bool:
    """Whether the compiled loss, or the last layer, takes each output for a yes-or-no label."""
    if origin.head == "labels":
        return True
    if is_ours(origin.loss):
        return origin.loss.multi_label
    may_be_softmax = origin.head in ("softmax", "squashed")
    return "binary" in _loss_name(origin.loss).lower() and not may_be_softmax


def is_ours(loss: Any) -> bool:
    return hasattr(loss, "output_kind")


def loss_option(loss: Any, name: str) -> Any:
    """An argument with which a loss was made, or None."""
    # Not every stock loss has the attribute, but each keeps the arguments of its function.
    options = {**getattr(loss, "keywords", {}), **internals.wrapped_arguments(loss)}
    return options.get(name, getattr(loss, name, None))


def _loss_name(loss: Any) -> str:
    if isinstance(loss, str):
        return "binary_crossentropy" if loss.lower() == "bce" else loss
    function = getattr(loss, "func", loss)  # of a functools.partial
    return getattr(function, "__name__", type(function).__name__)


def _kind_of_loss(origin: Origin) -> OutputKind | None:
    """None for probabilities, which every loss takes by default and so does not declare."""
    loss = origin.loss
    if is_ours(loss):
        is_linked_already = loss.output_kind.link is not None and origin.head == "link"
        return None if loss.output_kind == PROBABILITIES or is_linked_already else loss.output_kind
    # On TensorFlow alone, Keras's losses find the real logits behind a softmax or a sigmoid.
    is_mended = origin.head in _SQUASHING and keras.config.backend() == "tensorflow"
    return LOGITS if loss_option(loss, "from_logits") and not is_mended else None
