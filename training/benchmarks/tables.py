"""Savings and time of the default classifier, beside CatBoost and LightGBM at their defaults.

Run from training/ as `python -m benchmarks.tables`. Reads example_costs under KERAS_COSTSENS_DATA,
and needs catboost.
"""

import argparse
import time
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from reporting import data_folder, paired_interval, print_markdown
from sklearn.model_selection import StratifiedShuffleSplit

import keras_costsens as kc

BINARY = (
    "small_business",
    "home_equity",
    "churn_tv",
    "bank_marketing",
    "lending_club",
    "credit_kaggle",
    "card_fraud",
)
METHODS = ("ours", "CatBoost", "LightGBM")
JOB_CLASSES = ("VF", "F", "M", "L")  # from very fast to long
# A queue for each length. A job in too fast a queue holds up others, and costs 3 a step; in too
# slow a queue it merely waits, and costs 1 a step.
JOB_COSTS = np.array([[0, 3, 6, 9], [1, 0, 3, 6], [2, 1, 0, 3], [3, 2, 1, 0]], float)


def load(name: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    table = pd.read_csv(data_folder("example_costs") / f"{name}.csv.gz")
    if name == "job_length":
        labels = table.pop("label").map(JOB_CLASSES.index).to_numpy()
        return table, labels, np.tile(JOB_COSTS, (len(table), 1, 1))
    costs = kc.costs.binary(
        **{cell: table.pop(f"cost_{cell}") for cell in ("tp", "fp", "fn", "tn")}
    )
    return table.drop(columns="label"), table["label"].to_numpy(), costs


def prepare(method: str, X: pd.DataFrame, seed: int) -> tuple[object, pd.DataFrame]:
    """The model, and the table as it takes it. The peers are told which columns are categories."""
    words = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    if method == "CatBoost":
        from catboost import CatBoostClassifier

        options = {"cat_features": words, "verbose": False, "allow_writing_files": False}
        filled = X.fillna(dict.fromkeys(words, "")).astype(dict.fromkeys(words, object))
        return CatBoostClassifier(random_seed=seed, **options), filled
    if method == "LightGBM":
        from lightgbm import LGBMClassifier

        coded = X.astype(dict.fromkeys(words, "category"))
        return LGBMClassifier(random_state=seed, verbose=-1), coded
    return kc.CostSensitiveClassifier(random_state=seed), X


def measure(name: str, methods: Sequence[str], splits: int) -> pd.DataFrame:
    X, y, costs = load(name)
    rows = []
    splitter = StratifiedShuffleSplit(splits, test_size=0.25, random_state=0)
    for seed, (train, test) in enumerate(splitter.split(X, y)):
        for method in methods:
            model, table = prepare(method, X, seed)
            given, start = {"costs": costs[train]} if method == "ours" else {}, time.perf_counter()
            model.fit(table.iloc[train], y[train], **given)
            seconds = time.perf_counter() - start
            decisions = kc.decide(model.predict_proba(table.iloc[test]), costs[test])
            savings = kc.evaluate(y[test], decisions, costs[test]).savings
            rows.append({"table": name, "method": method, "savings": savings, "seconds": seconds})
    return pd.DataFrame(rows)


def line(title: str, results: pd.DataFrame, methods: Sequence[str]) -> list[str]:
    """Means. The splits share rows, so the 95% t intervals are narrower than for new data."""
    by_method = [results[results["method"] == method] for method in methods]
    cells = [f"{rows['savings'].mean():.3f}, {rows['seconds'].mean():.1f} s" for rows in by_method]
    tables = results["table"].nunique()
    first, *others = (rows["savings"].to_numpy().reshape(tables, -1).mean(0) for rows in by_method)
    leads = ["{:+.3f} ± {:.3f}".format(*paired_interval(first - other)) for other in others]
    return [title, *cells, *leads]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=(*BINARY, "job_length"))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--splits", type=int, default=5)
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)

    def lines():
        binary = []
        for name in args.names:
            results = measure(name, args.methods, args.splits)
            yield line(name, results, args.methods)
            if name in BINARY:
                binary.append(results)
        if len(binary) > 1:
            yield line(f"Mean of the {len(binary)} binary", pd.concat(binary), args.methods)

    leads = [f"Lead over {method}" for method in args.methods[1:]]
    print_markdown(["Savings, time to fit", *args.methods, *leads], lines())


if __name__ == "__main__":
    main()
