"""How often the report's 95% intervals hold the true saving, in made-up samples.

Run from training/ as `python intervals.py`.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from reporting import print_markdown
from scipy import special

import keras_costsens as kc

# The rows of a sample, the mean of their log odds, and whether a false alarm costs by the amount.
JOBS = {
    "Fraud, 12 in 1,000 rows": (1000, -5.5, False),
    "Fraud, 35 in 3,000 rows": (3000, -5.5, False),
    "Loans, 65 in 200 rows": (200, -1.0, True),
}
SPREADS = (0, 1, 2)  # of the amounts' logarithms


def sample(
    rows: int, odds: float, by_amount: bool, spread: float, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    p, amounts = special.expit(random.normal(odds, 1.5, rows)), random.lognormal(4, spread, rows)
    costs = kc.costs.binary(fp=0.4 * amounts if by_amount else 10, fn=amounts)
    return (random.random(rows) < p).astype(int), p, costs


def lines(samples: int) -> Iterator[list[str]]:
    for title, (rows, *job) in JOBS.items():
        for spread in SPREADS:
            expected = kc.expected_cost(*sample(3_000_000, *job, spread, 0)[1:])
            baseline, paid = expected.mean(axis=0).min(), expected.min(axis=1).mean()
            truths = {"savings": 1 - paid / baseline, "saved": rows * (baseline - paid)}
            reports = [
                kc.report(*sample(rows, *job, spread, seed)).to_dict()
                for seed in range(1, samples + 1)
            ]
            shown = [each for each in reports if None not in each["savings_interval"]]
            cells = [f"{len(shown) / samples:.0%}"]
            for key, truth in truths.items():
                low, high = np.transpose([each[f"{key}_interval"] for each in shown])
                cells.append(f"{np.mean((low <= truth) & (truth <= high)):.0%}")
            yield [title, str(spread), *cells]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    header = ["Job", "Spread", "Shown", "Holds the share", "Holds the amount"]
    print_markdown(header, lines(parser.parse_args().samples))
