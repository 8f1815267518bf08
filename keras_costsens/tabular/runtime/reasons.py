"""The columns that pushed a row toward its decision: Shapley values, by sampled permutations.

A made-up typical row is turned into the real one a column at a time, and each column is credited
with the change in the decision's lead (Strumbelj and Kononenko 2014). That takes only the outputs,
so it covers trees, networks and cost formulas alike. Every row meets the same typical rows and
orders, so its reasons do not depend on its batch.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens.core.decisions import rows_of
from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.problem.formula import LARGEST
from keras_costsens.tabular.problem.formula_costs import Costs
from keras_costsens.tabular.runtime.fitted_model import FittedModel
from keras_costsens.tabular.runtime.pipeline import Decided
from keras_costsens.tabular.runtime.typical_rows import typical_positions, typical_values

_MOST_ORDERS, _FEWEST_ORDERS, _STEPS = 32, 8, 1000
_BLOCK_VALUES = 2**22
_LONGEST_CELL = 60
_LEAST_PUSH, _LEAST_PART = 1e-6, 0.02  # in lead, and of the row's strongest push either way


class Reasons:
    """Explains the decisions of one model."""

    def __init__(self, model: FittedModel) -> None:
        self._model, encoding = model, model.blend.encoding
        self.names = [column.name for column in model.columns]
        pairs = np.clip(_STEPS // len(self.names), _FEWEST_ORDERS, _MOST_ORDERS) // 2
        self._typical = typical_values(model, 2 * pairs)
        self._typical_positions = typical_positions(encoding, self._typical, 2 * pairs)
        self._owners = [self.names.index(feature.column) for feature in encoding.features]
        # Each column's turn. An order is followed by its reverse, which cancels much of the noise.
        random, last = np.random.default_rng(0), len(self.names) - 1
        turns = [random.permutation(len(self.names)) for _ in range(pairs)]
        self._turns = [each for turn in turns for each in (turn, last - turn)]

    def columns(self, frame: pd.DataFrame, decided: Decided, count: int) -> list[np.ndarray]:
        """`count` columns of texts such as "rate = 0.19", the strongest first; "" past the last."""
        pushes = self.pushes(decided)
        least = np.maximum(_LEAST_PART * np.abs(pushes).max(axis=1, initial=0), _LEAST_PUSH)
        ranked = np.argsort(-pushes, axis=1, kind="stable")[:, :count]
        ranked[np.take_along_axis(pushes, ranked, axis=1) < least[:, None]] = -1
        texts = np.full((len(frame), count), "", object)
        for place in np.unique(ranked[ranked >= 0]):
            name, (rows, ranks) = self.names[place], np.nonzero(ranked == place)
            cells = spelling.stripped(frame[names.find(name, list(frame))].iloc[rows])
            cells = list(map(_as_people_write, cells))
            texts[rows, ranks] = [f"{name} = {c}" if c else f"{name} is missing" for c in cells]
        return list(texts.T)

    def pushes(self, decided: Decided) -> np.ndarray:
        """`(N, columns)`. A row's sum to its decision's lead, less its lead in the typical rows."""
        rows, steps = len(decided.choices), len(self.names) + 1
        width = len(self._owners) + math.prod(decided.matrices.shape[-2:])
        size = max(_BLOCK_VALUES // (steps * width), 1)
        pushes = np.zeros((rows, len(self.names)))
        for start in range(0, rows, size):
            block = slice(start, start + size)
            for typical, turns in enumerate(self._turns):
                is_real = np.arange(steps)[:, None] > turns
                leads = self._leads(decided, block, typical, is_real)
                pushes[block] += np.diff(leads, axis=0)[turns].T
        return pushes / len(self._turns)

    def _leads(
        self, decided: Decided, rows: slice, typical: int, is_real: np.ndarray
    ) -> np.ndarray:
        """`(steps, rows)`, where `is_real` says which columns each step has from the real row."""
        choices = decided.choices[rows]
        formulas = self._model.require_costs()
        shape = len(is_real), len(choices)
        positions = np.where(
            is_real[:, None, self._owners],
            decided.positions[rows],
            self._typical_positions[typical],
        ).reshape(-1, len(self._owners))
        probabilities = self._model.blend.probabilities(positions).reshape(*shape, -1)
        costs = rows_of(decided.matrices, rows)
        if formulas.values is None:
            values = {}
            for name in (column.name for column in formulas.columns):
                real = decided.table[name][rows]
                other = self._typical[name][typical] if name in self._typical else real
                values[name] = np.where(is_real[:, [self.names.index(name)]], real, other)
            prices = [price[rows] if np.ndim(price) else price for price in decided.prices]
            made_up = self._costs(formulas, values, prices, positions, np.zeros(shape))
            costs = np.where(np.abs(made_up) < LARGEST, made_up, costs)  # a mix may have no cost
        costs = formulas.guaranteed(costs)
        return _lead(probabilities, np.broadcast_to(costs, (*shape, *costs.shape[-2:])), choices)

    def _costs(
        self,
        formulas: Costs,
        values: Mapping[str, np.ndarray],
        prices: Sequence[Any],
        positions: np.ndarray,
        zeros: np.ndarray,
    ) -> np.ndarray:
        estimated = self._model.estimated(positions)
        estimates = {unknown: each.reshape(zeros.shape) for unknown, each in estimated.items()}
        with np.errstate(all="ignore"):
            costs = formulas.evaluate(values, zeros, np, estimates)
            return costs + formulas.surcharges(values, prices, zeros) if prices else costs


def _as_people_write(cell: str) -> str:
    """Without a final .0, the noise in 0.20620000000000002, or the end of a long text."""
    number = re.fullmatch(r"-?(\d+)\.\d{10,}(e-\d+)?", cell)
    if number:
        digits = max(len(number[1]) + 2, 6)
        return np.format_float_positional(float(cell), digits, fractional=False, trim="-")
    text = " ".join(re.sub(r"^(-?\d+)\.0$", r"\1", cell).split())
    return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 3]}..."


def _lead(probabilities: np.ndarray, costs: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """Of the chosen decision over its nearest rival, as a share of what is at stake between them.

    For two decisions it is the probability's distance from the threshold. So an amount that scales
    all of a row's costs alike is no reason.
    """
    rows = np.arange(len(choices))
    extra = costs - costs[:, rows, choices][:, :, None]
    stakes = np.abs(extra).sum(axis=-1)
    leads = np.einsum("sndk,snk->snd", extra, probabilities) / np.where(stakes > 0, stakes, 1)
    return np.where(stakes > 0, leads, 1).min(axis=-1)
