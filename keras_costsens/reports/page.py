"""The report as one HTML page. Its plots are inline SVG, so it needs no other file or library."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from keras_costsens.reports.wording import blend, money, percent, span

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; margin: 0 auto;
  max-width: 60rem; padding: 1.5rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; margin: 0 } h2 { font-size: 1.05rem; margin: 1.4rem 0 .3rem }
p { margin: .3rem 0 } .quiet, small { color: #566173 }
.row { display: flex; flex-wrap: wrap; gap: 0 2rem } .row > * { flex: 1 1 22rem; min-width: 0 }
.cards { display: flex; flex-wrap: wrap; gap: .8rem; margin: 1rem 0 }
.cards div { flex: 1 1 11rem; background: #f1f4f8; border-radius: 6px; padding: .7rem .9rem }
.cards b { display: block; font-size: 1.5rem }
.warning { background: #fff4dc; border-left: 4px solid #d88a00; padding: .5rem .8rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .25rem .5rem; border-bottom: 1px solid #dde2ea }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
svg { display: block; width: 100% } svg text { font-size: 12px; fill: #566173 }
"""
_BLUE, _GREY, _GREEN = "#2b63b8", "#9aa5b5", "#2e8b57"
_MOST_CELLS = 24


class _Markup(str):
    """Text that is HTML already. Any other text is escaped."""


def render(report: dict[str, Any]) -> str:
    title = f"Decisions on {report['label']}, from {report['source']}"
    cards = [
        ("Savings", percent(report["savings"]), span(report["savings_interval"], percent)),
        ("Cost saved", money(report["saved"]), span(report["saved_interval"], money)),
        ("Brier score", f"{report['brier']:.4f}", "0 is a perfect forecast"),
    ]
    totals = [
        (f"Always {report['constant_decision']}", report["baseline_cost"]),
        ("This model", report["total_cost"]),
    ]
    cells = sorted(report["breakdown"], key=lambda cell: (-abs(cell["cost"]), -cell["rows"]))
    cells = [cell for cell in cells if cell["rows"]]
    costs = [(c["decision"], c["class"], f"{c['rows']:,}", c["cost"]) for c in cells[:_MOST_CELLS]]
    watched = report["classes"][1] if len(report["classes"]) == 2 else "the likeliest class"
    left = [
        _tag("h2", "Against the best single decision"),
        _bar_table(["Policy", "Cost"], totals, 1),
        _tag("h2", "Where the cost falls"),
        _bar_table(["Decision", "Truth", "Rows", "Cost"], costs, 2),
        _tag("p", "Smaller cells are in report.json." * (len(cells) > _MOST_CELLS), "quiet"),
        _tag("h2", "Costs"),
        _table(["Decision", "Truth", "Formula"], report["formulas"][: 4 * _MOST_CELLS], 3),
    ]
    right = [
        _tag("h2", "Calibration"),
        _tag("p", f"Probability of {watched}. Points on the line can be trusted.", "quiet"),
        _calibration(report["calibration"]),
    ]
    columns = ", ".join(f"{name} ({kind})" for name, kind in report["columns"].items())
    unused = ", ".join(report["unused_columns"])
    body = [
        _tag("h1", title),
        _tag(
            "p",
            f"Measured on {report['test_rows']:,} rows held out from all fitting and choosing. "
            f"Trained on the other {report['train_rows']:,}.",
            "quiet",
        ),
        *(_tag("p", warning, "warning") for warning in report["warnings"]),
        _tag(
            "div", [_tag("div", [a, _tag("b", b), _tag("small", c)]) for a, b, c in cards], "cards"
        ),
        _tag("div", [_tag("section", left), _tag("section", right)], "row"),
        _tag("h2", "Model"),
        _tag("p", f"A blend of networks trained with {blend(report['blend'])}."),
        _tag("p", f"Features: {columns}." + f" Of no use: {unused}." * bool(unused), "quiet"),
        *(_tag("p", note, "quiet") for note in report["notes"]),
    ]
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_tag('title', title)}\n<style>{_STYLE}</style>\n{_tag('body', body)}\n</html>\n"
    )


def _tag(name: str, content: str | Iterable[str], css_class: str = "") -> _Markup:
    parts = [content] if isinstance(content, str) else content
    inner = "".join(part if isinstance(part, _Markup) else escape(part) for part in parts)
    attribute = f' class="{css_class}"' if css_class else ""
    return _Markup(f"<{name}{attribute}>{inner}</{name}>")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> _Markup:
    def line(kind: str, cells: Sequence[str]) -> _Markup:
        styled = (_tag(kind, cell, "number" * (i >= text_columns)) for i, cell in enumerate(cells))
        return _tag("tr", styled)

    return _tag("table", [line("th", header), *(line("td", row) for row in rows)])


def _bar_table(header: Sequence[str], rows: Sequence[Sequence[Any]], text_columns: int) -> _Markup:
    """A table whose last value, a cost, is drawn as a bar too. Benefits are green."""
    largest = max(abs(row[-1]) for row in rows) or 1

    def bar(cost: float) -> _Markup:
        return _Markup(
            f'<svg style="width:8rem;height:14px" aria-hidden="true"><rect height="14" '
            f'width="{abs(cost) / largest:.1%}" fill="{_BLUE if cost > 0 else _GREEN}"/></svg>'
        )

    lines = ([*row[:-1], money(row[-1]), bar(row[-1])] for row in rows)
    return _table([*header, ""], lines, text_columns)


def _calibration(bins: Sequence[dict[str, float]]) -> _Markup:
    highest = max(max(point["forecast"], point["observed"]) for point in bins)
    top = next(limit for limit in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2) if highest <= limit)

    def place(forecast: float, observed: float) -> tuple[float, float]:
        return round(55 + 325 * forecast / top, 1), round(290 - 280 * observed / top, 1)

    shapes = [f'<path d="M55 290L380 10" stroke="{_GREY}" stroke-dasharray="5 4"/>']
    for value in (top * step / 5 for step in range(6)):
        (x, y), label = place(value, value), f"{100 * value:g}%"
        shapes.append(
            f'<path d="M{x} 10V290M55 {y}H380" stroke="#e6eaf0"/>'
            f'<text x="{x}" y="306" text-anchor="middle">{label}</text>'
            f'<text x="49" y="{y + 4}" text-anchor="end">{label}</text>'
        )
    for point in bins:
        x, y = place(point["forecast"], point["observed"])
        shapes.append(
            f'<circle cx="{x}" cy="{y}" r="4.5" fill="{_BLUE}"><title>{point["rows"]:,} rows: '
            f"forecast {point['forecast']:.1%}, observed {point['observed']:.1%}</title></circle>"
        )
    return _Markup(
        '<svg viewBox="0 0 400 330" role="img" aria-label="Observed frequency against forecast">'
        f'{"".join(shapes)}<text x="217" y="325" text-anchor="middle">Forecast</text>'
        '<text transform="translate(12 150) rotate(-90)" text-anchor="middle">Observed</text></svg>'
    )
