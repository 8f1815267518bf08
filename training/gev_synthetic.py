"""Error against the true probabilities as rarity and sample size vary; coverage of intervals."""

import argparse
import itertools
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from gev_methods import methods
from reporting import print_markdown
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

import keras_costsens as kc

SLOPES = np.array([0.6, -0.4, 0.3, 0.2, 0.0])
# One truth inside the GEV family, and one on which logistic regression is exactly right.
TRUTHS = {"GEV(0.5) truth": kc.links.GEV(0.5), "logistic truth": kc.links.Logit()}
RARITIES, SIZES = (0.01, 0.05, 0.2), (500, 2000, 8000)
POPULATION = np.random.default_rng(0).normal(size=(50_000, len(SLOPES)))


def intercept_for(link: kc.links.Link, rarity: float) -> float:
    return optimize.brentq(lambda b: link.inverse(POPULATION @ SLOPES + b).mean() - rarity, -30, 9)


def draw(link: kc.links.Link, intercept: float, size: int, random: np.random.Generator):
    while True:  # a sample needs two positives for there to be anything to validate on
        X = random.normal(size=(size, len(SLOPES)))
        y = random.random(size) < link.inverse(X @ SLOPES + intercept)
        if y.sum() >= 2:
            return X, y


def errors(repeats: int) -> pd.DataFrame:
    random, rows = np.random.default_rng(1), []
    for (truth, link), rarity, size in itertools.product(TRUTHS.items(), RARITIES, SIZES):
        intercept = intercept_for(link, rarity)
        true = link.inverse(POPULATION @ SLOPES + intercept)
        for _ in range(repeats):
            X, y = draw(link, intercept, size, random)
            for method, model in methods(cv=3).items():
                p = model.fit(X, y).predict_proba(POPULATION)[:, 1]
                rows.append((truth, rarity, size, method, np.sqrt(np.mean((p - true) ** 2))))
    table = pd.DataFrame(rows, columns=["truth", "rarity", "size", "method", "rmse"])
    return table.pivot_table("rmse", ["truth", "rarity", "size"], "method", sort=False)


def coverage(xi: float, rarity: float, repeats: int) -> float:
    link, random = kc.links.GEV(xi), np.random.default_rng(2)
    truth, model = (
        np.r_[intercept_for(link, rarity), SLOPES],
        kc.linear.GEVCanonicalRegression(xi, 0),
    )
    fits = (model.fit(*draw(link, truth[0], 5000, random)) for _ in range(repeats))
    tables = (fit.confidence_intervals() for fit in fits)
    return float(np.mean([(t["lower"] < truth) & (truth < t["upper"]) for t in tables]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--out", type=Path, default=Path("results"))
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    table = errors(args.repeats)
    print_markdown(
        ["Truth", "Share of class 1", "Rows", *table.columns],
        ([*map(str, key), *(f"{value:.4f}" for value in row)] for key, row in table.iterrows()),
    )
    args.out.mkdir(parents=True, exist_ok=True)
    kc.plots.error_curves(table).savefig(args.out / "gev_synthetic.png", dpi=90)
    print_markdown(
        ["Coverage of 95% intervals", *(f"{rarity:.0%} positive" for rarity in RARITIES)],
        (
            [f"xi = {xi}", *(f"{coverage(xi, share, 50 * args.repeats):.1%}" for share in RARITIES)]
            for xi in (-0.3, 0, 0.5)
        ),
    )


if __name__ == "__main__":
    main()
