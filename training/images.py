"""Where the loss pays: a convolutional network on Fashion-MNIST, at three sizes.

`choose` compares ways to train EDBD on the validation images. `compare` sets the chosen one beside
the other losses on the test images, and draws the figure. Finished runs are kept in --out.
"""

import argparse
import dataclasses
import json
from collections.abc import Callable
from pathlib import Path

import fashion
import keras
import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure
from reporting import paired_interval, print_markdown

import keras_costsens as kc

EPOCHS, BATCH, STEPS, RATE = 8, 125, 400, 1e-2


@dataclasses.dataclass(frozen=True)
class Method:
    """All have the same epochs, batches, initial weights and schedule of the learning rate."""

    loss: Callable[[np.ndarray], keras.losses.Loss]  # from the training costs
    weighted: bool = False  # by the stakes
    warm_epochs: int = 0  # the first ones, under cross entropy
    sharpen_to: float | None = None


def edbd(**overrides: float) -> Callable[[np.ndarray], keras.losses.Loss]:
    return lambda costs: kc.EDBD.for_costs(costs, **overrides)


WAYS = {
    "CE": Method(lambda costs: kc.CE()),
    "no log weight": Method(edbd(log_weight=0)),
    "`for_costs`": Method(edbd()),
    "log weight 0.3": Method(edbd(log_weight=0.3)),
    "log weight 0.1": Method(edbd(log_weight=0.1)),
    "log weight 0.02": Method(edbd(log_weight=0.02)),
    "log weight 0.1, n = 4": Method(edbd(log_weight=0.1, n=4)),
    "log weight 0.1, `Sharpen`": Method(edbd(log_weight=0.1), sharpen_to=8),
    "warm start, log weight 0.1": Method(edbd(log_weight=0.1), warm_epochs=3),
    "warm start, n = 8": Method(edbd(log_weight=0, n=8), warm_epochs=3),
    "warm start, log weight 0.1, n = 4": Method(edbd(log_weight=0.1, n=4), warm_epochs=3),
}
CHOSEN = WAYS["log weight 0.1"]
LOSSES = {
    "CE": WAYS["CE"],
    "CE by stakes": Method(lambda costs: kc.CE(), weighted=True),
    "EDCE": Method(lambda costs: kc.EDCE(cost_scale=kc.costs.typical_regret(costs))),
    "BD": dataclasses.replace(CHOSEN, loss=lambda costs: as_bd(CHOSEN.loss(costs))),
    "EDBD": CHOSEN,
    "EDBD, plain `for_costs`": WAYS["`for_costs`"],
}


def as_bd(loss: kc.EDBD) -> kc.BD:
    """The same settings, on the class costs without the stakes."""
    return kc.BD.for_costs(fashion.CLASS_COSTS, n=loss.n, log_weight=loss.log_weight)


def train(method: Method, size: str, seed: int, data: fashion.Part) -> keras.Model:
    keras.utils.set_random_seed(seed)
    model, costs = fashion.network(size), data.costs
    arrays = [data.images, kc.pack(data.labels, costs)]
    if method.weighted:
        arrays.append(data.stakes.astype("float32"))
    tensors = [tf.constant(array) for array in arrays]
    rows = tf.data.Dataset.range(len(costs)).shuffle(len(costs), seed).repeat().batch(BATCH)
    batches = rows.map(lambda batch: tuple(tf.gather(tensor, batch) for tensor in tensors))
    rates = keras.optimizers.schedules.CosineDecay(RATE, EPOCHS)
    schedule = keras.callbacks.LearningRateScheduler(lambda epoch: float(rates(epoch)))
    sharpen = [kc.callbacks.Sharpen(end=method.sharpen_to)] if method.sharpen_to else []

    def stage(loss: keras.losses.Loss, first: int, last: int, callbacks: list) -> None:
        model.compile("adam", loss, steps_per_execution=STEPS, jit_compile=False)
        options = {"steps_per_epoch": STEPS, "shuffle": False, "verbose": 0}
        model.fit(batches, initial_epoch=first, epochs=last, callbacks=callbacks, **options)

    if method.warm_epochs:
        stage(kc.CE(), 0, method.warm_epochs, [schedule])
    stage(method.loss(costs), method.warm_epochs, EPOCHS, [schedule, *sharpen])
    return model


class Runs:
    """The cost per image of each run's decisions on one part of the data."""

    def __init__(self, part: str, seeds: range, folder: Path) -> None:
        self.data, self.part, self.seeds, self.folder = fashion.load(), part, seeds, folder

    def costs(self, name: str, method: Method, size: str) -> dict[str, np.ndarray]:
        """By rule, a value for each seed."""
        runs = [self._one(name, method, size, seed) for seed in self.seeds]
        return {rule: np.array([run[rule] for run in runs]) for rule in ("bayes", "argmax")}

    def _one(self, name: str, method: Method, size: str, seed: int) -> dict[str, float]:
        path = self.folder / f"images {self.part} {size} {name} {seed}.json".replace("`", "")
        if not path.exists():
            judged, model = self.data[self.part], train(method, size, seed, self.data["training"])
            p = keras.ops.convert_to_numpy(model(judged.images))
            rules = {"bayes": kc.decide(p, judged.costs), "argmax": p.argmax(axis=1)}
            costs = {
                rule: kc.evaluate(judged.labels, decisions, judged.costs).total_cost / len(p)
                for rule, decisions in rules.items()
            }
            path.write_text(json.dumps(costs))
        return json.loads(path.read_text())


def choose(folder: Path, sizes: list[str]) -> None:
    runs = Runs("validation", range(100, 103), folder)
    lines = [
        [name, *(f"{runs.costs(name, way, size)['bayes'].mean():.3f}" for size in sizes)]
        for name, way in WAYS.items()
    ]
    print_markdown(["Validation cost", *sizes], lines)


def compare(folder: Path, sizes: list[str]) -> None:
    runs = Runs("test", range(5), folder)
    results = {name: [runs.costs(name, m, size) for size in sizes] for name, m in LOSSES.items()}
    reference = [result["bayes"] for result in results["CE"]]
    weights = [fashion.network(size).count_params() for size in sizes]
    lines = []
    for rule in ("bayes", "argmax"):
        for name, by_size in results.items():
            cells = []
            for result, base in zip(by_size, reference, strict=True):
                change, margin = paired_interval(100 * (result[rule] - base) / base.mean())
                beside = "" if result[rule] is base else f" ({change:+.1f} ± {margin:.1f}%)"
                cells.append(f"{result[rule].mean():.2f}{beside}")
            lines.append([name, rule, *cells])
    print_markdown(["Loss", "Rule", *(f"{count:,} weights" for count in weights)], lines)
    draw(results, weights).savefig(folder / "images.png", dpi=110)


def draw(results: dict[str, list[dict[str, np.ndarray]]], weights: list[int]) -> Figure:
    figure = Figure((9, 3.7), layout="constrained")
    absolute, relative = figure.subplots(1, 2, sharex=True)
    reference = np.array([result["bayes"] for result in results["CE"]])
    likeliest = [result["argmax"].mean() for result in results["CE"]]
    absolute.plot(weights, likeliest, ":o", color="black", label="CE, likeliest class", ms=4)
    colors = {"CE": "black", "CE by stakes": "#d88a00", "BD": "#7fa6dd", "EDBD": "#1b4fa3"}
    for shift, (name, color) in zip((1, 0.96, 1.04, 1), colors.items(), strict=True):
        costs = np.array([result["bayes"] for result in results[name]])
        style = {"color": color, "marker": "o", "ms": 4, "lw": 2.4 if name == "EDBD" else 1.4}
        absolute.plot(weights, costs.mean(axis=1), label=f"{name}, cheapest decision", **style)
        shares = 100 * (costs - reference) / reference.mean(axis=1, keepdims=True)
        changes, margins = zip(*map(paired_interval, shares), strict=True)
        relative.errorbar(np.multiply(weights, shift), changes, margins, **style)
    absolute.set(title="Fashion-MNIST: test cost per image", xscale="log")
    relative.set(title="Beside CE, in %, with 95% paired intervals")
    for axes in (absolute, relative):
        axes.set_xticks(weights, [f"{count:,}" for count in weights])
        axes.set_xticks([], minor=True)
        axes.set_xlabel("Weights in the network")
        axes.spines[["top", "right"]].set_visible(False)
    absolute.legend(frameon=False, fontsize=9)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("choose", "compare"))
    parser.add_argument("--sizes", nargs="+", choices=fashion.CHANNELS)
    parser.add_argument("--out", type=Path, default=Path("results"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    if args.what == "choose":
        choose(args.out, args.sizes or ["small", "large"])
    else:
        compare(args.out, args.sizes or list(fashion.CHANNELS))


if __name__ == "__main__":
    main()
