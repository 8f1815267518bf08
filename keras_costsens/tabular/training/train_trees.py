"""Training boosted trees with LightGBM: one booster for each fold, all stopped at one round."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from keras_costsens._utils.progress import progress_bar
from keras_costsens._utils.threads import thread_limit
from keras_costsens.core.decisions import both_classes
from keras_costsens.tabular.encoding.folds import FOLDS, Folds
from keras_costsens.tabular.encoding.lightgbm_import import lightgbm
from keras_costsens.tabular.runtime.members.blend import MemberSpec
from keras_costsens.tabular.runtime.members.tree_layout import VALUE, start_logits
from keras_costsens.tabular.training.boosters import COMMON_SETTINGS, forest_of
from keras_costsens.tabular.training.early_stopping import Candidate, EarlyStopping

# Deep trees suit interactions, shallow ones a weak signal, and random cuts smooth shapes.
_DEEP = {"num_leaves": 31, "min_data_in_leaf": 3, "lambda_l2": 0.1, "feature_fraction": 0.8}
_SHALLOW = {"num_leaves": 8, "min_data_in_leaf": 10, "lambda_l2": 10, "feature_fraction": 0.6}
_STYLES: dict[str, dict[str, Any]] = {
    "deep": {**_DEEP, "learning_rate": 0.05},
    "shallow": {**_SHALLOW, "learning_rate": 0.08},
    "random": {**_DEEP, "learning_rate": 0.08, "extra_trees": True},
}
_BIN_BUDGET = 50_000
_LEAF_STEP = 2.0**-18
_STRIDE, _PATIENCE = 10, 3  # rounds between looks at the loss, and looks without progress


def train_trees(folds: Folds, stopping: EarlyStopping, progress: bool) -> None:
    """Add a forest of each style to the finished members."""
    workers = FOLDS if thread_limit() > 1 else 1
    with (
        ThreadPoolExecutor(workers, initializer=_quieten) as pool,
        progress_bar("Training trees", len(_STYLES), progress) as advance,
    ):
        datasets = _datasets(folds)
        for style in _STYLES:
            stopping.add(_train_style(folds, style, datasets, stopping, pool))
            advance()


def _quieten() -> None:
    """LightGBM's log level belongs to a thread, and is set when that thread passes parameters."""
    lightgbm.Dataset(np.eye(2), params=COMMON_SETTINGS).construct()


@dataclasses.dataclass(frozen=True)
class _Fold:
    held: np.ndarray
    training: lightgbm.Dataset
    validation: lightgbm.Dataset


def _datasets(folds: Folds) -> list[_Fold]:
    def dataset(
        positions: np.ndarray, rows: np.ndarray, bins: lightgbm.Dataset | None
    ) -> lightgbm.Dataset:
        values, categorical = folds.encoding.for_lightgbm(positions[rows])
        return lightgbm.Dataset(
            values,
            folds.labels[rows],
            reference=bins,
            weight=folds.weights[rows],
            init_score=_first_logits(folds, positions[rows]).ravel(order="F"),
            categorical_feature=categorical,
            params=_shared_settings(folds),
        ).construct()

    # With one set of bins the folds share their thresholds, which makes deciding quicker.
    bins = dataset(folds.positions, folds.index >= 0, None)
    datasets = []
    for fold in np.unique(folds.index):
        positions = folds.positions_without(fold)
        held = folds.index == fold
        datasets.append(
            _Fold(
                held, dataset(positions, folds.training(fold), bins), dataset(positions, held, bins)
            )
        )
    return datasets


def _first_logits(folds: Folds, positions: np.ndarray) -> np.ndarray:
    """What the trees add to: the scores of the most telling text, or else the base rates."""
    if folds.start is None:
        return np.tile(folds.prior_logits, (len(positions), 1))
    return start_logits(positions, folds.start, len(folds.prior_logits))


class _Booster:
    """One fold's trees, and their out-of-fold probabilities as they grow."""

    def __init__(self, fold: _Fold, settings: dict[str, Any]) -> None:
        self.booster = lightgbm.Booster(settings, fold.training)
        self.booster.add_valid(fold.validation, "held")

    def grow(self) -> np.ndarray:
        for _ in range(_STRIDE):
            self.booster.update()
        found = []

        # An evaluation function is LightGBM's one way to the predictions that it keeps up to date.
        def keep(predictions: np.ndarray, _: Any) -> tuple[str, float, bool]:
            found.append(predictions)
            return "unused", 0.0, False

        self.booster.eval_valid(keep)
        (probabilities,) = found
        return both_classes(probabilities[:, None]) if probabilities.ndim == 1 else probabilities


def _train_style(
    folds: Folds,
    style: str,
    datasets: list[_Fold],
    stopping: EarlyStopping,
    pool: ThreadPoolExecutor,
) -> Candidate:
    settings = _settings(folds, style)
    boosters = [
        _Booster(fold, {**settings, "seed": (folds.seed + index) % 2**31})
        for index, fold in enumerate(datasets)
    ]
    most_rounds = int(np.clip(3000 // len(folds.prior_logits), 100, 1000))
    losses: list[float] = []
    for _ in range(most_rounds // _STRIDE):
        probabilities = np.empty((len(folds.labels), folds.classes))
        for fold, values in zip(datasets, pool.map(_Booster.grow, boosters), strict=True):
            probabilities[fold.held] = values
        losses.append(folds.log_loss(probabilities))
        if losses[-1] <= min(losses):
            best, rounds = probabilities, len(losses) * _STRIDE
        if stopping.should_stop(losses, _PATIENCE):
            break
    trees = [each.booster.model_to_string(rounds) for each in boosters]
    bias = folds.prior_logits * (folds.start is None)
    forest = dataclasses.replace(forest_of(trees, folds.encoding, bias), start=folds.start)
    if folds.directions:
        # Sums of such values are exact in float32, so that no rounding goes against a direction.
        forest.nodes[..., VALUE] = np.round(forest.nodes[..., VALUE] / _LEAF_STEP) * _LEAF_STEP
    return Candidate(MemberSpec("CE", None, style, "trees"), forest, best)


def _shared_settings(folds: Folds) -> dict[str, Any]:
    # Each leaf has a histogram of all the bins, however few its rows.
    bins = int(np.clip(_BIN_BUDGET // len(folds.encoding.features), 63, 255))
    return {**COMMON_SETTINGS, "max_bin": bins, "seed": folds.seed}


def _settings(folds: Folds, style: str) -> dict[str, Any]:
    settings = {**_shared_settings(folds), **_STYLES[style], "metric": "none"}
    if min(folds.training(fold).sum() for fold in np.unique(folds.index)) < 10:
        settings["bagging_freq"] = 0  # a sample of so few rows could be empty
    # More rows would bear more rounds. Longer steps keep the time in proportion to the rows.
    settings["learning_rate"] *= np.clip(len(folds.labels) / 30_000, 1, 20) ** 0.3
    if folds.directions:
        features = folds.encoding.features
        settings["monotone_constraints"] = [folds.directions.get(f.column, 0) for f in features]
    if folds.classes == 2:
        return {**settings, "objective": "binary"}
    return {**settings, "objective": "multiclass", "num_class": folds.classes}
