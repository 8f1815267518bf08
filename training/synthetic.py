"""Figures 1 and 2 of Hepburn et al. (2018): the loss curves, and the example of section 3.1."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from reporting import print_markdown
from scipy import special

import keras_costsens as kc

Model = Callable[[np.ndarray], np.ndarray]


def truth(x: np.ndarray) -> np.ndarray:
    """Eq. 12. The paper's logistic function falls as its argument rises."""
    return special.expit(-x @ np.array([[4, 0, 1], [0, 4, 1]])).mean(axis=1)


def costs(x: np.ndarray) -> np.ndarray:
    above = x[:, 1] >= x[:, 0]
    return kc.costs.binary(fp=np.where(above, 7, 3), fn=np.where(above, 3, 7))


def fit(x: np.ndarray, labels: np.ndarray, costs: np.ndarray, n: float | None) -> Model:
    """The single-layer perceptron of Eq. 13, under the bare loss; for no n, cross entropy."""
    model = kc.linear.CostSensitiveRegression(n, alpha=0, log_weight=0, fit_intercept=False)
    model.fit(x, labels, costs)
    return lambda points: model.predict_proba(points)[:, 1]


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
    labels, own = random.random(len(x)) < truth(x), costs(x)
    panels = {
        f"n = {n}": {
            "EDBD": fit(x, labels, own, n),
            "average costs": fit(x, labels, own.mean(axis=0), n),
        }
        for n in ns
    }
    return fit(x, labels, own, None), panels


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
