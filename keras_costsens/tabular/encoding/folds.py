"""The training rows, encoded and dealt into folds.

The rows are dealt into five folds. A member is five models, each of which leaves out one fold. So
every row is trained on, and every row has a prediction from a model that did not see it. Those
predictions stop the training and choose the blend. With times, the folds follow one another, and
only the predictions for the latest count: they alone come from a model that knew only the past.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from keras_costsens.core.decisions import regrets
from keras_costsens.core.splits import dealt, in_time
from keras_costsens.costs import typical_regret
from keras_costsens.tabular.encoding import usual_values
from keras_costsens.tabular.encoding.bin_learning import learn_encoding, with_relative_features
from keras_costsens.tabular.encoding.features import (
    TARGET,
    USUAL,
    WORDS,
    Feature,
    Statistics,
    log_like,
)
from keras_costsens.tabular.encoding.target_encoding import Targets, target_encoders
from keras_costsens.tabular.encoding.text_learning import (
    FoldMasks,
    is_text,
    learn_text,
    whole_values_help,
)
from keras_costsens.tabular.io.typed_table import TypedTable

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
        gap: How late labels arrive, in the unit of `times`. No row sees those of rows so near it.
        text: Columns of free text, besides those that are recognised.
        directions: 1 or -1 for each column whose effect must be monotone.
        quick: Whether to do without words and usual values, which take a while to learn.

    Attributes:
        index: Each row's fold.
        judging: The weight of each row's out-of-fold prediction.
        start: The first feature of the text whose scores the trees start from, if there is one.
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
        *,
        gap: float = 0,
        text: Sequence[str] = (),
        directions: Mapping[str, int] | None = None,
        quick: bool = False,
    ) -> None:
        rows = len(labels)
        self.classes = costs.shape[-1]
        self.seed = int(check_random_state(random_state).randint(2**31 - 1))
        self.labels = labels
        self.weights = np.ones(rows) if weights is None else weights / weights.max()
        self.weights /= self.weights.mean()
        self.costs = regrets(costs) / typical_regret(costs)  # before float32 loses digits
        self.stakes = np.broadcast_to(self.costs.max(axis=(-2, -1)), rows)
        counts = np.bincount(labels, self.weights, self.classes)
        self.prior = (counts + 0.5) / (rows + self.classes / 2)
        self.directions = directions or {}
        self._table = table = table.sorted()
        self._times = times
        self._gap = gap
        if times is None:
            self._parts = dealt(labels, self.stakes, self.seed, _PARTS, groups)
        else:
            self._parts = _parts_in_time(times, self.seed, groups)
        self.index = self._parts % FOLDS
        latest = self.index == self.index.max()
        minority = np.count_nonzero(latest) - np.bincount(labels[latest]).max()
        looks_ahead = times is not None and minority >= _FEWEST_TO_JUDGE
        self.judging = np.where(latest, self.weights, 0) if looks_ahead else self.weights

        recognised = [] if quick else [name for name in table.values if is_text(table[name])]
        self._encode(sorted({*text, *recognised}))
        if not quick:
            self._add_usual_values()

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

    def training(self, fold: int) -> np.ndarray:
        """A mask of the rows that the fold's model learns from.

        Before the latest fold the gap is left out, as far as half of the other rows remain.
        """
        others = self.index != fold
        if self._times is None or not self._gap or fold != self.index.max() or not others.any():
            return others
        is_known = self._times < self._times[~others].min() - self._gap
        return others & (is_known | (self._times <= np.median(self._times[others])))

    def positions_without(self, fold: int) -> np.ndarray:
        """`positions`, with no trace of that fold's labels in any row's target statistics.

        Trees could read them back from the other rows of a level, and would look too good.
        """
        if not self._encoders:
            return self.positions
        statistics = self._statistics | self._target_statistics(self.index != fold)
        return self.encoding.positions(self._table, statistics)

    def _encode(self, text: Sequence[str]) -> None:
        table = self._table
        targets = Targets(self.labels, self.weights, self.classes)
        # What is learnt for each value of a number would follow no direction.
        free = table.select([name for name in table.values if name not in self.directions])
        self._encoders = target_encoders(free, targets, self._parts)
        folds = [
            FoldMasks(self.index == fold, self.training(fold)) for fold in np.unique(self.index)
        ]
        learnt = [each for name in text if (each := learn_text(name, table[name], targets, folds))]
        self._statistics = self._target_statistics(np.ones(len(table), bool))
        self._statistics |= {(WORDS, each.model.column): each.scores for each in learnt}
        summarised = {column for _, column in self._statistics}
        useless = [
            name
            for name in text
            if name not in summarised and not whole_values_help(table[name], self.labels)
        ]
        useful = table.select([name for name in table.values if name not in useless])
        encoding = learn_encoding(useful, self._statistics, text, self.directions)
        used = {feature.column for feature in encoding.features if feature.source == TARGET}
        self._encoders = [each for each in self._encoders if each.column in used]
        self.encoding = dataclasses.replace(
            encoding,
            target_encodings=[each.encoding() for each in self._encoders],
            texts=[each.model for each in learnt],
        )
        self.positions = self.encoding.positions(table, self._statistics)
        self.start = None
        if learnt:
            best = max(learnt, key=lambda each: each.gain).model.column
            sources = [(feature.source, feature.column) for feature in encoding.features]
            self.start = sources.index((WORDS, best))

    def _add_usual_values(self) -> None:
        table = self._table
        pairs = usual_values.candidate_pairs(table, self.directions)
        if not pairs:
            return
        differences = {
            pair: log_like(table[pair.number], pair.scale)
            - usual_values.out_of_fold(table, pair, self.index)
            for pair in pairs
        }
        values, categorical = self.encoding.for_lightgbm(self.positions)
        held = self.index >= FOLDS - 2
        kept = usual_values.helpful_pairs(differences, values, categorical, self.labels, held)
        tables, drafts = [], []
        for category in dict.fromkeys(pair.category for pair in kept):
            own = [pair for pair in kept if pair.category == category]
            tables.append(usual_values.usual_table(table, own))
            # The parts take longer than the folds, but leave each row nearly all the others.
            usual = [usual_values.out_of_fold(table, pair, self._parts) for pair in own]
            self._statistics[USUAL, category] = np.column_stack(usual)
            drafts += [
                Feature(number, source=USUAL, statistic=index, category=category, scale=scale)
                for index, (number, _, scale) in enumerate(own)
            ]
        encoding = with_relative_features(self.encoding, drafts, table, self._statistics)
        self.encoding = dataclasses.replace(encoding, usual_values=tables)
        self.positions = self.encoding.positions(table, self._statistics)

    def _target_statistics(self, usable: np.ndarray) -> Statistics:
        unseen = {part: self._too_near(part) for part in np.unique(self._parts)}
        return {
            (TARGET, each.column): each.out_of_part(self._parts, usable, unseen)
            for each in self._encoders
        }

    def _too_near(self, part: int) -> np.ndarray:
        """A mask of the rows whose labels those of a part may not see."""
        own = self._parts == part
        if self._times is None or not self._gap:
            return own
        times = self._times
        return own | (
            (times >= times[own].min() - self._gap) & (times <= times[own].max() + self._gap)
        )


def _parts_in_time(times: np.ndarray, seed: int, groups: np.ndarray | None) -> np.ndarray:
    """The latest fold is one part, so that its statistics come from earlier rows alone."""
    folds = in_time(times, seed, FOLDS, groups)
    quarters = in_time(times, seed, _PARTS, groups) % (_PARTS // FOLDS)
    return np.where(folds == folds.max(), folds, folds + FOLDS * quarters)
