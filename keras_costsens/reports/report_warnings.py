"""The warnings on a report whose figures may mislead."""

from collections import Counter
from collections.abc import Sequence

from keras_costsens.reports.report_record import Report
from keras_costsens.reports.sampling_design import FEWEST_OUTSIDE, Design
from keras_costsens.reports.wording import Wording

_NEARLY_PERFECT = 0.9  # of what knowing every outcome would save
_FEWEST_GROUPS = 20  # for the bootstrap's intervals to be more than rough
_BACKWARDS_AUC = 0.4  # clearly worse than guessing


def warnings_on(report: Report, design: Design, suspects: Sequence[str] | None) -> list[str]:
    """`suspects` are the columns that the result rests on; None if the user trusts them."""
    found, words = [], Wording(report)
    present = [each.class_ for each in report.by_class if each.rows]
    if len(present) == 1:
        found.append(
            f"Every row that was judged is of class {present[0]!r}, so the figures say little. Are "
            "the latest outcomes known yet?"
        )
    elif suspects is not None and _share_of_possible(report) >= _NEARLY_PERFECT:
        rests = f" It rests on {', '.join(map(repr, suspects))}." if suspects else ""
        remedy = f" If nothing is, give `trust={list(suspects[:1])}`." if suspects else ""
        found.append(
            "The result is nearly perfect: it saves almost all that knowing every outcome would."
            f"{rests} Check that nothing behind it is known only after the outcome.{remedy}"
        )
    if not design.has_intervals:
        found.append(_too_few(report))
    if words.is_badly_calibrated():
        found.append(words.calibration())
    if report.miscalibration and report.auc < _BACKWARDS_AUC:
        found.append("The probabilities rank the rows backwards. Are they another class's?")
    for use in report.guarantees:
        if use.rate_interval[0] > use.at_most:
            found.append(
                f"These rows are clearly over the limit of {use.limit}. If they are "
                "unlike the rows that set its price, find it again on recent ones."
            )
    is_grouped, count = design.groups is not None, design.units.max() + 1
    if (is_grouped or report.predictions) and count < _FEWEST_GROUPS:
        units = "groups" if is_grouped else "examples"
        found.append(f"The intervals are rough, as the number of {units} is only {count}.")
    return found


def _share_of_possible(report: Report) -> float:
    """Of what knowing every label would save."""
    result = report.without_limits or report
    possible = result.baseline_cost - report.perfect_cost
    return result.saved / possible if possible > 1e-9 * abs(result.baseline_cost) else 0.0


def _too_few(report: Report) -> str:
    if not report.classes:
        return f"No interval is shown, as that would take {FEWEST_OUTSIDE} rows."
    sizes = Counter({each.class_: each.rows for each in report.by_class})
    (commonest, size), (second, _), *others = sizes.most_common()
    kind = f"outside class {commonest!r}" if others else f"of class {second!r}"
    return (
        f"No interval is shown, as none would hold. That would take {FEWEST_OUTSIDE} rows {kind} "
        f"among those judged, and there are {sizes.total() - size}."
    )
