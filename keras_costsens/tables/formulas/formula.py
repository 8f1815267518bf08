"""Cost formulas: arithmetic over columns."""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from keras_costsens.tables.formulas.parser import OF_SEVERAL, Parser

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

    def __init__(self, text: str, columns: Sequence[str]) -> None:
        self.text = text
        self._steps = Parser(text, columns).parse()
        self.columns = list(dict.fromkeys(name for kind, name in self._steps if kind == "column"))

    def evaluate(self, columns: Mapping[str, Any], xp: Any = np) -> Any:
        """The float64 value; `xp` is NumPy, or `keras.ops` in an exported model."""
        stack: list[Any] = []
        for kind, detail in self._steps:
            if kind == "number":
                stack.append(xp.array(detail, dtype="float64"))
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
