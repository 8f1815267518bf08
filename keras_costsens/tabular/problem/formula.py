"""Cost formulas: arithmetic over columns."""

import functools
import operator
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from keras_costsens.tabular.io.typed_table import TypedTable
from keras_costsens.tabular.problem.formula_parser import OF_SEVERAL, Parser

LARGEST = 1e30
_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
}


class Formula:
    """`+ - * / ^` (or `**`), brackets, numbers, columns, and min, max, log, exp, sqrt and abs.

    A column's name is written as it is, spaces and all, or between backticks.

    >>> formula = Formula("max(Loan amount * 0.5, 100)", ["loan amount"])
    >>> formula.evaluate({"loan amount": np.array([50.0, 400.0])}).tolist()
    [100.0, 200.0]
    """

    def __init__(
        self, text: str, columns: Sequence[str], numbers: Mapping[str, float] | None = None
    ) -> None:
        """`numbers` have names, as columns do. The attributes are those that the text uses."""
        self.text, numbers = text, numbers or {}
        self._steps = Parser(text, [*numbers, *columns]).parse()
        named = dict.fromkeys(name for kind, name in self._steps if kind == "column")
        self.columns = [name for name in named if name not in numbers]
        self.numbers = {name: numbers[name] for name in named if name in numbers}

    @classmethod
    def of_column(cls, name: str) -> "Formula":
        formula = cls("0", ())
        formula.text, formula.columns, formula._steps = name, [name], [("column", name)]
        return formula

    def is_linear_in(self, columns: Container[str]) -> bool:
        """Whether its mean is its value at the means of those columns."""
        if not any(name in columns for name in self.columns):
            return True
        degrees: list[int] = []  # 2 stands for anything but a constant or a straight line
        for kind, detail in self._steps:
            if kind in ("number", "column"):
                degrees.append(int(kind == "column" and detail in columns))
                continue
            count = 2 if kind in _OPERATORS else detail or 1
            degrees[-count:] = [_degree(kind, degrees[-count:])]
        return degrees[0] <= 1

    def values(self, table: TypedTable, subject: str) -> np.ndarray:
        """For each row. The first that cannot be computed is named, as `subject`."""
        with np.errstate(all="ignore"):
            values = np.zeros(len(table)) + self.evaluate(table.values)
        good = np.abs(values) < LARGEST
        if not good.all():
            raise self.failure(table, int(good.argmin()), subject)
        return values

    def failure(self, table: TypedTable, row: int, subject: str) -> ValueError:
        values = {name: table[name][row] for name in self.columns if name in table.values}
        causes = [f"{name!r} is missing" for name, value in values.items() if np.isnan(value)]
        causes = causes or [f"{name!r} is {value:g}" for name, value in values.items()]
        return ValueError(
            f"{subject} {self.text[:80]!r} cannot be computed in row {table.rows[row]}: "
            f"{', '.join(causes) or 'it is not a finite number'}."
        )

    def evaluate(self, columns: Mapping[str, Any], xp: Any = np) -> Any:
        """The float64 value; `xp` is NumPy, or `keras.ops` in an exported model."""
        stack: list[Any] = []
        for kind, detail in self._steps:
            if kind == "number":
                stack.append(xp.array(detail, dtype="float64"))
            elif kind == "column" and detail in self.numbers:
                stack.append(xp.array(self.numbers[detail], dtype="float64"))
            elif kind == "column":
                stack.append(columns[detail])
            elif kind in _OPERATORS:
                right, left = stack.pop(), stack.pop()
                stack.append(_OPERATORS[kind](left, right))
            elif kind in OF_SEVERAL:
                function = xp.minimum if kind == "min" else xp.maximum
                stack.append(functools.reduce(function, [stack.pop() for _ in range(detail)]))
            else:
                stack.append(getattr(xp, kind)(stack.pop()))
        return stack[0]


def _degree(operation: str, operands: Sequence[int]) -> int:
    if operation in ("+", "-", "negative"):
        return max(operands)
    if operation == "*":
        return min(sum(operands), 2)
    if operation == "/" and not operands[1]:
        return operands[0]
    return 2 if any(operands) else 0
