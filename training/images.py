"""The loss in a convolutional network on Fashion-MNIST, at three sizes, with made-up stakes.

Finished runs are kept in --out, so that two processes can share the work by --sizes.
"""

import argparse
import functools
from pathlib import Path

import fashion
import keras
import numpy as np
from methods import METHODS, Method, changes, fit, kept, with_interval
from reporting import print_markdown

import keras_costsens as kc

RECIPE = kc.fitting.Recipe(learning_rate=1e-2, batch_size=125, epochs=8)


def run(method: Method, size: str, seed: int, data: dict[str, fashion.Part], part: str) -> float:
    """The cost per image of the Bayes decisions."""
    keras.utils.set_random_seed(seed)
    model, judged = fashion.network(size), data[part]
    training, validation = (
        (each.images, kc.pack(each.labels, each.costs))
        for each in (data["training"], data["validation"])
    )
    rates = keras.optimizers.schedules.CosineDecay(RECIPE.learning_rate, RECIPE.epochs)
    schedule = keras.callbacks.LearningRateScheduler(lambda epoch: float(rates(epoch)))
    options = {"validation": validation, "seed": seed, "callbacks": [schedule]}
    fit(model, method, RECIPE, training, data["training"].stakes, **options)
    decisions = kc.decide(keras.ops.convert_to_numpy(model(judged.images)), judged.costs)
    return kc.evaluate(judged.labels, decisions, judged.costs).total_cost / len(decisions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=fashion.CHANNELS, default=fashion.CHANNELS)
    parser.add_argument("--part", choices=("test", "validation"), default="test")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("results"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    data = fashion.load()

    def cost(name: str, size: str, seed: int) -> float:
        job = functools.partial(run, METHODS[name], size, seed, data, args.part)
        return kept(args.out, ["images", args.part, size, name, seed], job)

    costs = {
        name: np.array(
            [[cost(name, size, seed) for seed in range(args.seeds)] for size in args.sizes]
        )
        for name in METHODS
    }
    reference = costs.pop("CE")
    lines = [["CE, cost per image", *(f"{each:.2f}" for each in reference.mean(axis=1))]]
    lines += [[name, *map(with_interval, changes(own, reference))] for name, own in costs.items()]
    weights = [f"{fashion.network(size).count_params():,} weights" for size in args.sizes]
    print_markdown(["Change in cost, %", *weights], lines)


if __name__ == "__main__":
    main()
