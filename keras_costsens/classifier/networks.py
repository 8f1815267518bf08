"""Training the tabular network: members with different losses, each with its own validation fold.

Five members share a loss and a style, and each leaves out another fifth of the rows. So every
row is trained on, and every row has a prediction from members that did not see it. Those
predictions stop the training and choose the losses.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops
from sklearn.utils import check_random_state

from keras_costsens import losses
from keras_costsens._keras.tensors import Tensor
from keras_costsens._utils import checks
from keras_costsens._utils.splits import stratified_order
from keras_costsens.classifier.blending import choose_blend
from keras_costsens.costs import typical_regret
from keras_costsens.decisions import regrets
from keras_costsens.fitting.examples import Examples
from keras_costsens.fitting.recipes import Recipe
from keras_costsens.fitting.training import train
from keras_costsens.models.table import TabularModel
from keras_costsens.runtime.model import Group
from keras_costsens.runtime.network import Architecture, Network, Style
from keras_costsens.tables.encoding.learning import learn_encoding
from keras_costsens.tables.typed import TypedTable
from keras_costsens.targets import pack

FOLDS = 5
_LOG_WEIGHT = 0.1
_MOST_VALIDATION_VALUES = 2**20

# Sparse, smooth members suit a weak signal among many columns; flexible ones, interactions.
_STYLES = {"flexible": Style(sparsity=0.1, bend=3.0), "sparse": Style(sparsity=0.8, bend=1.0)}
_CE = Group("CE", None, "flexible"), Group("CE", None, "sparse")
_EDBD = Group("EDBD", 2.15, "flexible"), Group("EDBD", 4, "sparse")
_GROUPS = {"auto": (*_CE, *_EDBD), "CE": _CE, "EDBD": _EDBD}


@dataclasses.dataclass(frozen=True)
class Ensemble:
    """All the trained members, and the `blend` of their groups that validation preferred."""

    members: Network
    groups: Sequence[Group]
    blend: Sequence[Group]

    def network(self, loss: str = "auto") -> Network:
        """The blend, or else all the members that were trained with `loss`."""
        wanted = self.blend if loss == "auto" else _GROUPS[loss]
        starts = [FOLDS * self.groups.index(group) for group in wanted]
        return self.members.select([start + fold for start in starts for fold in range(FOLDS)])


def fit_ensemble(
    table: TypedTable,
    labels: np.ndarray,
    costs: np.ndarray,
    loss: str,
    random_state: Any,
    epochs: int,
    progress: bool,
) -> Ensemble:
    """Train on class indices, with costs `(N, D, K)` or `(D, K)`."""
    groups = _GROUPS[checks.check_choice(loss, "loss", _GROUPS)]
    seed = int(check_random_state(random_state).randint(2**31 - 1))
    encoding, rows, classes = learn_encoding(table), len(labels), costs.shape[-1]
    positions = encoding.positions(table)
    costs = regrets(costs) / typical_regret(costs)  # in float64, before float32 loses digits
    targets = pack(labels, costs, dtype="float32")
    folds = np.empty(rows, int)
    stakes = np.broadcast_to(costs.max(axis=(-2, -1)), rows)
    folds[stratified_order(labels, stakes, seed)] = np.arange(rows) % FOLDS
    prior = (np.bincount(labels, minlength=classes) + 0.5) / (rows + classes / 2)

    styles = _member_styles(groups, prior, rows)
    model = TabularModel(encoding, Architecture(classes, styles, seed=seed))
    start = np.log(prior[1:] / prior[0] if classes == 2 else prior)
    model.members.weights[-1].assign(np.tile(start, (len(styles), 1, 1)))

    size = max(_MOST_VALIDATION_VALUES // targets[0].size, 2000)
    sample = np.random.default_rng(seed).permutation(rows)[:size]
    validation = _Validation(model, positions[sample], targets[sample], folds[sample])
    group_loss = _GroupLoss(groups, validation.targets, prior)
    counted = np.tile(folds[:, None] != np.arange(FOLDS), len(groups)).astype("float32")
    train(
        _MemberLogits(model),
        Examples(positions, targets, weights=counted),
        group_loss,
        _recipe(rows, epochs),
        validation=lambda: validation.scores(group_loss),
        seed=seed,
        callbacks=[keras.callbacks.SwapEMAWeights(swap_on_epoch=True)],
        progress=progress,
    )
    chosen = choose_blend(ops.convert_to_numpy(validation.logits()), validation.targets)
    return Ensemble(model.to_network(), groups, [groups[index] for index in chosen])


def _member_styles(groups: Sequence[Group], prior: np.ndarray, rows: int) -> list[Style]:
    # As for the lasso, the penalty follows the noise in the gradient of a useless feature.
    noise = math.sqrt((1 - prior @ prior) / 2 / rows)
    styles = []
    for group in groups:
        sparsity, bend = _STYLES[group.style]
        styles += [Style(sparsity * noise, bend)] * FOLDS
    return styles


class _AveragedRecipe(Recipe):
    def make_optimizer(self) -> keras.optimizers.Optimizer:
        return keras.optimizers.Adam(self.learning_rate, use_ema=True, ema_momentum=0.99)


def _recipe(rows: int, epochs: int) -> Recipe:
    batch_size = int(np.clip(rows // 24, 32, 512))
    steps = max(rows // batch_size, 1)
    return _AveragedRecipe(
        learning_rate=2e-3,
        batch_size=batch_size,
        epochs=100 if epochs is None else epochs,
        patience=int(np.clip(400 // steps, 2, 20)),  # the averaged weights lag by 100 steps
        xla=rows >= 2000,
    )


class _MemberLogits(keras.Model):
    """The network before its members are averaged, so that each is trained on its own."""

    def __init__(self, model: TabularModel) -> None:
        super().__init__(name="member_logits", dtype="float32")
        self.model, self.built = model, True

    def call(self, positions: Tensor, training: bool = False) -> Tensor:
        return self.model.members(self.model.expansion(positions), training=training)


class _GroupLoss(keras.losses.Loss):
    """Each group's loss on its slice of logits `(N, members, K or 1)`."""

    def __init__(self, groups: Sequence[Group], targets: np.ndarray, prior: np.ndarray) -> None:
        super().__init__(name="ensemble", dtype="float32")
        guess = np.tile(np.log(prior), (len(targets), 1))
        self._losses = [_loss_of(group, targets, guess) for group in groups]

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        slices = ops.split(y_pred, len(self._losses), axis=1)
        targets = ops.repeat(y_true[:, None], slices[0].shape[1], axis=1)
        values = [loss.call(targets, part) for loss, part in zip(self._losses, slices, strict=True)]
        return ops.concatenate(values, axis=1)


def _loss_of(group: Group, targets: np.ndarray, guess: np.ndarray) -> keras.losses.Loss:
    cross_entropy = losses.CE(from_logits=True, dtype="float32")
    if group.n is None:
        return cross_entropy
    # Scaled to the size of cross entropy, so that a penalty means the same to both.
    bare = losses.EDBD(group.n, from_logits=True, dtype="float32")
    ratio = float(bare(targets, guess) / cross_entropy(targets, guess))
    scale = max(ratio, 1e-6) / (1 - _LOG_WEIGHT)
    return losses.EDBD(
        group.n, log_weight=_LOG_WEIGHT, cost_scale=scale, from_logits=True, dtype="float32"
    )


class _Validation:
    """Rows, sorted by fold, with the predictions of the members that left them out."""

    def __init__(
        self, model: TabularModel, positions: np.ndarray, targets: np.ndarray, folds: np.ndarray
    ) -> None:
        self.model, self.targets = model, targets[np.argsort(folds, kind="stable")]
        self._positions = [positions[folds == fold] for fold in range(FOLDS)]

    def logits(self) -> Tensor:
        """`(N, groups, K or 1)`."""
        parts = []
        for fold, positions in enumerate(self._positions):
            for start in range(0, len(positions), 4096):
                codes = self.model.expansion.call(positions[start : start + 4096])
                parts.append(self.model.members.of_some(codes, slice(fold, None, FOLDS)))
        return ops.concatenate(parts)

    def scores(self, loss: _GroupLoss) -> np.ndarray:
        """For each member, its group's loss: one fold alone is too noisy to stop on."""
        values = loss.call(ops.convert_to_tensor(self.targets), self.logits())
        return ops.convert_to_numpy(values).mean(axis=0, dtype=np.float64).repeat(FOLDS)
