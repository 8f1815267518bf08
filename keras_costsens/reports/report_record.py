"""The report as a record, whose fields are the keys of report.json."""

import dataclasses
import html
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.json_text import plain, to_json
from keras_costsens.core.output_folders import REPORT_FOLDER, atomic_folder
from keras_costsens.reports import html_page, text_tables
from keras_costsens.reports.cross_tables import Cell, ClassRates, Policy, Rate
from keras_costsens.reports.guarantee_use import GuaranteeUse
from keras_costsens.reports.limit_use import LimitUse
from keras_costsens.reports.miscalibration import CalibrationBin
from keras_costsens.reports.periods import Period
from keras_costsens.reports.resampling import ExtraCost, Result, Saving
from keras_costsens.reports.segments import Segment
from keras_costsens.reports.sensitivity import Sensitivity
from keras_costsens.reports.wording import Wording

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Split:
    """Which rows were judged, and the columns by which they were held out.

    Attributes:
        method: "random", "group", "time", "time and group" or "file"; "none" if `fit` did not
            hold them out.
    """

    method: str = "none"
    time: str | None = None
    group: str | None = None


@dataclasses.dataclass(frozen=True)
class LabelCost:
    """One of several yes-or-no labels, with the baseline of its own."""

    label: int
    total_cost: float
    baseline_cost: float
    constant_decision: str


@dataclasses.dataclass(frozen=True)
class CostsAlone:
    """Deciding with every row at the base rate, and what the model has `added` to that saving."""

    total_cost: float
    saved: float
    added: float
    added_interval: Sequence[float]


@dataclasses.dataclass(frozen=True)
class Monotone(ExtraCost):
    """The columns with a direction, and what that costs beside the model that has none."""

    increasing: Sequence[str]
    decreasing: Sequence[str]
    _saving: Saving


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class Report:
    """What `kc.report`, `kc.assess`, `kc.fit` and `Model.evaluate` give. A notebook shows its page.

    Printed, it shows its verdict, which is `summary`, and then its `warnings`, `caveats` and
    `details`. Each key of report.json is an attribute.
    """

    format_version: int = FORMAT_VERSION
    summary: str = ""
    caveats: Sequence[str] = ()
    details: Sequence[str] = ()
    source: str | None = None
    label: str | None = None
    classes: Sequence[str]
    label_values: Sequence[Sequence[str]] = ()
    unknown_rows: int = 0
    currency: str | None = None
    decisions: Sequence[str]
    formulas: Sequence[tuple[str, str, str]] | None = None
    numbers: Mapping[str, float] = dataclasses.field(default_factory=dict)
    outcomes: Sequence[str] = ()
    weight: str | None = None
    prior: Mapping[str, float] | None = None
    columns: Mapping[str, str] = dataclasses.field(default_factory=dict)
    unused_columns: Sequence[str] = ()
    blend: Sequence[Any] = ()
    seed: int
    split: Split = dataclasses.field(default_factory=Split)
    split_was_automatic: bool = False
    gap: str | None = None
    train_rows: int | None = None
    refit_rows: int | None = None
    test_rows: int
    predictions: int | None = None
    total_cost: float
    baseline_cost: float
    savings: float
    accuracy: float = math.nan
    top_accuracy: float = math.nan
    auc: float = math.nan
    by_class: Sequence[ClassRates] = ()
    by_label: Sequence[LabelCost]
    constant_decision: str | None
    baseline_rates: Mapping[str, float]
    constant_costs: Mapping[str, float]
    saved: float
    savings_interval: Sequence[float]
    saved_interval: Sequence[float]
    next_savings_interval: Sequence[float]
    costs_alone: CostsAlone | None
    perfect_cost: float
    decision_rates: Sequence[Rate]
    breakdown: Sequence[Cell] = ()
    policy_cost: float | None
    policy: Policy | None
    against: Policy | None
    limits: Sequence[LimitUse]
    guarantees: Sequence[GuaranteeUse]
    without_limits: Result | None
    likeliest_first: Saving | None
    assumptions: Sequence[Sensitivity] = ()
    periods: Sequence[Period]
    importance: Sequence[Any] = ()
    brier: float = math.nan
    calibration: Sequence[CalibrationBin] = ()
    miscalibration: ExtraCost | None
    segments: Sequence[Segment] = ()
    monotone: Monotone | None = None
    drift: Sequence[Any] = ()
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    # For the sentences: which rows and decisions were judged and how, and the model.
    _rows: str
    _grouped: bool
    _are_given: bool
    _policy_keeps_limits: bool
    _model: str | None = None
    _page: str | None = None

    def __post_init__(self) -> None:
        words = Wording(self)
        self.summary, self.caveats = words.verdict(), words.caveats()
        self.details = list(text_tables.details(words))

    @property
    def saving(self) -> Saving:
        """Over the baseline."""
        return Saving(
            self.baseline_cost, self.saved, self.saved_interval, self.savings, self.savings_interval
        )

    @classmethod
    def from_files(cls, content: str, page: str) -> Self:
        """From the text of both. It keeps the keys and the page of the release that wrote them."""
        report = cls.__new__(cls)
        vars(report).update(json.loads(content), _page=page)
        return report

    def to_dict(self) -> dict[str, Any]:
        """The content of report.json. An undefined number is None."""
        return plain({key: value for key, value in vars(self).items() if not key.startswith("_")})

    def to_html(self) -> str:
        """The page, as one file that loads nothing else."""
        return html_page.render(self) if self._page is None else self._page

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write a folder with report.html and report.json.

        Args:
            path: The folder to create.
            overwrite: Replace a report at `path`. Other files there are kept.
        """
        with atomic_folder(path, REPORT_FOLDER, overwrite) as folder:
            self.write_into(folder)

    def write_into(self, folder: Path) -> None:
        (folder / "report.json").write_text(to_json(self.to_dict()), encoding="utf-8")
        (folder / "report.html").write_text(self.to_html(), encoding="utf-8")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        warnings = [f"Warning: {text}" for text in self.warnings]
        return "\n".join([self.summary, *warnings, *self.caveats, *self.details])

    def _repr_html_(self) -> str:
        """In a frame, so that its styles stay out of the notebook's."""
        return (
            f'<iframe srcdoc="{html.escape(self.to_html())}" sandbox title="Report" '
            'style="width:100%;height:48rem;border:0"></iframe>'
        )
