"""`kc.Problem`."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import pandas as pd

from keras_costsens._utils.json_text import plain
from keras_costsens.core import checks
from keras_costsens.limits.error_limits import has_guarantee
from keras_costsens.tabular.io.cells import names, spelling
from keras_costsens.tabular.io.raw_table import TableFile
from keras_costsens.tabular.problem.assumptions import Ranges, assumed_numbers, check_assumptions
from keras_costsens.tabular.problem.formula_costs import BINARY_CELLS, Costs, Entry
from keras_costsens.tabular.problem.label_delay import stated_gap
from keras_costsens.tabular.problem.matrix_files import check_matrix, read_matrix, stated_matrix
from keras_costsens.tabular.problem.priors import stated_prior
from keras_costsens.tabular.problem.table_limits import replaced, stated_limit, stored_limit

VALUE_LISTS = ("positive", "negative", "unknown")
COLUMN_LISTS = (
    "ignore",
    "categorical",
    "outcome",
    "probability",
    "trust",
    "text",
    "increasing",
    "decreasing",
    "by",
)
FOR_TRAINING = ("ignore", "categorical", "text", "increasing", "decreasing")
SINGLE_COLUMNS = ("label", "time", "group", "policy", "weight")
COST_FIELDS = ("costs", *BINARY_CELLS)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """What a table means: its label, what each decision costs, and the roles of its columns.

    A field that takes several values or columns also takes one. A formula is arithmetic on numbers
    and columns, such as "0.1 * amount".

    Args:
        label: The column with the true class.
        positive: The label's rare or bad values, which make one of two classes.
        negative: The values of the other class, or "*" for all that remain.
        unknown: The values of the rows without an outcome, which are left out.
        cost_fp: The formula for deciding positive wrongly.
        cost_fn: That for missing a positive.
        cost_tp: That for deciding positive rightly; 0 by default.
        cost_tn: That for deciding negative rightly; 0 by default.
        costs: For any decisions and classes: `{decision: {class: formula}}`, in which the class "*"
            is all others and a cell that is not given costs 0. Or a whole matrix, as a data frame
            or a table file with the decisions down the side and the classes across the top.
        numbers: Names for numbers in the formulas, as in `{"lgd": 0.6}`.
        limits: `kc.Limit`s, whose `usage` is a formula and whose `per` is a column. For `kc.fit`
            also `kc.MissLimit`s and `kc.ErrorLimit`s, beside which a `kc.Limit` must be a share,
            and holds on average.
        outcome: Columns in the formulas that are known only afterwards. Their means are learnt.
        ignore: Columns that are not features.
        categorical: Columns that hold codes, though they look like numbers.
        text: Columns of free text that are not recognised as such, as short texts may not be.
        increasing: Columns that may never lower the positive class's probability as they rise.
        decreasing: Those that may never raise it.
        probability: The columns of someone else's scores, which are then the only features.
        time: The column of dates or numbers by which the latest rows are held out.
        gap: How late labels arrive, such as "30 days". That span of `time` is left between the rows
            that are trained on and those that are judged.
        group: That of customers or firms, which are held out whole. Without either, a trial looks
            for one; "" asks for a random split.
        weight: The column that says how many rows each stands for.
        policy: That of today's decisions, to compare with.
        by: Columns for whose values the report gives its figures apart. They may be ignored ones.
        prior: The positive class's share in the population, or `{class: share}`.
        trust: Columns that you have checked for a leak or a changed scale, or "*" for all.
        currency: The unit to show beside amounts, such as "$" or "EUR".

    Example:
        >>> import keras_costsens as kc
        >>> kc.Problem(label="status", positive="bad", cost_fn="amount", cost_fp=100)
        Problem(label='status', positive=['bad'], cost_fp='100', cost_fn='amount')
    """

    label: str | None = None
    _: dataclasses.KW_ONLY
    positive: Any = None
    negative: Any = None
    unknown: Any = None
    cost_fp: Any = None
    cost_fn: Any = None
    cost_tp: Any = None
    cost_tn: Any = None
    costs: Any = None
    numbers: Mapping[str, float] = dataclasses.field(default_factory=dict)
    limits: Any = None
    outcome: Any = None
    ignore: Any = None
    categorical: Any = None
    text: Any = None
    increasing: Any = None
    decreasing: Any = None
    probability: Any = None
    time: str | None = None
    gap: Any = None
    group: str | None = None
    weight: str | None = None
    policy: str | None = None
    by: Any = None
    prior: Any = None
    trust: Any = None
    currency: str | None = None
    # Set by `fit`: the columns and values that it found, which a later table may lack.
    _seen: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    _cleared: Sequence[str] = dataclasses.field(init=False)  # the lists that were given as empty

    def __post_init__(self) -> None:
        """Gives each field one form, which JSON can hold."""
        settled: dict[str, Any] = {
            **{name: _texts(getattr(self, name)) for name in VALUE_LISTS},
            **{name: list(filter(None, _texts(getattr(self, name)))) for name in COLUMN_LISTS},
            **{name: _text(getattr(self, name), name) for name in (*SINGLE_COLUMNS, *BINARY_CELLS)},
            "currency": _text(self.currency, "currency"),
            "costs": _stated_costs(self.costs),
            "numbers": _stated_numbers(self.numbers),
            "limits": [stated_limit(each) for each in checks.listed(self.limits)],
            "gap": stated_gap(self.gap),
            "prior": stated_prior(self.prior),
        }
        settled["_cleared"] = [
            name
            for name in (*VALUE_LISTS, *COLUMN_LISTS, "limits")
            if getattr(self, name) is not None and not settled[name]
        ]
        for name, value in settled.items():
            object.__setattr__(self, name, value)
        if self.binary_costs and self.costs is not None:
            raise ValueError("Give either `costs`, or `cost_fp` and `cost_fn`; not both.")

    @property
    def binary_costs(self) -> dict[str, str]:
        """Those of the four cells that were given."""
        return {
            name: getattr(self, name) for name in BINARY_CELLS if getattr(self, name) is not None
        }

    @property
    def has_costs(self) -> bool:
        return self.costs is not None or bool(self.binary_costs)

    @property
    def has_guarantee(self) -> bool:
        """Whether any limit is on errors. All of them then go by prices alone."""
        return has_guarantee(self.limits)

    def refuse_guarantee(self) -> None:
        if self.has_guarantee:
            raise ValueError(
                "A limit on errors is tested when a model is fitted, so only `fit` takes one. For "
                "someone else's scores, fit with `probability`."
            )

    @property
    def has_matrix(self) -> bool:
        """Whether the costs are given whole, and not cell by cell."""
        return isinstance(self.costs, pd.DataFrame)

    @property
    def priced_classes(self) -> list[str]:
        """The classes as the costs spell them."""
        if self.has_matrix:
            return list(self.costs.columns)
        return [truth for row in (self.costs or {}).values() for truth in row]

    @property
    def roles(self) -> dict[str, str]:
        """The columns that have a role of their own, with the field of each."""
        found = dict.fromkeys(self.probability, "probability")
        found |= dict.fromkeys(self.outcome, "outcome")
        for field in SINGLE_COLUMNS:
            name = getattr(self, field)
            if name in found:
                raise ValueError(f"Column {name!r} cannot be both `{found[name]}` and `{field}`.")
            if name:
                found[name] = field
        return found

    def entries(self, decisions: Sequence[str], classes: Sequence[str]) -> list[Entry]:
        """The cells that were given. `decisions` are those that the binary costs refer to."""
        if self.has_matrix:
            check_matrix(self.costs, classes)
        if self.costs is not None:
            rows = self.costs.iterrows() if self.has_matrix else self.costs.items()
            cells = (Entry(name, *cell) for name, row in rows for cell in row.items())
            return [entry for entry in cells if entry.formula or not self.has_matrix]
        if self.binary_costs and (len(decisions), len(classes)) != (2, 2):
            raise ValueError(
                "Costs such as `cost_fp` are for two decisions and two classes. Use `costs`."
            )
        return [
            Entry(decisions[BINARY_CELLS[name][0]], classes[BINARY_CELLS[name][1]], formula)
            for name, formula in self.binary_costs.items()
        ]

    def require_label_and_costs(self) -> None:
        if not self.label:
            raise ValueError("A table needs `label`, the column with the true class.")
        has_binary = self.positive and None not in (self.cost_fp, self.cost_fn)
        if not has_binary and self.costs is None:
            raise ValueError(
                "A table needs costs: `positive` with `cost_fp` and `cost_fn`, or else `costs`."
            )

    def trusts(self, column: str) -> bool:
        return names.is_among(column, self.trust)

    def replace(self, **changes: Any) -> Self:
        """A copy with other values for some fields."""
        return type(self)(**{**self.overrides(), "_seen": self._seen, **changes})

    def updated(self, changes: "Problem", costs: Costs | None) -> Self:
        """With what `changes` give. Costs, numbers and limits change one by one.

        `costs` are this problem's as a model holds them; without them, new costs replace all.
        """
        fields = changes.overrides()
        if changes.has_costs and not (changes.binary_costs and self.binary_costs):
            fields = dict.fromkeys(COST_FIELDS) | fields
            if costs and not changes.has_matrix:
                entries = changes.entries(list(map(str, costs.decisions)), costs.classes)
                fields |= dict.fromkeys(BINARY_CELLS) | {"costs": costs.cells_with(entries)}
        fields["numbers"] = dict(self.numbers)
        for name, value in changes.numbers.items():
            fields["numbers"][names.lookup(name, list(self.numbers)) or name] = value
        if changes.limits:
            fields["limits"] = replaced(self.limits, changes.limits)
        if changes.time == "" and changes.gap is None:
            fields["gap"] = None
        return self.replace(**fields)

    def parsed_costs(
        self, classes: Sequence[str], columns: Sequence[str], vary: Ranges | None = None
    ) -> Costs:
        """For these classes and columns, with the outcomes and the limits."""
        numbers = assumed_numbers(self.numbers, vary or {}, columns)
        costs = Costs.parse(self.entries(classes, classes), classes, columns, numbers)
        limits = () if self.has_guarantee else self.limits
        costs = costs.with_outcomes(self.outcome).with_limits(limits, columns, numbers)
        check_assumptions(costs, self.numbers, vary or {})
        return costs

    def overrides(self) -> dict[str, Any]:
        """The fields that have a value, and the lists that were given as empty."""
        return self.given() | {name: [] for name in self._cleared}

    def given(self) -> dict[str, Any]:
        """The fields that have a value."""
        fields = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return {
            name: value
            for name, value in fields.items()
            if (value if isinstance(value, list | dict) else value is not None)
        }

    def to_dict(self) -> dict[str, Any]:
        """As model.json holds it."""
        content = {**self.given(), "seen": dict(self._seen)}
        if self.has_matrix:
            content["matrix"] = content.pop("costs").to_dict("split")
        return plain(content)

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        fields = dict(content)
        if "matrix" in fields:
            fields["costs"] = pd.DataFrame(**fields.pop("matrix"))
        fields["limits"] = list(map(stored_limit, fields.get("limits", ())))
        return cls(_seen=fields.pop("seen", {}), **fields)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Problem):
            return NotImplemented
        return self.replace(_seen={}).to_dict() == other.replace(_seen={}).to_dict()

    def __repr__(self) -> str:
        fields = self.given()
        if self.has_matrix:
            fields["costs"] = self.costs.to_dict("index")
        return f"Problem({', '.join(f'{name}={value!r}' for name, value in fields.items())})"


FIELDS = [field.name for field in dataclasses.fields(Problem) if not field.name.startswith("_")]


def require_problem(problem: Any) -> Problem:
    if not isinstance(problem, Problem):
        raise ValueError(f"`problem` must be a `kc.Problem`. Received: {type(problem).__name__}.")
    return problem


def _texts(given: Any) -> list[str]:
    return [spelling.cell_text(each) for each in checks.listed(given)]


def _text(given: Any, field: str) -> str | None:
    if given is not None and not pd.api.types.is_scalar(given):
        raise ValueError(
            f"`{field}` must be text or a number; the values for each row go into a column of the "
            f"table. Received: {type(given).__name__}."
        )
    return None if given is None else str(given).strip()


def _stated_costs(costs: Any) -> dict[str, dict[str, Any]] | pd.DataFrame | None:
    if isinstance(costs, str | os.PathLike | TableFile):
        return read_matrix(costs)
    if isinstance(costs, pd.DataFrame):
        return stated_matrix(costs)
    if isinstance(costs, Mapping) and all(isinstance(row, Mapping) for row in costs.values()):
        return {
            str(decision): {str(truth): _text(cell, "costs") for truth, cell in row.items()}
            for decision, row in costs.items()
        }
    if costs is not None:
        raise ValueError(
            "`costs` must be {decision: {class: formula}}, or a data frame or a table file with "
            f"the decisions down the side. Received: {type(costs).__name__}."
        )
    return None


def _stated_numbers(numbers: Mapping[str, float] | None) -> dict[str, float]:
    numbers = numbers or {}
    if not isinstance(numbers, Mapping):
        raise ValueError(f"`numbers` must be {{name: number}}. Received: {type(numbers).__name__}.")
    if len(set(map(names.plain, numbers))) < len(numbers):
        raise ValueError("`numbers` gives the same name twice.")
    return {
        name: checks.check_number(value, f"numbers[{name!r}]") for name, value in numbers.items()
    }
