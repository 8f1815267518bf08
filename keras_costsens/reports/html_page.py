"""The report as one HTML page. Its charts are inline SVG, so it needs no other file or library."""

import math
from collections.abc import Iterable
from typing import Any

import jinja2

from keras_costsens.reports import number_text, text_tables, wording

_AXIS_ENDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2)


class Scale:
    """Places amounts along a chart's width, in percent. Zero is always on it."""

    def __init__(self, *amounts: Iterable[float]) -> None:
        values = [0, *(value for each in amounts for value in each if math.isfinite(value))]
        self._low, self._width = min(values), max(values) - min(values) or 1

    def __call__(self, value: float) -> float:
        return round(1 + 98 * (value - self._low) / self._width, 2)


def render(report: Any) -> str:
    """Of a `Report`."""
    words = wording.Wording(report)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("keras_costsens.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "money": words.money,
        "amount": number_text.money,  # in the unit of a limit, which need not be money
        "name": words.name,
        "decision": words.decision,
        "with_names": words.with_names,
        "percent": number_text.percent,
        "count": number_text.count,
    }
    templates.globals |= {"Scale": Scale, "words": words, "tables": text_tables}
    highest = max((max(each.forecast, each.observed) for each in report.calibration), default=0)
    axis_end = next(end for end in _AXIS_ENDS if highest <= end)
    page = templates.get_template("page.html")
    return page.render(report=report, axis_end=axis_end)
