"""What every member trains on, and what it gives back.

The rows are dealt into five folds. A member is five models, each of which leaves out one fold. So
every row is trained on, and every row has a prediction from a model that did not see it. Those
predictions stop the training and choose the blend.
"""

import dataclasses
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from keras_costsens._utils.splits import dealt
from keras_costsens.costs import typical_regret
from keras_costsens.decisions import regrets
from keras_costsens.runtime.blend import Member
from keras_costsens.runtime.model import Group
from keras_costsens.tables.encoding.learning import learn_encoding
from keras_costsens.tables.encoding.tallying import Outcomes, talliers
from keras_costsens.tables.typed import TypedTable

FOLDS = 5
LEAST_LIKELIHOOD = 1e-15
_PARTS = 4 * FOLDS  # a row's target statistics come from the parts other than its own


class Task:
    """Labelled rows, encoded and dealt into folds.

    Args:
        labels: Class indices.
        costs: `(N, D, K)` or `(D, K)`.
        weights: Positive sample weights.
        groups: The rows of a group share a fold, and do not see each other's labels.
    """

    def __init__(
        self,
        table: TypedTable,
        labels: np.ndarray,
        costs: np.ndarray,
        random_state: Any,
        weights: np.ndarray | None = None,
        groups: np.ndarray | None = None,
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
        self._parts = dealt(labels, self.stakes, self.seed, _PARTS, groups)
        self.folds = self._parts % FOLDS

        self._table = table
        self._talliers = talliers(table, Outcomes(labels, self.weights, self.classes), self._parts)
        statistics = self._statistics(np.ones(rows, bool))
        encoding = learn_encoding(table, statistics)
        used = {column.name for column in encoding.columns}
        self._talliers = [tallier for tallier in self._talliers if tallier.column in used]
        tallies = [tallier.tally() for tallier in self._talliers]
        self.encoding = dataclasses.replace(encoding, tallies=tallies)
        self.positions = self.encoding.positions(table, statistics)

    @property
    def prior_logits(self) -> np.ndarray:
        """One for two classes, and otherwise one for each."""
        return np.log(self.prior[1:] / self.prior[0] if self.classes == 2 else self.prior)

    def log_loss(self, likelihoods: np.ndarray) -> float:
        losses = -np.log(np.maximum(likelihoods, LEAST_LIKELIHOOD))
        return float(np.average(losses, weights=self.weights))

    def positions_without(self, fold: int) -> np.ndarray:
        """`positions`, with no trace of that fold's labels in any row's statistics.

        Trees could read them back from the other rows of a level, and would look too good.
        """
        if not self._talliers:
            return self.positions
        return self.encoding.positions(self._table, self._statistics(self.folds != fold))

    def _statistics(self, usable: np.ndarray) -> dict[str, np.ndarray]:
        return {each.column: each.out_of_part(self._parts, usable) for each in self._talliers}


@dataclasses.dataclass(frozen=True, eq=False)
class Candidate:
    """A trained member, whatever its kind.

    Attributes:
        likelihoods: For each row, the out-of-fold probability of its own class.
    """

    group: Group
    member: Member
    likelihoods: np.ndarray
