"""Rows to judge on that were trained on."""

import numpy as np

from keras_costsens.tabular.encoding.bin_learning import plain_encoding
from keras_costsens.tabular.encoding.seen_rows import SeenRows
from keras_costsens.tabular.encoding.text_learning import is_text
from keras_costsens.tabular.problem.labelled_rows import LabelledRows

_MOST_SEEN = 0.1  # as a share of the rows to judge on


def refuse_seen_rows(
    seen: SeenRows, positions: np.ndarray, source: str, model: str = "the model"
) -> None:
    share = seen.share_of(positions)
    if round(share, 2) >= _MOST_SEEN:
        raise ValueError(
            f"About {share:.0%} of the rows of {source} are among those that {model} is trained "
            "on, so the figures would flatter. Judge it on other rows. To keep some for that, give "
            "them to fit as `test`, and leave them out of the file to train on."
        )


def check_test_file(whole: LabelledRows, first: int, source: str) -> None:
    """Raise if the rows from `first` on break `time` or `group`, or repeat the training rows."""
    problem, problems = whole.problem, []
    if whole.times is not None:
        early = np.count_nonzero(whole.times[first:] < whole.times[:first].max())
        if early:
            problems.append(f"{early:,} are earlier in `time` {problem.time!r} than a training row")
    if whole.groups is not None:
        seen = np.count_nonzero(np.isin(whole.groups[first:], whole.groups[:first]))
        if seen:
            problems.append(f"{seen:,} share their `group` {problem.group!r} with training rows")
    if problems:
        raise ValueError(
            f"Of the rows of {source}, {' and '.join(problems)}, so the figures would flatter. "
            "Remove those rows, or leave out `test`. If new rows will be like that, give that "
            "column to `ignore` instead."
        )
    features = whole.features
    texts = [
        cells.codes.astype(np.float32)
        for name, cells in features.values.items()
        if name in problem.text or is_text(cells)
    ]
    positions = np.column_stack([*texts, plain_encoding(features).positions(features)])
    trained = positions[whole.take(np.arange(first)).originals]
    refuse_seen_rows(SeenRows.of(trained), positions[first:], source)
