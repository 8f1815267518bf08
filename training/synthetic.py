"""Figures 1 and 2 of Hepburn et al. (2018): the loss curves, and the example of section 3.1."""

import argparse
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from reporting import print_markdown
from scipy import optimize, special

import keras_costsens as kc

Model = Callable[[np.ndarray], np.ndarray]


def truth(x: np.ndarray) -> np.ndarray:
    """Eq. 12. The paper's logistic function falls as its argument rises."""
    return special.expit(-x @ np.array([[4, 0, 1], [0, 4, 1]])).mean(axis=1)


def costs(x: np.ndarray) -> np.ndarray:
    above = x[:, 1] >= x[:, 0]
    return kc.costs.binary(fp=np.where(above, 7, 3), fn=np.where(above, 3, 7))


def fit(loss: keras.losses.Loss, x: np.ndarray, targets: np.ndarray) -> Model:
    """The single-layer perceptron of Eq. 13, by BFGS."""

    def value_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        weights = tf.constant(weights)
        with tf.GradientTape() as tape:
            tape.watch(weights)
            value = loss(targets, -tf.linalg.matvec(x, weights))
        return float(value), tape.gradient(value, weights).numpy()

    weights = optimize.minimize(value_and_gradient, np.zeros(2), jac=True, method="BFGS").x
    return lambda points: special.expit(-points @ weights)


def expected_cost(model: Model) -> float:
    """Under the true probabilities, over a fine grid on the square."""
    axis = (np.arange(600) + 0.5) / 75 - 4
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    decisions = kc.decide(model(grid), costs(grid))
    return float(kc.expected_cost(truth(grid), costs(grid))[np.arange(len(grid)), decisions].mean())


def experiment(ns: tuple[float, ...] = (2, 4, 8), seed: int = 0) -> tuple[Model, dict]:
    """The cross-entropy model, and for each n the two proper ones."""
    random = np.random.default_rng(seed)
    x = random.uniform(-4, 4, (8000, 2))
    targets = kc.pack(random.random(len(x)) < truth(x), costs(x))
    options, average = {"from_logits": True, "dtype": "float64"}, costs(x).mean(axis=0)
    panels = {
        f"n = {n}": {
            "EDBD": fit(kc.EDBD(n, **options), x, targets),
            "average costs": fit(kc.BD(average, n, **options), x, targets),
        }
        for n in ns
    }
    return fit(kc.CE(**options), x, targets), panels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results"))
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    cross_entropy, panels = experiment()
    kc.plots.loss_curves().savefig(out / "figure1.png", dpi=90)
    kc.plots.decision_boundaries(truth, costs, panels).savefig(out / "figure2.png", dpi=90)
    print(f"Bayes {expected_cost(truth):.3f}, CE {expected_cost(cross_entropy):.3f}\n")
    print_markdown(
        ["Expected cost", *panels],
        (
            [name, *(f"{expected_cost(models[name]):.3f}" for models in panels.values())]
            for name in ("average costs", "EDBD")
        ),
    )


if __name__ == "__main__":
    main()
