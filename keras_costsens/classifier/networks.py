"""Training the tabular network: members with different losses, each with its own validation fold.

Five members share a loss and a style, and each leaves out another fifth of the rows. So every
row is trained on, and every row has a prediction from members that did not see it. Those
predictions stop the training and choose the losses.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from keras_costsens import losses
from keras_costsens._keras.tensors import Tensor
from keras_costsens._utils import checks
from keras_costsens._utils.splits import stratified_order
from keras_costsens.costs import typical_regret
from keras_costsens.decisions import regrets
from keras_costsens.fitting.examples import Examples
from keras_costsens.fitting.recipes import Recipe
from keras_costsens.fitting.training import train
from keras_costsens.models.ensemble_layers import Style
from keras_costsens.models.table import TabularModel
from keras_costsens.tables.encoding.features import Encoding
from keras_costsens.targets import pack

FOLDS = 5
_LOG_WEIGHT = 0.1
_BRIER_SLACK = 1.005  # a blend's probabilities may be this much worse than the best blend's
_JUDGE_N = 4  # near the cost itself, but far less noisy than it
_MOST_VALIDATION_VALUES = 2**20


class Group(NamedTuple):
    n: float | None  # None for cross entropy
    style: str

    @property
    def loss(self) -> str:
        return "CE" if self.n is None else "EDBD"


# Sparse, smooth members suit a weak signal among many columns; flexible ones, interactions.
_STYLES = {"flexible": Style(sparsity=0.1, bend=3), "sparse": Style(sparsity=0.8, bend=1)}
_ALL = Group(None, "flexible"), Group(None, "sparse"), Group(2.15, "flexible"), Group(4, "sparse")
GROUPS = {"auto": _ALL, "CE": _ALL[:2], "EDBD": _ALL[2:]}


@dataclasses.dataclass(frozen=True)
class Ensemble:
    """The trained members, and the groups of them that validation preferred."""

    network: TabularModel
    groups: Sequence[Group]
    chosen: Sequence[int]
    history: dict[str, list[float]]

    def model(self, loss: str | None = None) -> TabularModel:
        """The chosen blend, or else all the members trained with `loss`."""
        indices = [i for i, group in enumerate(self.groups) if group.loss == loss] or self.chosen
        return self.network.select([FOLDS * i + fold for i in indices for fold in range(FOLDS)])

    def summary(self) -> list[dict[str, Any]]:
        return [{"loss": self.groups[i].loss, **self.groups[i]._asdict()} for i in self.chosen]


def fit_ensemble(
    encoding: Encoding,
    positions: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
    loss: str = "auto",
    seed: int = 0,
    epochs: int | None = None,
    progress: bool = False,
) -> Ensemble:
    """Train on encoded rows, with costs `(N, D, K)` or `(D, K)`."""
    groups = GROUPS[checks.check_choice(loss, "loss", GROUPS)]
    rows, classes = len(labels), costs.shape[-1]
    costs = regrets(costs) / typical_regret(costs)  # in float64, before float32 loses digits
    targets = pack(labels, costs, dtype="float32")
    folds = np.empty(rows, int)
    stakes = np.broadcast_to(costs.max(axis=(-2, -1)), rows)
    folds[stratified_order(labels, stakes, seed)] = np.arange(rows) % FOLDS
    prior = (np.bincount(labels, minlength=classes) + 0.5) / (rows + classes / 2)

    # As for the lasso, the penalty follows the noise in the gradient of a useless feature.
    noise = math.sqrt((1 - prior @ prior) / 2 / rows)
    styles = [_STYLES[group.style] for group in groups for _ in range(FOLDS)]
    styles = [style._replace(sparsity=style.sparsity * noise) for style in styles]
    network = TabularModel(encoding, classes, styles, seed=seed)
    start = np.log(prior[1:] / prior[0] if classes == 2 else prior)
    network.members.biases[-1].assign(np.tile(start, (len(styles), 1, 1)))

    size = max(_MOST_VALIDATION_VALUES // targets[0].size, 2000)
    sample = np.random.default_rng(seed).permutation(rows)[:size]
    validation = _Validation(network, positions[sample], targets[sample], folds[sample])
    group_loss = _GroupLoss(groups, validation.targets, prior)
    counted = np.tile(folds[:, None] != np.arange(FOLDS), len(groups)).astype("float32")
    history = train(
        _MemberLogits(network),
        Examples(positions, targets, weights=counted),
        group_loss,
        _recipe(rows, epochs),
        validation=lambda: validation.scores(group_loss),
        seed=seed,
        callbacks=[keras.callbacks.SwapEMAWeights(swap_on_epoch=True)],
        progress=progress,
    )
    return Ensemble(network, groups, validation.choose(), history)


class _AveragedRecipe(Recipe):
    def make_optimizer(self) -> keras.optimizers.Optimizer:
        return keras.optimizers.Adam(self.learning_rate, use_ema=True, ema_momentum=0.99)


def _recipe(rows: int, epochs: int | None) -> Recipe:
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

    def __init__(self, network: TabularModel) -> None:
        super().__init__(name="member_logits", dtype="float32")
        self.network, self.built = network, True

    def call(self, positions: Tensor, training: bool = False) -> Tensor:
        return self.network.members(self.network.expansion(positions), training=training)


class _GroupLoss(keras.losses.Loss):
    """Each group's loss on its slice of logits `(N, members, K or 1)`."""

    def __init__(self, groups: Sequence[Group], targets: np.ndarray, prior: np.ndarray) -> None:
        super().__init__(name="ensemble", dtype="float32")
        options: dict[str, Any] = {"from_logits": True, "dtype": "float32"}
        guess = np.tile(np.log(prior), (len(targets), 1))
        self._losses: list[keras.losses.Loss] = []
        for group in groups:
            loss: keras.losses.Loss = losses.CE(**options)
            if group.n is not None:
                # Scaled to the size of cross entropy, so that a penalty means the same to both.
                ratio = float(
                    losses.EDBD(group.n, **options)(targets, guess) / loss(targets, guess)
                )
                scale = max(ratio, 1e-6) / (1 - _LOG_WEIGHT)
                loss = losses.EDBD(group.n, log_weight=_LOG_WEIGHT, cost_scale=scale, **options)
            self._losses.append(loss)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        slices = ops.split(y_pred, len(self._losses), axis=1)
        targets = ops.repeat(y_true[:, None], slices[0].shape[1], axis=1)
        values = [loss.call(targets, part) for loss, part in zip(self._losses, slices, strict=True)]
        return ops.concatenate(values, axis=1)


class _Validation:
    """Rows, sorted by fold, with the predictions of the members that left them out."""

    def __init__(
        self, network: TabularModel, positions: np.ndarray, targets: np.ndarray, folds: np.ndarray
    ) -> None:
        self.network, self.targets = network, targets[np.argsort(folds, kind="stable")]
        self._positions = [positions[folds == fold] for fold in range(FOLDS)]

    def logits(self) -> Tensor:
        """`(N, groups, K or 1)`."""
        members, parts = self.network.members, []
        for fold, positions in enumerate(self._positions):
            for start in range(0, len(positions), 4096):
                codes = self.network.expansion.call(positions[start : start + 4096])
                parts.append(members.forward(codes, slice(fold, None, FOLDS)))
        return ops.concatenate(parts)

    def scores(self, loss: _GroupLoss) -> np.ndarray:
        """For each member, its group's loss: one fold alone is too noisy to stop on."""
        values = loss.call(ops.convert_to_tensor(self.targets), self.logits())
        return ops.convert_to_numpy(values).mean(axis=0, dtype=np.float64).repeat(FOLDS)

    def choose(self) -> tuple[int, ...]:
        """The even blend of groups that costs least, among those with good probabilities."""
        logits, judge = self.logits(), losses.EDBD(_JUDGE_N, dtype="float32")
        count, scores = logits.shape[1], {}
        for size in range(count, count // 2 - 1, -1):  # a lone winner among four is mostly luck
            for blend in itertools.combinations(range(count), size):
                p = ops.convert_to_numpy(self.network.average(ops.take(logits, blend, axis=1)))
                scores[blend] = (
                    float(judge(self.targets, p)),
                    np.mean((p - self.targets[:, 0]) ** 2),
                )
        limit = _BRIER_SLACK * min(brier for _, brier in scores.values())
        return min(scores, key=lambda blend: (scores[blend][1] > limit, scores[blend][0]))
