"""The speed of deciding, each time in turn with its peer.

Run from training/ as `python -m benchmarks.deciding`.
"""

import argparse
import functools
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.loan_book import Usage, fit, run, write_loans
from reporting import print_markdown

import keras_costsens as kc

COPY = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2], index=False)"


def in_turn(
    title: str, ours: Callable[[], Usage], peer: Callable[[], Usage], rounds: int
) -> list[str]:
    """Median times, the median of their ratios, and the peaks of memory."""
    pairs = np.array([(ours(), peer()) for _ in range(rounds)])
    seconds, megabytes = pairs[..., 0], pairs[..., 1].max(axis=0)
    cells = [
        f"{time:.2f} s, {peak:.0f} MB" if peak else f"{1000 * time:.2f} ms"
        for time, peak in zip(np.median(seconds, axis=0), megabytes, strict=True)
    ]
    return [title, *cells, f"{np.median(seconds[:, 0] / seconds[:, 1]):.2f}"]


def one_row(model: Path, training: Path) -> list[str]:
    from lightgbm import LGBMClassifier  # not before: a child's peak memory starts at its parent's

    table = pd.read_csv(training).drop(columns="status")
    coded = table.astype({"region": "category"})
    peer = LGBMClassifier(verbose=-1).fit(coded, pd.read_csv(training)["status"])

    def timed(call: Callable, row: pd.DataFrame) -> Usage:
        return Usage(timeit.timeit(lambda: call(row), number=50) / 50, 0)

    return in_turn(
        "One row through `kc.load`, over LightGBM's `predict_proba`",
        functools.partial(timed, kc.load(model).decide, table[:1]),
        functools.partial(timed, peer.predict_proba, coded[:1]),
        rounds=21,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model", type=Path, help="one fitted on the loan book; by default a new one"
    )
    model = parser.parse_args().model
    with tempfile.TemporaryDirectory() as scratch:
        sizes, out = (10, 50_000, 500_000, 5_000_000), Path(scratch, "out.csv")
        files = {rows: write_loans(Path(scratch, f"{rows}.csv"), rows) for rows in sizes}
        if model is None:
            model = Path(scratch, "model")
            fit(files[50_000], model)

        def decide(rows: int) -> Callable[[], Usage]:
            command = "decide", model, files[rows], "--out", out, "--overwrite"
            return functools.partial(run, "-m", "keras_costsens", *command)

        copy = functools.partial(run, "-c", COPY, files[500_000], out)
        start = functools.partial(run, "-c", "import pandas")
        lines = [
            in_turn("500,000 rows, over pandas reading and writing them", decide(500_000), copy, 5),
            in_turn("5,000,000 rows, over 500,000", decide(5_000_000), decide(500_000), 1),
            in_turn("10 rows, over `import pandas`", decide(10), start, 11),
            one_row(model, files[50_000]),
        ]
        print_markdown(["`decide`", "Ours", "Peer", "Ratio"], lines)


if __name__ == "__main__":
    main()
