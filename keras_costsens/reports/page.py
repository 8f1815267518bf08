"""The report as one HTML page. Its plots are inline SVG, so it needs no other file or library."""

import jinja2

from keras_costsens.reports import wording
from keras_costsens.reports.report import TableReport

_AXIS_ENDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2)


def render(report: TableReport) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("keras_costsens.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "money": wording.money,
        "percent": wording.percent,
        "count": wording.count,
    }
    highest = max(max(point.forecast, point.observed) for point in report.figures.calibration)
    axis_end = next(end for end in _AXIS_ENDS if highest <= end)
    page = templates.get_template("page.html")
    return page.render(report=report, figures=report.figures, wording=wording, axis_end=axis_end)
