"""Savings of `CostSensitiveRegression` beside logistic regression's, both with Bayes decisions.

Run from training/ as `python -m benchmarks.linear`. Reads example_costs under KERAS_COSTSENS_DATA.
"""

import argparse
import time
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from benchmarks.tables import BINARY, load
from reporting import paired_interval, print_markdown
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import keras_costsens as kc

_CAP = 0.01  # numbers are capped at this quantile on either side, as for a scorecard


def encoded(X: pd.DataFrame, train: np.ndarray, capped: bool) -> np.ndarray:
    """Standardised columns. Without the caps, a few outliers can ruin logistic regression."""
    numbers = X.select_dtypes("number")
    if capped:
        low, high = (numbers.iloc[train].quantile(share) for share in (_CAP, 1 - _CAP))
        X = X.assign(**numbers.clip(low, high, axis=1))
    encoder = make_column_transformer(
        (SimpleImputer(strategy="median", add_indicator=True), list(numbers)),
        (
            OneHotEncoder(max_categories=20, handle_unknown="infrequent_if_exist"),
            [name for name in X if name not in numbers],
        ),
        sparse_threshold=0,
    )
    return make_pipeline(encoder, StandardScaler()).fit(X.iloc[train]).transform(X)


def measure(name: str, splits: int, capped: bool) -> pd.DataFrame:
    X, y, costs = load(name)
    rows = []
    for train, test in StratifiedShuffleSplit(splits, test_size=0.25, random_state=0).split(X, y):
        features = encoded(X, train, capped)
        start = time.perf_counter()
        ours = kc.linear.CostSensitiveRegression().fit(features[train], y[train], costs[train])
        row = {"seconds": time.perf_counter() - start, "n": ours.n_ or 0}
        logistic = LogisticRegression(max_iter=1000).fit(features[train], y[train])
        # It chooses the penalty as ours does, which shows how much of the lead is the loss's.
        tuned = kc.linear.CostSensitiveRegression(n=None).fit(
            features[train], y[train], costs[train]
        )
        for method, model in {"logistic": logistic, "tuned": tuned, "ours": ours}.items():
            decisions = kc.decide(model.predict_proba(features[test]), costs[test])
            row[method] = kc.evaluate(y[test], decisions, costs[test]).savings
        rows.append(row)
    return pd.DataFrame(rows)


def savings_cells(results: pd.DataFrame) -> list[str]:
    lead = paired_interval(np.asarray(results["ours"] - results["logistic"]))
    means = (f"{results[method].mean():.3f}" for method in ("logistic", "tuned", "ours"))
    return [*means, "{:+.3f} ± {:.3f}".format(*lead)]


def lines(names: Sequence[str], splits: int, capped: bool) -> Iterator[list[str]]:
    tables = []
    for name in names:
        tables.append(results := measure(name, splits, capped))
        chosen = ", ".join(f"{n:g}" if n else "none" for n in results["n"])
        yield [name, *savings_cells(results), chosen, f"{results['seconds'].mean():.1f} s"]
    yield ["Mean", *savings_cells(sum(tables) / len(tables)), "", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=BINARY)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--no-caps", action="store_true")
    args = parser.parse_args()
    header = ["Savings", "Logistic", "`n=None`", "Ours", "Lead", "n in each split", "Time to fit"]
    print_markdown(header, lines(args.names, args.splits, not args.no_caps))


if __name__ == "__main__":
    main()
