"""The reports, and their keys in report.json."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from keras_costsens._utils.json_text import plain
from keras_costsens.evaluation import Evaluation
from keras_costsens.reports import page
from keras_costsens.reports.assumptions import Sensitivity
from keras_costsens.reports.comparison import Row
from keras_costsens.reports.cross_tables import Policy
from keras_costsens.reports.figures import Figures
from keras_costsens.reports.resampling import Saving
from keras_costsens.reports.saved import ReportFiles
from keras_costsens.reports.segments import Segment
from keras_costsens.reports.wording import Wording, caveats

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Split:
    """Which rows were judged.

    Attributes:
        method: "random", "group", "time", "time and group" or "file"; "none" if `fit` did not
            hold them out.
        rows: Such as "250 rows held out at random".
        time, group: The columns.
        train_rows: Of the model that was measured.
        refit_rows: Of the saved one, if it was trained again.
        automatic: Whether the column was found, as the user had named none.
        gap: The span of time between the training rows and these.
    """

    method: str
    rows: str
    test_rows: int | None = None
    time: str | None = None
    group: str | None = None
    train_rows: int | None = None
    refit_rows: int | None = None
    automatic: bool = False
    gap: str | None = None


@dataclasses.dataclass(frozen=True)
class Monotone:
    """The columns with a direction, and the `saving` over the model that has none."""

    increasing: Sequence[str]
    decreasing: Sequence[str]
    saving: Saving


@dataclasses.dataclass(frozen=True, repr=False)
class Report(ReportFiles):
    """What `kc.report`, `kc.fit` and `Model.evaluate` give. A notebook shows its page.

    The fields from `source` on are for a table, and are the keys of report.json; `model` says in
    words what `blend` lists.
    """

    figures: Figures
    classes: Sequence[str]
    decisions: Sequence[str]
    split: Split
    seed: int
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    currency: str | None = None
    source: str | None = None
    label: str | None = None
    label_values: Sequence[Sequence[str]] = ()
    unknown_rows: int = 0
    weight: str | None = None
    prior: Mapping[str, float] | None = None
    formulas: Sequence[tuple[str, str, str]] | None = None
    numbers: Mapping[str, float] = dataclasses.field(default_factory=dict)
    outcomes: Sequence[str] = ()
    assumptions: Sequence[Sensitivity] = ()
    model: str | None = None
    blend: Sequence[Any] = ()
    columns: Mapping[str, str] = dataclasses.field(default_factory=dict)
    unused_columns: Sequence[str] = ()
    importance: Sequence[Any] = ()
    drift: Sequence[Any] = ()
    segments: Sequence[Segment] = ()
    monotone: Monotone | None = None

    @property
    def wording(self) -> Wording:
        pairs = zip(self.classes, self.label_values, strict=False)
        return Wording(self.figures, self.currency, {name: own for name, own in pairs if own[1:]})

    @property
    def caveats(self) -> list[str]:
        """What the figures do not cover."""
        return caveats(self.unknown_rows)

    @property
    def summary(self) -> str:
        """What is saved, over what, on which rows, and how sure that is."""
        summary = self.wording.summary(self.split.rows)
        if self.monotone is None:
            return summary
        columns = [*self.monotone.increasing, *self.monotone.decreasing]
        return f"{summary} {self.wording.directions(columns, self.monotone.saving)}"

    def to_html(self) -> str:
        """The page, as one file that loads nothing else."""
        return page.render(self)

    def to_dict(self) -> dict[str, Any]:
        """The content of report.json. An undefined number is None."""
        figures, policy = self.figures, self.figures.policy
        content = {
            "format_version": FORMAT_VERSION,
            "summary": self.summary,
            "caveats": self.caveats,
            "source": self.source,
            "label": self.label,
            "classes": self.classes,
            "label_values": self.label_values,
            "unknown_rows": self.unknown_rows,
            "currency": self.currency,
            "decisions": self.decisions,
            "formulas": self.formulas,
            "numbers": dict(self.numbers),
            "outcomes": self.outcomes,
            "weight": self.weight,
            "prior": self.prior,
            "columns": self.columns,
            "unused_columns": self.unused_columns,
            "blend": self.blend,
            "seed": self.seed,
            "split": {name: vars(self.split)[name] for name in ("method", "time", "group")},
            "split_was_automatic": self.split.automatic,
            "gap": self.split.gap,
            "train_rows": self.split.train_rows,
            "refit_rows": self.split.refit_rows,
            "test_rows": figures.test_rows,
            "predictions": figures.predictions,
            **vars(figures.evaluation),
            "by_label": figures.by_label,
            "constant_decision": figures.constant_decision,
            "baseline_rates": figures.baseline_rates,
            "constant_costs": figures.constant_costs,
            "saved": figures.saving.saved,
            "savings_interval": figures.saving.savings_interval,
            "saved_interval": figures.saving.saved_interval,
            "next_savings_interval": figures.next_savings_interval,
            "costs_alone": figures.costs_alone and _by_costs_alone(figures.costs_alone, figures),
            "perfect_cost": figures.perfect_cost,
            "decision_rates": figures.rates,
            "breakdown": [
                {
                    "decision": each.decision,
                    "class": each.truth,
                    "rows": each.rows,
                    "cost": each.cost,
                }
                for each in figures.breakdown
            ],
            "policy_cost": policy and policy.saving.cost,
            "policy": policy and _with_changes(policy),
            "against": figures.rival and _with_changes(figures.rival),
            "limits": figures.limits,
            "without_limits": figures.without_limits and _with_total(figures.without_limits),
            "likeliest_first": figures.likeliest_first,
            "assumptions": self.assumptions,
            "periods": figures.periods,
            "importance": self.importance,
            "brier": figures.brier,
            "calibration": figures.calibration,
            "miscalibration": figures.miscalibration and _as_cost(figures.miscalibration),
            "segments": self.segments,
            "monotone": self.monotone
            and {
                "increasing": self.monotone.increasing,
                "decreasing": self.monotone.decreasing,
                **_as_cost(self.monotone.saving),
            },
            "drift": self.drift,
            "warnings": self.warnings,
            "notes": self.notes,
        }
        return plain(content)


def _with_changes(policy: Policy) -> dict[str, Any]:
    return {**vars(policy.saving), "decision_rates": policy.rates, "changes": policy.changes}


def _with_total(saving: Saving) -> dict[str, Any]:
    figures = dataclasses.asdict(saving)
    return {
        "total_cost": saving.cost - saving.saved,
        "baseline_cost": figures.pop("cost"),
        **figures,
    }


def _by_costs_alone(added: Saving, figures: Figures) -> dict[str, Any]:
    return {
        "total_cost": added.cost,
        "saved": figures.saving.cost - added.cost,
        "added": added.saved,
        "added_interval": added.saved_interval,
    }


def _as_cost(saving: Saving) -> dict[str, Any]:
    low, high = saving.saved_interval
    return {"cost": -saving.saved, "cost_interval": [-high, -low]}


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
