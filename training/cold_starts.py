"""The savings of `EDBD.for_costs` less those of cross entropy, both from random weights."""

import numpy as np
from reporting import print_markdown
from sklearn.datasets import load_digits

import keras_costsens as kc
from keras_costsens.fitting import Recipe, train

Problem = tuple[np.ndarray, np.ndarray, np.ndarray]


def digits(random: np.random.Generator, unit: float, costs: str) -> Problem:
    x, labels = load_digits(return_X_y=True)
    wrong, rows = 1 - np.eye(10), len(labels)
    if costs == "mild":
        return x / unit, labels, wrong * random.uniform(1, 10, (10, 10)) * np.ones((rows, 1, 1))
    shape = {"1 to 10,000 by pair": (10, 10), "1 to 10,000 by example": (rows, 1, 1)}[costs]
    return x / unit, labels, wrong * 10 ** random.uniform(0, 4, shape) * np.ones((rows, 1, 1))


def rare(random: np.random.Generator) -> Problem:
    x = random.normal(size=(20_000, 8))
    labels = random.logistic(size=20_000) < 2 * x[:, 0] + x[:, 1] * x[:, 2] - 6.3  # about 1.5%
    return x, labels.astype(int), kc.costs.binary(fp=2, fn=random.lognormal(4, 1, 20_000))


PROBLEMS = {
    "raw digits": lambda random: digits(random, 1, "mild"),
    "scaled digits": lambda random: digits(random, 16, "mild"),
    "raw digits, wide costs": lambda random: digits(random, 1, "1 to 10,000 by pair"),
    "scaled digits, wide stakes": lambda random: digits(random, 16, "1 to 10,000 by example"),
    "rare class": rare,
}


def measure(name: str, seed: int) -> list[float]:
    """The test savings under cross entropy, and under EDBD."""
    random = np.random.default_rng(seed)
    x, labels, costs = PROBLEMS[name](random)
    test, rows = np.array_split(random.permutation(len(x)), [len(x) // 3])
    as_plain_fit = {"patience": None, "sharpening": 0, "averaged_steps": 1}
    recipe = Recipe(batch_size=32, epochs=5 if name == "rare class" else 30, **as_plain_fit)
    savings = []
    for loss in (kc.CE(), kc.EDBD.for_costs(costs[rows])):
        model = kc.models.mlp(x.shape[1], costs.shape[-1], hidden=[64], seed=seed)
        train(model, (x[rows], kc.pack(labels[rows], costs[rows])), loss, recipe, progress=False)
        decisions = kc.decide(model(x[test]), costs[test])
        savings.append(kc.evaluate(labels[test], decisions, costs[test]).savings)
    return savings


def main() -> None:
    def lines():
        for name in PROBLEMS:
            by_ce, by_edbd = np.transpose([measure(name, seed) for seed in range(5)])
            gains = by_edbd - by_ce
            yield [name, f"{by_ce.mean():.3f}", f"{gains.min():+.3f}", f"{gains.max():+.3f}"]

    print_markdown(["Problem", "Mean savings of CE", "Worst difference", "Best"], lines())


if __name__ == "__main__":
    main()
