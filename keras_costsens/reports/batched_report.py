"""Judging predictions that come in batches, in memory that does not grow with their number.

Each batch is added to a tally and then dropped. A random sample stays, for what no sum can give.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from keras_costsens.core.counted_labels import require_some
from keras_costsens.core.predictions import Predictions
from keras_costsens.core.sampling import Sample
from keras_costsens.limits.guarantees import Guarantees
from keras_costsens.reports.judged_rows import JudgedRows
from keras_costsens.reports.make_report import judge
from keras_costsens.reports.number_text import count, percent
from keras_costsens.reports.report_record import Report
from keras_costsens.reports.sampling_design import FEWEST_OUTSIDE, Design, are_enough, numbered
from keras_costsens.reports.tally import Tally

_SAMPLE_ROWS, _SAMPLE_VALUES = 100_000, 4_000_000
_MOST_POOLS, _FEWEST_POOLS, _MOST_SUMS = 100_000, 1000, 4_000_000


def judge_batches(
    batches: Iterable[Predictions],
    decisions: Sequence[str],
    classes: Sequence[str],
    seed: int,
    currency: str | None,
    trust_costs: bool,
    design: Design | None = None,
    guarantees: Guarantees | None = None,
) -> Report:
    """A `design` has an entry for each example that counts.

    Without one, the examples past a bound are each added to an earlier one, chosen at random.
    Resampling such pools is as good as resampling the examples, which are independent.
    """
    counted = (batch.counted() for batch in batches if batch.weights.any())
    first = next(counted, None)
    require_some(np.zeros(0) if first is None else first.weights)
    assert first is not None
    sums_in_a_pool = first.labels.shape[1] * len(decisions)
    pools = int(np.clip(_MOST_SUMS // sums_in_a_pool, _FEWEST_POOLS, _MOST_POOLS))
    pools = pools if design is None else len(design.weights)
    tally = Tally(pools, like=JudgedRows.of(first.take([0]), decisions, classes, guarantees))
    sample = Sample(_SAMPLE_ROWS, _SAMPLE_VALUES, seed)
    random, examples = np.random.default_rng([seed, 1]), 0
    for batch in itertools.chain([first], counted):
        own = numbered(batch.examples)
        places = examples + np.arange(own[-1] + 1)
        places[places >= pools] = random.integers(pools, size=np.count_nonzero(places >= pools))
        examples += len(places)
        batch = dataclasses.replace(batch, examples=places[own])
        for block in map(batch.take, batch.blocks()):
            tally.add(JudgedRows.of(block, decisions, classes, guarantees))
            sample.add(block.row_arrays, np.arange(len(block)))
    tally.keep_first(examples)

    kept = first.with_rows(sample.arrays())
    if kept.given is None and not trust_costs:
        kept.refuse_leaking_costs()
    class_sizes = tally.by_class.rows.sum(axis=0)
    has_intervals = are_enough(class_sizes) if classes else examples >= FEWEST_OUTSIDE
    design = dataclasses.replace(design or Design(tally.weights), has_intervals=has_intervals)
    fields: dict[str, Any] = {"test_rows": examples, "_rows": f"{count(examples)} rows"}
    if (predictions := int(class_sizes.sum())) > examples:
        each = "labels" if kept.labels.shape[1] > 1 else "predictions"
        described = f"{count(examples)} examples ({count(predictions)} {each})"
        fields |= {"predictions": predictions, "_rows": described}
    if classes and len(kept) < tally.rows:
        fields["notes"] = [
            "The check of calibration, the AUC, the costs alone and the accuracy on the highest "
            f"stakes are estimated from a random {percent(len(kept) / tally.rows)} of the "
            "predictions. The other figures count them all."
        ]
    rows = JudgedRows.of(kept, decisions, classes, guarantees)
    return judge(rows, design, seed, tally=tally, currency=currency, **fields)
