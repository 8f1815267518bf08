"""What the loss saves on real stakes: products and songs, in networks of three sizes.

Every method has the same first weights, batches, rate and epochs, keeps the epoch of least
validation cost, and takes the Bayes decisions. Finished runs are kept in --out, so that two
processes can share the work by --tables. Reads stakes under KERAS_COSTSENS_DATA.
"""

import argparse
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import keras
import numpy as np
import stakes_data
from matplotlib.figure import Figure
from methods import METHODS, changes, fit, kept, with_interval
from reporting import paired_interval, print_markdown

import keras_costsens as kc

SIZES = {"linear": (), "8 units": (8,), "128 units": (128,)}
# Of the rates 1e-3, 3e-3 and 9e-3, this one served cross entropy best on the validation rows.
RECIPE = kc.fitting.Recipe(learning_rate=3e-3, epochs=40, xla=True)
CALIBRATED = "CE, calibrated"
DRAWN = {"CE by root of stakes": "#d88a00", "`for_costs`": "#7fa6dd", "`train`": "#1b4fa3"}


def run(name: str, table: str, size: str, split: int, part: str) -> dict[str, float]:
    return costs_of(name, stakes_data.load(table, split), SIZES[size], RECIPE, split, part)


def costs_of(
    name: str,
    parts: dict[str, stakes_data.Part],
    hidden: Sequence[int],
    recipe: kc.fitting.Recipe,
    split: int,
    part: str,
) -> dict[str, float]:
    """The method's cost per row; for plain cross entropy, also that after calibration."""
    training, validation, judged = parts["training"], parts["validation"], parts[part]
    model = network(training, hidden, split)
    options = {"validation": (validation.features, validation.targets), "seed": split}
    data = training.features, training.targets
    fit(model, METHODS[name], recipe, data, training.stakes, **options)

    def cost(probabilities: np.ndarray) -> float:
        decisions = kc.decide(probabilities, judged.costs)
        return kc.evaluate(judged.labels, decisions, judged.costs).total_cost / len(decisions)

    probabilities = np.asarray(model(judged.features))
    costs = {name: cost(probabilities)}
    if name == "CE":
        scores = np.asarray(model(validation.features))
        calibrator = kc.Calibrator().fit(scores, validation.labels)
        costs[CALIBRATED] = cost(calibrator.predict_proba(probabilities))
    return costs


def network(part: stakes_data.Part, hidden: Sequence[int], seed: int) -> keras.Model:
    return kc.models.mlp(part.features.shape[1], len(part.class_costs), hidden=hidden, seed=seed)


def measure(tables: Sequence[str], splits: int, part: str, folder: Path) -> dict[str, np.ndarray]:
    """For each method, the costs `(tables, sizes, splits)`."""
    costs = {name: np.empty((len(tables), len(SIZES), splits)) for name in (CALIBRATED, *METHODS)}
    for row, split, column in np.ndindex(len(tables), splits, len(SIZES)):
        for name in METHODS:
            setting = name, tables[row], list(SIZES)[column], split, part
            results = kept(folder, ["stakes", *setting], functools.partial(run, *setting))
            for key, cost in results.items():
                costs[key][row, column, split] = cost
    return costs


def lines(costs: dict[str, np.ndarray]) -> Iterator[list[str]]:
    """The splits share rows, so the intervals are narrower than they would be for new data."""
    yield ["CE, cost per row", *(f"{each:.1f}" for each in costs["CE"].mean(axis=-1).flat), ""]
    pairs = [(name, "CE") for name in costs if name != "CE"]
    for name in ("`for_costs`", "`train`"):
        pairs += [(name, CALIBRATED), (name, "CE by root of stakes")]
    pairs.append(("`train`", "CE in `train`"))
    for name, reference in pairs:
        cells = np.concatenate(changes(costs[name], costs[reference]))
        title = name if reference == "CE" else f"{name} against {reference}"
        yield [title, *map(with_interval, cells), with_interval(cells.mean(axis=0))]


def draw(costs: dict[str, np.ndarray], tables: Sequence[str]) -> Figure:
    figure = Figure((9, 3.7), layout="constrained")
    panels = figure.subplots(1, len(tables), sharey=True, squeeze=False)[0]
    places, width = np.arange(len(SIZES)), 0.26
    for row, axes in enumerate(panels):
        for shift, (name, color) in enumerate(DRAWN.items(), -1):
            shares = changes(costs[name], costs["CE"])[row]
            means, margins = zip(*map(paired_interval, -shares), strict=True)
            style = {"color": color, "ecolor": "#555555", "label": name.replace("`", "")}
            axes.bar(places + shift * width, means, width, yerr=margins, **style)
        axes.axhline(0, color="black", lw=0.8)
        axes.set_xticks(places, SIZES)
        axes.set_title(tables[row].capitalize())
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Cost saved beside cross entropy (CE), %")
    panels[-1].legend(frameon=False, title="With 95% paired intervals")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = list(stakes_data.TABLES)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--part", choices=("test", "validation"), default="test")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("results"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    costs = measure(args.tables, args.splits, args.part, args.out)
    columns = [f"{table}, {size}" for table in args.tables for size in SIZES]
    print_markdown(["Change in cost, %", *columns, "Mean"], lines(costs))
    draw(costs, args.tables).savefig(args.out / "stakes.png", dpi=110)


if __name__ == "__main__":
    main()
