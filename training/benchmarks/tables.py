"""Savings, Brier score and time of the default classifier, beside boosting and EDDT.

Run from training/ as `python -m benchmarks.tables`. Reads example_costs under KERAS_COSTSENS_DATA.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from reporting import data_folder, paired_interval, print_markdown
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedShuffleSplit

import keras_costsens as kc

NAMES = ("credit_kaggle", "bank_marketing", "churn_tv")


def load(name: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    table = pd.read_csv(data_folder("example_costs") / f"{name}.csv.gz")
    costs = kc.costs.binary(
        **{cell: table.pop(f"cost_{cell}") for cell in ("tp", "fp", "fn", "tn")}
    )
    return table.drop(columns="label"), table["label"].to_numpy(), costs


def measure(name: str, splits: int) -> pd.DataFrame:
    X, y, costs = load(name)
    rows = []
    splitter = StratifiedShuffleSplit(splits, test_size=0.25, random_state=0)
    for seed, (train, test) in enumerate(splitter.split(X, y)):
        models = {
            "ours": kc.CostSensitiveClassifier(random_state=seed),
            "boosting": HistGradientBoostingClassifier(random_state=seed),
            "boosting, depth 3": HistGradientBoostingClassifier(max_depth=3, random_state=seed),
            "EDDT": kc.baselines.CostSensitiveTree(random_state=seed),
        }
        for method, model in models.items():
            given, start = {} if "boosting" in method else {"costs": costs[train]}, time.time()
            model.fit(X.iloc[train], y[train], **given)
            seconds, brier = time.time() - start, np.nan
            if method == "EDDT":
                decisions = model.predict(X.iloc[test])
            else:
                p = model.predict_proba(X.iloc[test])[:, 1]
                decisions, brier = kc.decide(p, costs[test]), np.mean((p - y[test]) ** 2)
            savings = kc.evaluate(y[test], decisions, costs[test]).savings
            rows.append({"method": method, "savings": savings, "brier": brier, "seconds": seconds})
    return pd.DataFrame(rows)


def interval(differences: np.ndarray) -> str:
    """A 95% t interval. The splits share rows, so it is narrower than one for new data would be."""
    mean, margin = paired_interval(differences)
    return f"{mean:+.4f} ± {margin:.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--splits", type=int, default=5)
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in args.names:
        results = dict(list(measure(name, args.splits).groupby("method", sort=False)))
        ours = results["ours"]["savings"].to_numpy()
        print_markdown(
            [name, "Savings", "Ours less this", "Brier", "Seconds to fit"],
            (
                [
                    method,
                    f"{rows['savings'].mean():.4f}",
                    "" if method == "ours" else interval(ours - rows["savings"].to_numpy()),
                    "" if method == "EDDT" else f"{rows['brier'].mean():.5f}",
                    f"{rows['seconds'].mean():.1f}",
                ]
                for method, rows in results.items()
            ),
        )


if __name__ == "__main__":
    main()
