"""Several methods on the same splits, summed up in one table."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_costsens.core.decisions import argmax_rule, decide
from keras_costsens.core.evaluate import Evaluation, constant_decision, evaluate
from keras_costsens.reports.report_record import FORMAT_VERSION

_MEASURES = ("total_cost", "savings", "accuracy", "top_accuracy")


@dataclasses.dataclass(frozen=True)
class Truth:
    """What the decisions on one test set are judged by."""

    labels: np.ndarray
    costs: np.ndarray
    stakes: np.ndarray | None = None


class Comparison:
    """Collects each method's results, split after split."""

    def __init__(self) -> None:
        self._results: dict[tuple[str, str | None], list[Evaluation]] = defaultdict(list)

    def add(self, method: str, rule: str | None, result: Evaluation) -> None:
        self._results[method, rule].append(result)

    def add_decisions(
        self, method: str, decisions: np.ndarray, truth: Truth, rule: str | None = None
    ) -> None:
        self.add(method, rule, evaluate(truth.labels, decisions, truth.costs, truth.stakes))

    def add_probabilities(self, method: str, probabilities: np.ndarray, truth: Truth) -> None:
        self.add_decisions(method, decide(probabilities, truth.costs), truth, "bayes")
        self.add_decisions(method, argmax_rule(probabilities), truth, "argmax")

    def add_constant(self, truth: Truth) -> None:
        decision = constant_decision(truth.labels, truth.costs)
        self.add_decisions("constant", np.full(len(truth.labels), decision), truth)

    def to_frame(self) -> pd.DataFrame:
        """Each method's means over the splits, and their standard deviations; 0 for one split."""
        rows = []
        for (method, rule), results in self._results.items():
            row: dict[str, Any] = {"method": method, "rule": rule}
            for measure in _MEASURES:
                values = [getattr(result, measure) for result in results]
                row[measure] = float(np.mean(values))
                row[f"{measure}_sd"] = float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
            rows.append(row)
        rules = pd.Series([row["rule"] for row in rows], dtype=object)
        frame = pd.DataFrame(rows).assign(rule=rules)
        frame.attrs["splits"] = max(map(len, self._results.values()))
        return frame


@dataclasses.dataclass(frozen=True)
class StudyReport:
    """On the model of a built-in data set. `recipe` and `history` are shown, and never read."""

    source: str
    classes: Sequence[str]
    loss: str
    recipe: Mapping[str, Any]
    seed: int
    train_rows: int
    test_rows: int
    evaluation: Evaluation
    rows: Sequence[Mapping[str, Any]]
    history: Mapping[str, Sequence[float]]

    def to_dict(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)
        evaluation = fields.pop("evaluation")
        return {"format_version": FORMAT_VERSION, **fields, **evaluation}
