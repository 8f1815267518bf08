"""The default classifier on a shop's product names, beside TF-IDF with logistic regression.

Run from training/ as `python -m benchmarks.text`. Reads stakes under KERAS_COSTSENS_DATA.
"""

import argparse
import itertools
import time
import warnings

import numpy as np
import pandas as pd
import stakes_data
from reporting import paired_interval, print_markdown
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

import keras_costsens as kc

METHODS = ("ours", "TF-IDF")
LONGEST_TERMS, STRENGTHS = (1, 2), (10, 30, 100, 300)


def linear_model(longest_term: int, strength: float) -> Pipeline:
    words = TfidfVectorizer(ngram_range=(1, longest_term), sublinear_tf=True)
    regression = LogisticRegression(C=strength, solver="newton-cg")
    return make_pipeline(make_column_transformer((words, "product")), regression)


def measure(split: int, judged: str) -> list[dict[str, object]]:
    """Both learn from the training rows. The peer's settings are chosen on the validation rows."""
    table, labels, class_costs = stakes_data.read("products")
    X = table[["product", "price"]]
    costs = table["price"].to_numpy()[:, None, None] * class_costs
    parts = stakes_data.split_rows("products", table, split)
    training = parts["training"]

    def fitted(model, **given):
        start = time.perf_counter()
        model.fit(X.iloc[training], labels[training], **given)
        return model, time.perf_counter() - start

    def savings(model, part: str) -> float:
        rows = parts[part]
        decisions = kc.decide(model.predict_proba(X.iloc[rows]), costs[rows])
        return kc.evaluate(labels[rows], decisions, costs[rows]).savings

    ours = fitted(kc.CostSensitiveClassifier(random_state=split), costs=costs[training])
    peers = (fitted(linear_model(*each)) for each in itertools.product(LONGEST_TERMS, STRENGTHS))
    peer = max(peers, key=lambda each: savings(each[0], "validation"))
    return [
        {"method": method, "savings": savings(model, judged), "seconds": seconds}
        for method, (model, seconds) in zip(METHODS, (ours, peer), strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--on", choices=("test", "validation"), default="test")
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    results = pd.DataFrame([row for split in range(args.splits) for row in measure(split, args.on)])
    ours, peer = (results[results["method"] == method] for method in METHODS)
    cells = [
        f"{rows['savings'].mean():.3f}, {rows['seconds'].mean():.1f} s" for rows in (ours, peer)
    ]
    leads = np.subtract(ours["savings"].to_numpy(), peer["savings"].to_numpy())
    lead = "{:+.3f} ± {:.3f}".format(*paired_interval(leads))
    print_markdown(["Savings, time to fit", *METHODS, "Lead"], [["products", *cells, lead]])


if __name__ == "__main__":
    main()
