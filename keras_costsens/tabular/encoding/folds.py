"""The training rows, encoded and dealt into folds.

The rows are dealt into five folds. A member is five models, each of which leaves out one fold. So
every row is trained on, and every row has a prediction from a model that did not see it. Those
predictions stop the training and choose the blend. With times, the folds follow one another, and
only the predictions for the latest count: they alone come from a model that knew only the past.
"""

import dataclasses
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from keras_costsens._utils.splits import dealt, in_time
from keras_costsens.costs import typical_regret
from keras_costsens.decisions import regrets
from keras_costsens.tabular.encoding.learning import learn_encoding
from keras_costsens.tabular.encoding.target_encoding import Targets, target_encoders
from keras_costsens.tabular.io.typed import TypedTable

FOLDS = 5
LEAST_LIKELIHOOD = 1e-15
_PARTS = 4 * FOLDS  # a row's target statistics come from the parts other than its own
_FEWEST_TO_JUDGE = 10  # rows outside the commonest class


class Folds:
    """Labelled rows, encoded and dealt into folds.

    Args:
        labels: Class indices.
        costs: `(N, D, K)` or `(D, K)`.
        weights: Positive sample weights.
        groups: The rows of a group share a fold, and do not see each other's labels.
        times: Numbers that put the rows in order.

    Attributes:
        index: Each row's fold.
        judging: The weight of each row's out-of-fold prediction.
    """

    def __init__(
        self,
        table: TypedTable,
        labels: np.ndarray,
        costs: np.ndarray,
        random_state: Any,
        weights: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> None:
        rows, self.classes = len(labels), costs.shape[-1]
        self.seed = int(check_random_state(random_state).randint(2**31 - 1))
        self.labels = labels
        self.weights = np.ones(rows) if weights is None else weights / weights.max()
        self.weights /= self.weights.mean()
        self.costs = regrets(costs) / typical_regret(costs)  # before float32 loses digits
        self.stakes = np.broadcast_to(self.costs.max(axis=(-2, -1)), rows)
        counts = np.bincount(labels, self.weights, self.classes)
        self.prior = (counts + 0.5) / (rows + self.classes / 2)
        if times is None:
            self._parts = dealt(labels, self.stakes, self.seed, _PARTS, groups)
        else:
            self._parts = _parts_in_time(times, self.seed, groups)
        self.index = self._parts % FOLDS
        latest = self.index == self.index.max()
        minority = np.count_nonzero(latest) - np.bincount(labels[latest]).max()
        looks_ahead = times is not None and minority >= _FEWEST_TO_JUDGE
        self.judging = np.where(latest, self.weights, 0) if looks_ahead else self.weights

        self._table = table
        self._encoders = target_encoders(
            table, Targets(labels, self.weights, self.classes), self._parts
        )
        statistics = self._statistics(np.ones(rows, bool))
        encoding = learn_encoding(table, statistics)
        used = {column.name for column in encoding.columns}
        self._encoders = [encoder for encoder in self._encoders if encoder.column in used]
        target_encodings = [encoder.encoding() for encoder in self._encoders]
        self.encoding = dataclasses.replace(encoding, target_encodings=target_encodings)
        self.positions = self.encoding.positions(table, statistics)

    @property
    def prior_logits(self) -> np.ndarray:
        """One for two classes, and otherwise one for each."""
        return np.log(self.prior[1:] / self.prior[0] if self.classes == 2 else self.prior)

    def likelihoods(self, probabilities: np.ndarray) -> np.ndarray:
        """For each row, the probability of its own class."""
        return probabilities[np.arange(len(self.labels)), self.labels]

    def log_loss(self, probabilities: np.ndarray) -> float:
        losses = -np.log(np.maximum(self.likelihoods(probabilities), LEAST_LIKELIHOOD))
        return float(np.average(losses, weights=self.judging))

    def positions_without(self, fold: int) -> np.ndarray:
        """`positions`, with no trace of that fold's labels in any row's statistics.

        Trees could read them back from the other rows of a level, and would look too good.
        """
        if not self._encoders:
            return self.positions
        return self.encoding.positions(self._table, self._statistics(self.index != fold))

    def _statistics(self, usable: np.ndarray) -> dict[str, np.ndarray]:
        return {each.column: each.out_of_part(self._parts, usable) for each in self._encoders}


def _parts_in_time(times: np.ndarray, seed: int, groups: np.ndarray | None) -> np.ndarray:
    """The latest fold is one part, so that its statistics come from earlier rows alone."""
    folds = in_time(times, seed, FOLDS, groups)
    quarters = in_time(times, seed, _PARTS, groups) % (_PARTS // FOLDS)
    return np.where(folds == folds.max(), folds, folds + FOLDS * quarters)
