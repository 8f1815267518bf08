"""Choosing one of seven language models for each question, from TF-IDF of its text.

Each loss gets the features and the network that serve it best in cross-validation on the training
questions. Draws routing.png, and reads choices under KERAS_COSTSENS_DATA.
"""

import argparse
import functools
import itertools
from pathlib import Path

import keras
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from methods import kept
from reporting import data_folder, paired_interval, print_markdown
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from solvers import LOSSES, OURS, loss_and_targets

import keras_costsens as kc

SETTINGS = list(itertools.product(("word", "char_wb"), (32, 128), (0, 64)))
FOLDS, SEEDS, EPOCHS, BATCH = 3, 5, 20, 128
CAPPED, CAPS = "Meta-Llama-3-8B", np.linspace(0, 0.6, 13)


@functools.cache
def read(part: str) -> tuple[pd.Series, pd.DataFrame]:
    """The questions, and how often each model answered them wrongly."""
    table = pd.read_csv(data_folder("choices") / "language_models.csv.gz").query("part == @part")
    costs = table.filter(regex="^cost_").rename(columns=lambda name: name.removeprefix("cost_"))
    return table["question"], costs


@functools.cache
def features(analyzer: str, components: int) -> list[np.ndarray]:
    """Of the training and the test questions. The second have no say in them."""
    lengths = (1, 1) if analyzer == "word" else (1, 3)
    words = TfidfVectorizer(analyzer=analyzer, ngram_range=lengths, min_df=3, sublinear_tf=True)
    encoder = make_pipeline(words, TruncatedSVD(components, random_state=0), StandardScaler())
    return [encoder.fit_transform(read("train")[0]), encoder.transform(read("test")[0])]


def trained(name: str, units: int, x: np.ndarray, costs: np.ndarray, seed: int) -> keras.Model:
    keras.utils.set_random_seed(seed)
    hidden = [keras.layers.Dense(units, "relu"), keras.layers.Dropout(0.5)] if units else []
    last = keras.layers.Dense(costs.shape[1], kernel_initializer="zeros")
    model = keras.Sequential([keras.Input(x.shape[1:]), *hidden, last])
    loss, targets = loss_and_targets(name, costs)
    model.compile("adam", loss, steps_per_execution=8)
    model.fit(x, targets, BATCH, EPOCHS, verbose=0)
    return model


def right(costs: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    return 100 * (1 - costs[np.arange(len(costs)), decisions])


def best_setting(out: Path, name: str) -> tuple[str, int, int]:
    costs = read("train")[1].to_numpy()
    folds = np.random.default_rng(0).permutation(len(costs)) % FOLDS

    def validated(analyzer: str, components: int, units: int) -> float:
        x, decisions = features(analyzer, components)[0], np.zeros(len(costs), int)
        for held in (folds == fold for fold in range(FOLDS)):
            model = trained(name, units, x[~held], costs[~held], 0)
            decisions[held] = np.argmax(model(x[held]), axis=1)
        return right(costs, decisions).mean()

    return max(SETTINGS, key=lambda each: kept(out, [name, *each], lambda: validated(*each)))


def draw(model: keras.Model, x: np.ndarray, new: np.ndarray) -> Figure:
    """A price comes from the training questions. An allocation sees the whole batch of new ones."""
    (_, costs), (_, new_costs) = read("train"), read("test")
    capped, points = list(costs).index(CAPPED), []
    regrets = model.loss.expected_regret(model(new))
    for cap in CAPS:
        limit = kc.Limit(capped, f"{100 * cap:g}%")
        priced = kc.calibrate(model, (x, costs), limits=limit, batch_size=4096, progress=False)
        plans = np.argmax(priced(new), axis=1), kc.policy.allocate(regrets, limit).decisions
        answers = [right(new_costs.to_numpy(), each).mean() for each in plans]
        points.append((100 * cap, 100 * np.mean(plans[0] == capped), *answers))
    header = ["Cap, %", "Used under the price, %", "Right, %", "Right when allocated, %"]
    print_markdown(header, ([f"{value:.1f}" for value in point] for point in points))

    figure = Figure((6.4, 3.8), layout="constrained")
    axes, (caps, _, by_price, allocated) = figure.subplots(), np.transpose(points)
    axes.plot(caps, allocated, "o-", color="#2b63b8", label="Router, allocating the whole batch")
    axes.plot(caps, by_price, "s-", color="#d88a00", label="Router, with a stored price")
    usual, dear = (100 * (1 - new_costs[each].mean()) for each in (costs.mean().idxmin(), CAPPED))
    at_random = usual + (dear - usual) * caps / 100
    axes.plot(
        caps,
        at_random,
        "--",
        color="#777777",
        label="The best single model, and the cap filled at random",
    )
    axes.set(xlabel=f"Cap on the questions for {CAPPED}, %", ylabel="Right answers, %")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results"))
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    costs, new_costs = (read(part)[1].to_numpy() for part in ("train", "test"))
    answers = {}
    for name in LOSSES:
        *encoding, units = setting = best_setting(out, name)
        x, new = features(*encoding)
        models = [trained(name, units, x, costs, seed) for seed in range(SEEDS)]
        by_seed = [right(new_costs, np.argmax(model(new), axis=1)) for model in models]
        answers[f"{name} {setting}"] = np.mean(by_seed, axis=0)
        if name == OURS:
            draw(models[0], x, new).savefig(out / "routing.png", dpi=110)
    for part, known in {"training": costs, "test": new_costs}.items():
        single = np.full(len(new_costs), known.mean(axis=0).argmin())
        answers[f"The best single model on the {part} questions"] = right(new_costs, single)
    ours = next(iter(answers.values()))
    lines = (
        [name, f"{each.mean():.1f}", "{:+.1f} ± {:.1f}".format(*paired_interval(each - ours))]
        for name, each in answers.items()
    )
    print_markdown(["", "Right, %", f"Less {OURS}"], lines)


if __name__ == "__main__":
    main()
