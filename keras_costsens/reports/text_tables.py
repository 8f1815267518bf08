"""The tables that the page and the terminal show alike, as cells of text."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from keras_costsens._utils.terminal import table_text
from keras_costsens.reports.number_text import count, percent, with_interval
from keras_costsens.reports.segments import Segment
from keras_costsens.reports.sensitivity import Sensitivity
from keras_costsens.reports.shares import Share
from keras_costsens.reports.wording import Wording

MOST_LINES, _MOST_RATES = 12, 3


class Table(NamedTuple):
    """The first column is one of text, and the others are of numbers."""

    header: list[str]
    lines: list[list[str]]


def of_classes(words: Wording) -> Table:
    """The commonest, in their own order."""
    classes = words.report.by_class
    shown = sorted(classes, key=lambda each: -each.rows)[:MOST_LINES]
    lines = [
        [
            words.name(each.class_),
            count(each.rows),
            percent(each.recall),
            percent(each.precision),
            percent(each.missed),
            f"{each.auc:.3f}".replace("nan", "n/a"),
        ]
        for each in classes
        if each in shown
    ]
    return Table(["Class", "Rows", "Recall", "Precision", "Missed", "AUC"], lines)


def of_assumption(words: Wording, assumption: Sensitivity) -> Table:
    lines = [
        [
            f"{case.value:g}",
            count(case.changed_rows),
            words.amount(case.regret, case.regret_interval, "")
            if case.within_limits
            else "over a limit",
            words.amount(case.saved, case.saved_interval, ""),
        ]
        for case in assumption.scenarios
    ]
    header = [assumption.name, "Rows changed", "Saved by knowing it", "Saved over the baseline"]
    return Table(header, lines)


def of_segments(words: Wording, segments: Sequence[Segment]) -> list[Table]:
    """Two on the segments of one column. Of many decisions or classes, the commonest are shown."""
    rates = sorted(words.report.decision_rates, key=lambda rate: -rate.rows)[:_MOST_RATES]
    decisions = [rate.decision for rate in words.report.decision_rates if rate in rates]
    common = sorted(words.report.by_class, key=lambda each: -each.rows)[:_MOST_RATES]
    classes = [each.class_ for each in words.report.by_class if each in common]
    first = [
        [
            each.value,
            count(each.rows),
            *(_rate(each.decision_rates[name]) for name in decisions),
            words.amount(each.saved, each.saved_interval, ""),
        ]
        for each in segments
    ]
    second = [
        [
            each.value,
            *(_rate(each.miss_rates[name]) for name in classes),
            percent(each.forecast, each.observed.interval),
            _rate(each.observed),
        ]
        for each in segments
    ]
    column = segments[0].column
    missed = [f"Missed {words.name(name)}" for name in classes]
    return [
        Table([column, "Rows", *(f"Get {words.decision(d)}" for d in decisions), "Saved"], first),
        Table([column, *missed, "Forecast", "Came true"], second),
    ]


def details(words: Wording) -> Iterator[str]:
    """What a printed report shows below its verdict: a sentence or a table at a time."""
    report = words.report
    yield from map(words.guarantee, report.guarantees)
    yield from words.comparisons()
    for use in report.limits:
        yield f"Limit of {words.with_names(use.limit)}. {words.limit(use)}"
    for assumption in report.assumptions:
        yield "\n" + table_text(*of_assumption(words, assumption))
        yield words.about_as_good(assumption)
    for _, segments in itertools.groupby(report.segments, lambda each: each.column):
        yield from ("\n" + table_text(*each) for each in of_segments(words, list(segments)))


def _rate(rate: Share) -> str:
    return with_interval(rate.share, rate.interval, percent, "")
