"""From the text of a formula to its steps. It is never handed to Python."""

import functools
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from keras_costsens.tabular.io.cells import names

MAX_NESTING, MAX_LENGTH = 100, 10_000
OF_ONE, OF_SEVERAL = ("log", "exp", "sqrt", "abs"), ("min", "max")
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?![\w.])", re.ASCII)
_QUOTED = re.compile(r"`([^`]+)`|\[([^]]+)\]|\"([^\"]+)\"|'([^']+)'")
_WORDS = re.compile(r"[^\W\d][\w.]*(\s+\w[\w.]*)*")
_CALL = re.compile(r"([^\W\d]\w*)\s*\(")

Step = tuple[str, Any]


class Parser:
    """Recursive descent, which gives the steps in postfix order."""

    def __init__(self, text: str, columns: Sequence[str]) -> None:
        self.text, self.columns = text, columns
        self.rest, self.depth = text.strip().removeprefix("=").lstrip(), 0
        self.steps: list[Step] = []

    def parse(self) -> list[Step]:
        if len(self.text) > MAX_LENGTH:
            self.fail(f"it is longer than the limit of {MAX_LENGTH:,} characters")
        self.sum()
        if self.rest:
            self.fail(f"expected an operator before {self.rest[:20]!r}")
        return self.steps

    def fail(self, problem: str) -> NoReturn:
        shown = self.text if len(self.text) <= 80 else self.text[:77] + "..."
        stop = "" if problem.endswith((".", "?")) else "."
        raise ValueError(f"In the formula {shown!r}: {problem}{stop}")

    def take(self, *symbols: str) -> str | None:
        symbol = next(filter(self.rest.startswith, symbols), None)
        self.skip(len(symbol or ""))
        return symbol

    def skip(self, length: int) -> None:
        self.rest = self.rest[length:].lstrip()

    def sum(self) -> None:
        self.product()
        while symbol := self.take("+", "-"):
            self.product()
            self.steps.append((symbol, None))

    def product(self) -> None:
        self.factor()
        while symbol := self.take("*", "/"):
            self.factor()
            self.steps.append((symbol, None))

    def factor(self) -> None:
        if self.depth > MAX_NESTING:
            self.fail(f"it is nested deeper than the limit of {MAX_NESTING}")
        self.depth += 1
        if sign := self.take("-", "+"):
            self.factor()
            if sign == "-":
                self.steps.append(("negative", None))
        else:
            self.atom()
            if self.take("**", "^"):
                self.factor()
                self.steps.append(("^", None))
        self.depth -= 1

    def atom(self) -> None:
        number, call = _NUMBER.match(self.rest), _CALL.match(self.rest)
        column, length = self.bare_column()
        if length > max(match.end() if match else 0 for match in (number, call)):
            self.steps.append(("column", column))
            self.skip(length)
        elif number:
            if re.match(r",\d", self.rest[number.end() :]):
                self.fail(
                    "a comma stands between digits. Write numbers with a decimal point and no "
                    "separators, and put a space after a comma between values"
                )
            self.steps.append(("number", float(number[0])))
            self.skip(number.end())
        elif call:
            self.skip(call.end())
            self.arguments(call[1].lower())
        elif self.take("("):
            self.sum()
            self.close()
        elif match := _QUOTED.match(self.rest) or _WORDS.match(self.rest):
            name = match[0] if match.re is _WORDS else match[0][1:-1]
            if (column := names.lookup(name, self.columns)) is None:
                self.fail(f"there is no column {name!r}. {names.suggestion(name, self.columns)}")
            self.steps.append(("column", column))
            self.skip(match.end())
        else:
            place = f"at {self.rest[:20]!r}" if self.rest else "at the end"
            self.fail(f"expected a number, a column or a bracket {place}")

    @functools.cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        words = names.plain(self.text)
        present = (name.split() for name in self.columns if names.plain(name) in words)
        spelled = (r"\s+".join(map(re.escape, parts)) for parts in present if parts)
        return [re.compile(rf"{name}(?![\w.]|\s+\w)", re.IGNORECASE) for name in spelled]

    def bare_column(self) -> tuple[str | None, int]:
        """The longest column name that the text goes on with, and the length that it takes up."""
        found = {match[0] for pattern in self.patterns if (match := pattern.match(self.rest))}
        if not found:
            return None, 0
        *shorter, longest = sorted(found, key=len)
        if any(re.match(r"\s*[-+*/^]", longest[len(name) :]) for name in shorter):
            self.fail(f"{longest!r} is a column and also arithmetic; put names between backticks")
        return names.lookup(longest, self.columns), len(longest)

    def arguments(self, function: str) -> None:
        if function not in OF_ONE + OF_SEVERAL:
            hint = names.suggestion(function, OF_SEVERAL + OF_ONE)
            self.fail(f"there is no function {function!r}. {hint}")
        count = 1
        self.sum()
        while self.take(",", ";"):
            self.sum()
            count += 1
        self.close()
        if (count == 1) != (function in OF_ONE):
            self.fail(f"{function} takes {'one value' if count > 1 else 'two or more values'}")
        self.steps.append((function, count))

    def close(self) -> None:
        if not self.take(")"):
            self.fail(f"expected ')' {f'before {self.rest[:20]!r}' if self.rest else 'at the end'}")
