"""Saving a run after every epoch, so that it can go on after being killed."""

import hashlib
import json
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_costsens._utils.atomic_files import StrPath, atomic_file
from keras_costsens._utils.json_text import to_json
from keras_costsens.fitting.stages import SecondStage
from keras_costsens.fitting.stopping import Stopper


class Checkpoint(keras.callbacks.Callback):
    """Holds the history of a run and, given a folder, writes its whole state there.

    The file's name is a digest of `identity`, so a run resumes only from its own checkpoint.
    """

    def __init__(
        self, folder: StrPath | None, identity: Any, stopper: Stopper | None, stage: SecondStage
    ) -> None:
        super().__init__()
        digest = hashlib.sha256(to_json(identity).encode()).hexdigest()[:16]
        self.path = None if folder is None else Path(folder, f"{digest}.npz")
        self.stopper, self.stage = stopper, stage
        self.history: dict[str, list[float]] = {}
        self.epochs_done, self.stopped = 0, False

    def restore(self, model: keras.Model) -> None:
        if self.path is None or not self.path.exists():
            return
        with np.load(self.path) as saved:
            for index, variable in enumerate(_variables(model)):
                variable.assign(saved[f"variable{index}"])
            state = json.loads(str(saved["state"]))
            if stopper := self.stopper:
                stopper.best, stopper.least_loss, stopper.last_progress, count = state["stopper"]
                stopper.best_weights = [saved[f"best{index}"] for index in range(count)]
        self.history, self.epochs_done, self.stopped = state["run"]
        self.stage.has_begun = state["second stage"]

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not np.isfinite(logs["loss"]):
            raise ValueError(
                f"The loss is {logs['loss']} in epoch {epoch + 1}. Check the features for NaN and "
                "for large values, or lower the learning rate."
            )
        for name, value in logs.items():
            self.history.setdefault(name, []).append(_plain(value))
        self.epochs_done, self.stopped = epoch + 1, bool(self.model.stop_training)
        if self.path is not None:
            self._write(self.path)

    def _write(self, path: Path) -> None:
        arrays = {f"variable{i}": value.numpy() for i, value in enumerate(_variables(self.model))}
        state: dict[str, Any] = {
            "run": [self.history, self.epochs_done, self.stopped],
            "second stage": self.stage.has_begun,
        }
        if stopper := self.stopper:
            arrays |= {f"best{i}": value for i, value in enumerate(stopper.best_weights)}
            count = len(stopper.best_weights)
            state["stopper"] = [stopper.best, stopper.least_loss, stopper.last_progress, count]
        with atomic_file(path, overwrite=True) as scratch:
            np.savez(scratch, state=json.dumps(state), **arrays)


def _variables(model: keras.Model) -> list[keras.Variable]:
    return [*model.variables, *model.optimizer.variables]


def _plain(value: Any) -> Any:
    """A number; or a list, from a metric with a value for each class."""
    return (
        keras.ops.convert_to_numpy(value).tolist()
        if keras.ops.is_tensor(value)
        else np.asarray(value).tolist()
    )
