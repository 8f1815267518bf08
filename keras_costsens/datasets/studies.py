"""The paper's case studies: a built-in data set, its network and its recipes."""

import contextlib
import dataclasses
import functools
import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd

from keras_costsens import models
from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.json_text import to_json
from keras_costsens._utils.progress import progress_bar
from keras_costsens.baselines import CostSensitiveTree
from keras_costsens.core import checks
from keras_costsens.core.decisions import decide
from keras_costsens.core.evaluate import evaluate
from keras_costsens.core.option_names import LOSSES
from keras_costsens.core.output_folders import FOLDER_WITH_REPORT, atomic_folder, check_destination
from keras_costsens.datasets import loading
from keras_costsens.datasets.costsens_german_credit import builder as german_credit
from keras_costsens.datasets.costsens_msd_genre import genres
from keras_costsens.fitting.examples import Examples
from keras_costsens.fitting.recipes import CONVNET_RECIPES, MLP_RECIPES, Recipe
from keras_costsens.fitting.trainer import train
from keras_costsens.fitting.validation_scores import predict
from keras_costsens.inference.exporting.export import export
from keras_costsens.inference.trained_model import TrainedModel
from keras_costsens.models.standardizing import standardizing_layer
from keras_costsens.reports.method_table import Comparison, StudyReport, Truth


@dataclasses.dataclass(frozen=True)
class _Design:
    network: Callable[..., keras.Model]
    recipes: dict[str, Recipe]
    class_costs: np.ndarray
    splits: int


_DESIGNS = {
    "german_credit": _Design(
        functools.partial(models.mlp, 24, 2), MLP_RECIPES, german_credit.CLASS_COSTS, 5
    ),
    "msd_genre": _Design(models.strided_convnet, CONVNET_RECIPES, genres.CLASS_COSTS, 3),
}


class Study:
    """Trains and compares losses on a built-in data set, all with one network and one recipe.

    Args:
        name: As for `kc.datasets.load`.
        recipe: `"recommended"`, `"paper"`, or for German credit `"authors"`.
        epochs: The most, in place of the recipe's.
        n: The sharpness of EDBD and BD, likewise.
        data_dir: As for `kc.datasets.load`.
        manual_dir: Likewise.
        checkpoint_dir: Where unfinished runs are kept. By default, runs that stream from disk
            keep theirs beside the prepared data, and others keep none.
        progress: Show progress bars.

    Example:
        The table of `keras-costsens compare german_credit`::

            kc.datasets.Study("german_credit").compare()
    """

    def __init__(
        self,
        name: str,
        recipe: str = "recommended",
        *,
        epochs: int | None = None,
        n: float | None = None,
        data_dir: StrPath | None = None,
        manual_dir: StrPath | None = None,
        checkpoint_dir: StrPath | None = None,
        progress: bool = True,
    ) -> None:
        self.design = _DESIGNS[loading.parse_name(name)[0]]
        self.recipe_name = checks.check_choice(recipe, "recipe", self.design.recipes)
        changes: Any = {key: x for key, x in (("epochs", epochs), ("n", n)) if x is not None}
        self.recipe = dataclasses.replace(self.design.recipes[recipe], **changes)
        self.builder = loading.prepare(name, data_dir, manual_dir, progress)
        self.examples = self.builder.all_examples()
        self.progress = progress
        if checkpoint_dir is None and not self.examples.in_memory:
            checkpoint_dir = Path(self.builder.data_dir_root, "costsens_checkpoints")
        self.checkpoint_dir = checkpoint_dir

    def compare(
        self, splits: int | None = None, seed: int = 0, losses: Sequence[str] = LOSSES
    ) -> pd.DataFrame:
        """Every loss under both rules, EDDT on flat features, and the constant, as `kc.compare`."""
        splits = checks.check_count(self.design.splits if splits is None else splits, "splits")
        comparison, short = Comparison(), self.examples.in_memory
        with (
            self._checkpoints("compare", seed, losses) as folder,
            progress_bar("Comparing", splits * len(losses), self.progress and short) as advance,
        ):
            for split_seed in range(seed, seed + splits):
                training, test = self.examples.split(split_seed)
                truth, scaling = Truth(test.labels, test.costs, test.stakes), training.scaling()
                for loss in losses:
                    advance(0, f"split {split_seed - seed + 1}, {loss}")
                    model, _ = self._train(loss, training, scaling, split_seed, folder, not short)
                    comparison.add_probabilities(loss, _probabilities(model, test), truth)
                    advance()
                if self.examples.in_memory:
                    tree = CostSensitiveTree(random_state=split_seed)
                    tree.fit(training.features, training.labels, training.costs)
                    comparison.add_decisions("EDDT", tree.predict(test.features), truth)
                comparison.add_constant(truth)
        return comparison.to_frame()

    def fit(
        self, out: StrPath, loss: str = "EDBD", seed: int = 0, overwrite: bool = False
    ) -> StudyReport:
        """Train on one split, write the model folder, and return its report on the test set.

        Args:
            out: The folder to create.
            loss: `"CE"`, `"CDCE"`, `"EDCE"`, `"BD"` or `"EDBD"`.
            seed: Of the split and the training.
            overwrite: Replace a model at `out`.

        Returns:
            The report, whose `to_dict()` is report.json.
        """
        check_destination(out, FOLDER_WITH_REPORT, overwrite)  # before the training
        training, test = self.examples.split(seed)
        with self._checkpoints("fit", seed, loss) as checkpoints:
            model, history = self._train(
                loss, training, training.scaling(), seed, checkpoints, True
            )
            probabilities, truth = (
                _probabilities(model, test),
                Truth(test.labels, test.costs, test.stakes),
            )
            comparison = Comparison()
            comparison.add_probabilities(loss, probabilities, truth)
            comparison.add_constant(truth)
            decisions = decide(probabilities, test.costs)
            report = StudyReport(
                source=self.builder.info.full_name,
                classes=self.builder.info.features["label"].names,
                loss=loss,
                recipe={"name": self.recipe_name, **dataclasses.asdict(self.recipe)},
                seed=seed,
                train_rows=len(training),
                test_rows=len(test),
                evaluation=evaluate(test.labels, decisions, test.costs, test.stakes),
                rows=comparison.to_frame().to_dict("records"),
                history=history,
            )
            with atomic_folder(out, FOLDER_WITH_REPORT, overwrite) as folder:
                model.save(folder / "model.keras")
                if keras.config.backend() == "tensorflow":
                    export(model, folder / "saved_model")
                (folder / "report.json").write_text(to_json(report.to_dict()))
        return report

    def _train(
        self,
        name: str,
        data: Examples,
        scaling: tuple[np.ndarray, np.ndarray],
        seed: int,
        checkpoints: Path | None,
        show: bool,
    ) -> tuple[keras.Model, dict[str, list[float]]]:
        network = self.design.network(l2=self.recipe.l2, seed=seed)
        # The scaling is part of the model, so that the exported one takes raw features.
        features = keras.Input(network.input_shape[1:], name="features")
        model = keras.Model(features, network(standardizing_layer(*scaling)(features)))
        loss = self.recipe.make_loss(name, data.costs, self.design.class_costs)
        show = show and self.progress
        return model, train(
            model, data, loss, self.recipe, seed=seed, checkpoint_dir=checkpoints, progress=show
        )

    @contextlib.contextmanager
    def _checkpoints(self, *job: Any) -> Iterator[Path | None]:
        """A folder of the job's own, removed once the job is done."""
        if self.checkpoint_dir is None:
            yield None
            return
        identity = repr((self.builder.info.full_name, self.recipe, job))
        folder = Path(self.checkpoint_dir, hashlib.sha256(identity.encode()).hexdigest()[:16])
        yield folder
        shutil.rmtree(folder, ignore_errors=True)


def _probabilities(model: keras.Model, examples: Examples) -> np.ndarray:
    return predict(TrainedModel(model, "The study"), examples)
