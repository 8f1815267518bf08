"""Tables 2 and 3 of Hepburn et al. (2018), on other songs and in another network.

The paper has 30 seconds of timbre from the Million Song data, in a convolutional network. Here are
14 features from Spotify, popularity among them, in one hidden layer. So compare the order of the
methods with the paper's, and not the figures. Reads stakes under KERAS_COSTSENS_DATA.
"""

import argparse
import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import stakes_data
from methods import kept
from published import GENRES, GENRES_BY_N, print_beside

import keras_costsens as kc
from keras_costsens.core.option_names import LOSSES
from keras_costsens.reports.method_table import Comparison, Truth

HIDDEN = (32,)
HIGHEST_POPULARITY = 100  # the paper's stakes go up to 1
# As in the paper: the bare losses, one stage, 20 epochs, and the last weights.
RECIPE = kc.fitting.Recipe(
    learning_rate=3e-3,
    epochs=20,
    patience=None,
    log_weight=0,
    xla=True,
    sharpening=0,
    averaged_steps=1,
)


def predictions(name: str, n: float, split: int) -> list[list[float]]:
    parts = stakes_data.load("songs", split)
    training = parts["training"]
    shape = training.features.shape[1], len(training.class_costs)
    model, recipe = (
        kc.models.mlp(*shape, hidden=HIDDEN, seed=split),
        dataclasses.replace(RECIPE, n=n),
    )
    loss = recipe.make_loss(name, training.costs, training.class_costs)
    data = training.features, training.targets
    kc.fitting.train(model, data, loss, recipe, seed=split, progress=False)
    return np.asarray(model(parts["test"].features)).tolist()


def rows(methods: Mapping[str, tuple[str, float]], splits: int, folder: Path) -> pd.DataFrame:
    """`methods` gives a loss and its n for each title."""
    comparison = Comparison()
    for split in range(splits):
        test = stakes_data.load("songs", split)["test"]
        truth = Truth(test.labels, test.costs / HIGHEST_POPULARITY, test.stakes)
        for title, (name, n) in methods.items():
            run = functools.partial(predictions, name, n, split)
            probabilities = np.array(kept(folder, ["genres", name, n, split], run))
            comparison.add_probabilities(title, probabilities, truth)
        comparison.add_constant(truth)
    return comparison.to_frame()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("results"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    by_loss = {name: (name, 2.15) for name in LOSSES}
    print_beside("Table 2", rows(by_loss, args.splits, args.out), GENRES)
    by_n = {f"n = {n}": ("EDBD", n) for n in GENRES_BY_N}
    published = {f"n = {n}": row for n, row in GENRES_BY_N.items()}
    print_beside("Table 3", rows(by_n, args.splits, args.out), published)


if __name__ == "__main__":
    main()
