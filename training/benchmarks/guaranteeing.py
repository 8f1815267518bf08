"""`kc.find_prices` beside MAPIE's threshold, under the same guarantee: cost, and speed.

Run from training/ as `python -m benchmarks.guaranteeing`. Needs mapie.
"""

import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from mapie.risk_control import BinaryClassificationController
from reporting import data_folder, print_markdown
from sklearn.model_selection import train_test_split

import keras_costsens as kc

# small_business has too few defaults for half of its misses to be tested.
TABLES = [
    "home_equity",
    "churn_tv",
    "bank_marketing",
    "lending_club",
    "credit_kaggle",
    "card_fraud",
]
CELLS = ["tp", "fp", "fn", "tn"]
SAMPLES, MOST_ROWS, TIMED_ROWS, ROUNDS = 200, 10_000, 1_000_000, 3


def both_columns(risk: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - risk, risk])


def controller(labels: np.ndarray, risk: np.ndarray, at_most: float, **options: Any) -> Any:
    found = BinaryClassificationController(
        both_columns, "recall", 1 - at_most, confidence_level=0.95, **options
    )
    with warnings.catch_warnings(action="ignore"):
        return found.calibrate(risk, labels)


def population(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Half of a table, with the probabilities of trees that were trained on the other half."""
    table = pd.read_csv(data_folder("example_costs") / f"{name}.csv.gz")
    labels = table.pop("label").to_numpy()
    costs = kc.costs.binary(**{cell: table.pop(f"cost_{cell}").to_numpy() for cell in CELLS})
    rows = np.arange(len(table))
    known, held = train_test_split(rows, test_size=0.5, stratify=labels, random_state=0)
    model = kc.CostSensitiveClassifier(members="trees", random_state=0, trust="*")
    with warnings.catch_warnings(action="ignore"):
        risk = model.fit(table.iloc[known], labels[known]).predict_proba(table.iloc[held])
    return labels[held], np.asarray(risk)[:, 1], costs[held]


def cost_lines() -> Iterator[list[str]]:
    ratios = []
    for name in TABLES:
        labels, risk, costs = population(name)
        at_most = float(np.mean(kc.decide(risk, costs)[labels == 1] == 0)) / 2
        # MAPIE at its best: a fine grid, tested in order, and the cheapest threshold that passes.
        grid = np.unique(np.quantile(risk[labels == 1], np.linspace(0, at_most, 100)))
        grid_costs = [kc.evaluate(labels, risk >= each, costs).total_cost for each in grid]
        runs = []
        for seed in range(SAMPLES):
            rows = np.random.default_rng(seed).integers(len(risk), size=min(len(risk), MOST_ROWS))
            options = {"list_predict_params": grid, "fwer_method": "fixed_sequence"}
            valid = controller(labels[rows], risk[rows], at_most, **options).valid_predict_params
            if not len(valid):
                continue
            threshold = min(valid, key=lambda each: grid_costs[np.searchsorted(grid, each)])
            limit = kc.MissLimit(1, at_most)
            prices = kc.find_prices(labels[rows], risk[rows], costs[rows], limit)
            for decisions in (kc.decide(risk, costs + prices), 1 * (risk >= threshold)):
                is_broken = np.mean(decisions[labels == 1] == 0) > at_most
                runs.append([is_broken, kc.evaluate(labels, decisions, costs).total_cost])
        (broken, cost), (their_broken, their_cost) = np.reshape(runs, (-1, 2, 2)).mean(axis=0)
        ratios.append(cost / their_cost)
        figures = f"{at_most:.1%}", str(len(runs) // 2), f"{broken:.1%}", f"{their_broken:.1%}"
        yield [name, *figures, f"{ratios[-1]:.3f}"]
    yield ["Mean", "", "", "", "", f"{np.mean(ratios):.3f}"]


def speed_lines() -> Iterator[list[str]]:
    """MAPIE has its defaults here: 100 thresholds."""
    random = np.random.default_rng(0)
    risk = random.beta(0.4, 1, TIMED_ROWS)
    labels = 1 * (random.random(TIMED_ROWS) < risk)
    costs = kc.costs.binary(fp=1, fn=random.lognormal(size=TIMED_ROWS))
    precision = BinaryClassificationController(both_columns, "precision", 0.8, 0.95)
    pairs = {
        "Misses": (kc.MissLimit(1, 0.05), lambda: controller(labels, risk, 0.05)),
        "Errors": (kc.ErrorLimit(0.2, decisions=1), lambda: precision.calibrate(risk, labels)),
    }
    for name, (limit, peer) in pairs.items():
        rounds = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            kc.find_prices(labels, risk, costs, limit)
            middle = time.perf_counter()
            peer()
            rounds.append((middle - start, time.perf_counter() - middle))
        ours, theirs = np.median(rounds, axis=0)
        yield [name, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}"]


if __name__ == "__main__":
    header = ["Table", "Misses allowed", "Samples", "Broken", "MAPIE's", "Cost over MAPIE's"]
    print_markdown(header, cost_lines())
    print_markdown([f"{TIMED_ROWS:,} rows", "Ours", "MAPIE", "Ratio"], speed_lines())
