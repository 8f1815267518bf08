"""Training the networks: those of every loss, style and fold at once, as one Keras model."""

import dataclasses
import math
from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from keras_costsens import losses
from keras_costsens._keras.tensors import Tensor
from keras_costsens.core.packed_targets import pack_arrays
from keras_costsens.fitting.examples import Examples
from keras_costsens.fitting.recipes import Recipe
from keras_costsens.fitting.trainer import train
from keras_costsens.tabular.encoding.folds import FOLDS, Folds
from keras_costsens.tabular.runtime.members.blend import MemberSpec
from keras_costsens.tabular.runtime.members.network import Architecture, Network, Style
from keras_costsens.tabular.serving.blended_model import BlendedModel
from keras_costsens.tabular.training.early_stopping import Candidate, EarlyStopping

_LOG_WEIGHT = 0.1
_MOST_VALIDATION_VALUES = 2**20
_MOST_ROWS_SEEN = 800_000

# Sparse, smooth members suit a weak signal among many columns; flexible ones, interactions.
_STYLES = {"flexible": Style(sparsity=0.1, bend=3.0), "sparse": Style(sparsity=0.8, bend=1.0)}
_CE = MemberSpec("CE", None, "flexible"), MemberSpec("CE", None, "sparse")
_EDBD = MemberSpec("EDBD", 2.15, "flexible"), MemberSpec("EDBD", 4, "sparse")


@dataclasses.dataclass(frozen=True)
class NetworkEnsemble:
    """The networks to train, and the widths of their hidden layers.

    With `stops_behind`, they stop once they clearly trail the trees, and see fewer rows.
    """

    specs: Sequence[MemberSpec]
    hidden: Sequence[int] = (64, 64)
    stops_behind: bool = False


BY_LOSS = {
    "auto": NetworkEnsemble((*_CE, *_EDBD)),
    "CE": NetworkEnsemble(_CE),
    "EDBD": NetworkEnsemble(_EDBD),
}
# Out of fold, one sparse network adds as much to the trees as all four do.
BESIDE_TREES = NetworkEnsemble(
    [MemberSpec("CE", None, "sparse")], hidden=(32, 32), stops_behind=True
)


def train_networks(
    folds: Folds, ensemble: NetworkEnsemble, stopping: EarlyStopping, epochs: int, progress: bool
) -> None:
    """Add a network for each specification to the finished members."""
    rows = len(folds.labels)
    seed = folds.seed
    specs = ensemble.specs
    styles = _member_styles(specs, folds.prior, rows)
    architecture = Architecture(folds.classes, styles, ensemble.hidden, seed=seed)
    model = BlendedModel(folds.encoding, [architecture], [1.0])
    (members,) = model.member_layers()
    members.weights[-1].assign(np.tile(folds.prior_logits, (len(styles), 1, 1)))

    targets = pack_arrays(folds.labels, folds.costs, dtype="float32")
    validation = _Validation(model, folds, targets)
    member_losses = _MemberLosses(specs, validation.targets, folds.prior)
    counted = np.column_stack([folds.training(fold) * folds.weights for fold in range(FOLDS)])
    trained = _MemberLogits(model)
    recipe = _recipe(rows, epochs)
    history = []
    if ensemble.stops_behind:
        recipe = dataclasses.replace(
            recipe, epochs=min(recipe.epochs, max(_MOST_ROWS_SEEN // rows, 3))
        )
    patience = _patience(rows, steps=200)

    def scores() -> np.ndarray:
        values = validation.scores(member_losses)
        history.append(values.min())
        if ensemble.stops_behind and stopping.should_stop(history, patience):
            trained.stop_training = True
        return values

    train(
        trained,
        Examples(folds.positions, targets, weights=np.tile(counted, len(specs)).astype("float32")),
        member_losses,
        recipe,
        validation=scores,
        seed=seed,
        progress=progress,
    )
    network = Network(folds.encoding, architecture, members.get_weights())
    for index, spec in enumerate(specs):
        member = network.select(range(index * FOLDS, (index + 1) * FOLDS))
        stopping.add(Candidate(spec, member, _out_of_fold(member, folds)))


def _out_of_fold(network: Network, folds: Folds) -> np.ndarray:
    probabilities = np.empty((len(folds.labels), folds.classes))
    for fold in range(FOLDS):
        held = folds.index == fold
        probabilities[held] = network.select([fold]).probabilities(folds.positions[held])
    return probabilities


def _member_styles(specs: Sequence[MemberSpec], prior: np.ndarray, rows: int) -> list[Style]:
    # As for the lasso, the penalty follows the noise in the gradient of a useless feature.
    noise = math.sqrt((1 - prior @ prior) / 2 / rows)
    styles = []
    for spec in specs:
        sparsity, bend = _STYLES[spec.style]
        styles += [Style(sparsity * noise, bend)] * FOLDS
    return styles


def _batch_size(rows: int) -> int:
    return int(np.clip(rows // 24, 32, 512))


def _patience(rows: int, steps: int) -> int:
    """The epochs that make about that many steps. The averaged weights lag by 100."""
    return int(np.clip(steps // max(rows // _batch_size(rows), 1), 2, steps // 20))


def _recipe(rows: int, epochs: int) -> Recipe:
    return Recipe(
        learning_rate=2e-3,
        batch_size=_batch_size(rows),
        epochs=epochs,
        patience=_patience(rows, steps=400),
        xla=rows >= 2000,
        sharpening=0,
        averaged_steps=100,
    )


class _MemberLogits(keras.Model):
    """The network before its members are averaged, so that each is trained on its own."""

    def __init__(self, model: BlendedModel) -> None:
        super().__init__(name="member_logits", dtype="float32")
        self.model, self.built = model, True

    def call(self, positions: Tensor, training: bool = False) -> Tensor:
        return self.model.member_layers()[0](self.model.expansion(positions), training=training)


class _MemberLosses(keras.losses.Loss):
    """Each member's loss on its slice of logits `(N, members, K or 1)`."""

    def __init__(self, specs: Sequence[MemberSpec], targets: np.ndarray, prior: np.ndarray) -> None:
        super().__init__(name="ensemble", dtype="float32")
        guess = np.tile(np.log(prior), (len(targets), 1))
        self._losses = [_loss_of(spec, targets, guess) for spec in specs]

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        slices = ops.split(y_pred, len(self._losses), axis=1)
        targets = ops.repeat(y_true[:, None], slices[0].shape[1], axis=1)
        values = [loss.call(targets, part) for loss, part in zip(self._losses, slices, strict=True)]
        return ops.concatenate(values, axis=1)


def _loss_of(spec: MemberSpec, targets: np.ndarray, guess: np.ndarray) -> keras.losses.Loss:
    cross_entropy = losses.CE(from_logits=True, dtype="float32")
    if spec.n is None:
        return cross_entropy
    # Scaled to the size of cross entropy, so that a penalty means the same to both.
    bare = losses.EDBD(spec.n, from_logits=True, dtype="float32")
    ratio = float(bare(targets, guess) / cross_entropy(targets, guess))
    scale = max(ratio, 1e-6) / (1 - _LOG_WEIGHT)
    return losses.EDBD(
        spec.n, log_weight=_LOG_WEIGHT, cost_scale=scale, from_logits=True, dtype="float32"
    )


class _Validation:
    """Rows, sorted by fold, with the predictions of the members that left them out."""

    def __init__(self, model: BlendedModel, folds: Folds, targets: np.ndarray) -> None:
        size = max(_MOST_VALIDATION_VALUES // targets[0].size, 2000)
        sample = np.random.default_rng(folds.seed).permutation(np.flatnonzero(folds.judging))[:size]
        sample = sample[np.argsort(folds.index[sample], kind="stable")]
        self.model, self.targets, self._weights = model, targets[sample], folds.judging[sample]
        positions = folds.positions[sample]
        self._positions = [positions[folds.index[sample] == fold] for fold in range(FOLDS)]

    def logits(self) -> Tensor:
        """`(N, members, K or 1)`."""
        parts = []
        for fold, positions in enumerate(self._positions):
            for start in range(0, len(positions), 4096):
                codes = self.model.expansion.call(positions[start : start + 4096])
                parts.append(self.model.member_layers()[0].of_some(codes, slice(fold, None, FOLDS)))
        return ops.concatenate(parts)

    def scores(self, loss: _MemberLosses) -> np.ndarray:
        """For each fold's network, its whole member's loss: one fold is too noisy to stop on."""
        values = loss.call(ops.convert_to_tensor(self.targets), self.logits())
        return np.average(ops.convert_to_numpy(values), 0, self._weights).repeat(FOLDS)
