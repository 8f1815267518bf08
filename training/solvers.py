"""Choosing a solver for each problem: four losses in one network, and a random forest.

A figure is the share of the gap that a method leaves, between always taking the best single solver
(1) and taking the best one for each problem (0). Each test fold's learning rates are chosen on its
training folds alone. Reads choices under KERAS_COSTSENS_DATA.
"""

import argparse
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
from methods import kept
from reporting import data_folder, paired_interval, print_markdown
from sklearn.ensemble import RandomForestRegressor
from sklearn.preprocessing import QuantileTransformer

import keras_costsens as kc

OURS, FOREST = "`PolicyEDBD`", "Random forest"
LOSSES = OURS, "Cross entropy", "Squared error", "Weighted cross entropy"
RATES = 3e-3, 1e-2, 3e-2  # at the start; they fall along a cosine
FOLDS, STEPS, BATCH, UNITS, DROPOUT = 5, 500, 96, 64, 0.2
AVERAGED, SEEDS = 2, 3


@functools.cache
def read(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, costs and folds."""
    table = pd.read_csv(path)
    costs = table.filter(regex="^cost_")
    features = table.drop(columns=["fold", *costs])
    return features.to_numpy(float), costs.to_numpy(float), table["fold"].to_numpy()


def networks(features: int, solvers: int, count: int) -> keras.Model:
    """So many of them side by side, which is quicker than one after the other."""

    def dense(x: Any, units: int, activation: str | None) -> Any:
        limit = (6 / (x.shape[-1] + units)) ** 0.5  # as a Dense layer starts
        start = keras.initializers.RandomUniform(-limit, limit)
        layer = keras.layers.EinsumDense("bmi,mio->bmo", (count, units), activation, "mo", start)
        return layer(x)

    inputs = keras.Input((features,))
    x = keras.layers.RepeatVector(count)(inputs)
    for _ in range(2):
        x = keras.layers.Dropout(DROPOUT)(dense(x, UNITS, "relu"))
    return keras.Model(inputs, dense(x, solvers, None))


def weighted_cross_entropy(gains: Any, logits: Any) -> Any:
    return -keras.ops.sum(gains * keras.ops.log_softmax(logits), axis=-1)


def loss_and_targets(name: str, costs: np.ndarray) -> tuple[Any, np.ndarray]:
    """Under each of them, the largest output is the choice."""
    if name == OURS:
        return kc.losses.PolicyEDBD.for_costs(costs), costs
    if name == "Squared error":
        return "mse", (costs.mean() - costs) / costs.std()
    if name == "Cross entropy":
        return weighted_cross_entropy, np.eye(costs.shape[1])[costs.argmin(axis=1)]
    gains = costs.max(axis=1, keepdims=True) - costs
    return weighted_cross_entropy, gains / gains.sum(axis=1).mean()


def choices(
    name: str, rate: float, x: np.ndarray, costs: np.ndarray, new: np.ndarray, seeds: int
) -> np.ndarray:
    """`(N, seeds)`, for the `new` problems."""
    quantiles = QuantileTransformer(n_quantiles=100).fit(x)
    # Standardised, with a missing value at the median.
    x, new = (np.nan_to_num(quantiles.transform(each) - 0.5) * 12**0.5 for each in (x, new))
    if name == FOREST:
        forests = (
            RandomForestRegressor(200, max_features="sqrt", random_state=seed)
            for seed in range(seeds)
        )
        return np.column_stack([each.fit(x, costs).predict(new).argmin(axis=1) for each in forests])
    keras.utils.set_random_seed(0)
    model = networks(x.shape[1], costs.shape[1], seeds * AVERAGED)
    loss, targets = loss_and_targets(name, costs)
    optimizer = keras.optimizers.AdamW(keras.optimizers.schedules.CosineDecay(rate, STEPS))
    model.compile(optimizer, loss, steps_per_execution=STEPS)
    rows = np.random.default_rng(0).integers(len(x), size=STEPS * BATCH)
    targets = np.repeat(targets[rows, None], seeds * AVERAGED, axis=1)
    model.fit(x[rows], targets, BATCH, shuffle=False, verbose=0)
    scores = np.asarray(model(new)).reshape(len(new), seeds, AVERAGED, -1)
    return scores.mean(axis=2).argmax(axis=-1)


def excess(out: Path, table: Path, name: str, rate: float, fold: int, part: str) -> list[float]:
    """Over the best solver for each problem: the method's cost, and the best single solver's."""

    def run() -> list[float]:
        x, costs, folds = read(table)
        judged = folds == (fold if part == "test" else (fold + 1) % FOLDS)
        training = ~judged & (folds != fold)
        seeds = SEEDS if part == "test" else 1
        chosen = choices(name, rate, x[training], costs[training], x[judged], seeds)
        regrets = costs[judged] - costs[judged].min(axis=1, keepdims=True)
        single = regrets[:, costs[training].sum(axis=0).argmin()]
        return [np.take_along_axis(regrets, chosen, axis=1).sum() / seeds, single.sum()]

    return kept(out, [table.name, name, rate, fold, part], run)


def best_rate(out: Path, tables: list[Path], name: str, fold: int) -> float:
    """One for all the tables, since a single fold of one is too small to tell."""

    def gap_left(rate: float) -> float:
        left = [excess(out, table, name, rate, fold, "validation")[0] for table in tables]
        return float(np.sum(np.divide(left, whole_gaps)))

    whole_gaps = []
    for _, costs, folds in map(read, tables):
        training = costs[folds != fold]
        whole_gaps.append(training.sum(axis=0).min() - training.min(axis=1).sum())
    return min(RATES, key=gap_left)


def gaps_left(out: Path, tables: list[Path], name: str) -> np.ndarray:
    """For each table, pooled over its test folds."""
    totals = np.zeros((len(tables), 2))
    for fold in range(FOLDS):
        rate = 0 if name == FOREST else best_rate(out, tables, name, fold)
        totals += [excess(out, table, name, rate, fold, "test") for table in tables]
    return totals[:, 0] / totals[:, 1]


def lines(tables: list[Path], gaps: dict[str, np.ndarray]) -> Iterator[list[str]]:
    for row, table in enumerate(tables):
        title = table.name.removeprefix("solvers_").removesuffix(".csv.gz")
        yield [title, *(f"{each[row]:.2f}" for each in gaps.values())]
    yield ["Mean", *(f"{each.mean():.3f}" for each in gaps.values())]
    differences = (paired_interval(each - gaps[OURS]) for each in gaps.values())
    yield [f"Less {OURS}", *(f"{mean:+.3f} ± {margin:.3f}" for mean, margin in differences)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results"))
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    tables = sorted(data_folder("choices").glob("solvers_*.csv.gz"))
    gaps = {name: gaps_left(out, tables, name) for name in (*LOSSES, FOREST)}
    print_markdown(["Gap left", *gaps], lines(tables, gaps))


if __name__ == "__main__":
    main()
