"""The reports that `fit` writes, and their keys in report.json."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from keras_costsens.evaluation import Evaluation
from keras_costsens.reports.comparison import Row
from keras_costsens.reports.figures import Figures
from keras_costsens.runtime.model import Group
from keras_costsens.tables.formulas.cost_table import CostTable

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class TableReport:
    """On the model of a table file. `columns` has the kind of each one that it uses."""

    source: str
    label: str
    formulas: CostTable
    columns: Mapping[str, str]
    unused_columns: Sequence[str]
    blend: Sequence[Group]
    seed: int
    train_rows: int
    figures: Figures
    warnings: Sequence[str]
    notes: Sequence[str]

    def to_dict(self) -> dict[str, Any]:
        figures = self.figures
        return {
            "format_version": FORMAT_VERSION,
            "source": self.source,
            "label": self.label,
            "classes": self.formulas.classes,
            "decisions": self.formulas.decisions,
            "formulas": self.formulas.entries,
            "columns": self.columns,
            "unused_columns": self.unused_columns,
            "blend": [dataclasses.asdict(group) for group in self.blend],
            "seed": self.seed,
            "train_rows": self.train_rows,
            "test_rows": figures.test_rows,
            **dataclasses.asdict(figures.evaluation),
            "constant_decision": figures.constant_decision,
            "saved": figures.saved,
            "savings_interval": figures.savings_interval,
            "saved_interval": figures.saved_interval,
            "breakdown": [
                {
                    "decision": cell.decision,
                    "class": cell.truth,
                    "rows": cell.rows,
                    "cost": cell.cost,
                }
                for cell in figures.breakdown
            ],
            "brier": figures.brier,
            "calibration": [dataclasses.asdict(point) for point in figures.calibration],
            "warnings": self.warnings,
            "notes": self.notes,
        }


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
    rows: Sequence[Row]
    history: Mapping[str, Sequence[float]]

    def to_dict(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)
        evaluation = fields.pop("evaluation")
        return {"format_version": FORMAT_VERSION, **fields, **evaluation}
