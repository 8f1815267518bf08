"""What calibration and the loss save in a head on a frozen pretrained text encoder.

The products' names go through all-MiniLM-L6-v2 once, and the vectors are kept in --out. The splits,
the costs and the training are those of stakes.py. Needs keras-hub, downloads the encoder, and reads
stakes under KERAS_COSTSENS_DATA.
"""

import argparse
import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import stakes
import stakes_data
from methods import changes, kept, with_interval
from reporting import print_markdown
from sklearn.preprocessing import StandardScaler

ENCODER, TOKENS = "hf://sentence-transformers/all-MiniLM-L6-v2", 32
SIZES = {"linear": (), "128 units": (128,)}
RATES = 3e-4, 1e-3, 3e-3
METHODS = "CE", "CE by root of stakes", "`for_costs`", "`train`"


def vectors(names: list[str], path: Path) -> np.ndarray:
    if not path.exists():
        import keras_hub

        encoder = keras_hub.models.TextEmbedder.from_preset(ENCODER)
        encoder.preprocessor.sequence_length = TOKENS
        np.save(path, encoder.predict(names, batch_size=128))
    return np.load(path)


@functools.lru_cache(maxsize=1)
def load(split: int, folder: Path) -> dict[str, stakes_data.Part]:
    """The price is a feature too, so that the costs say nothing more about the label."""
    table, labels, class_costs = stakes_data.read("products")
    prices = table["price"].to_numpy(float)
    encoded = vectors(table["product"].tolist(), folder / "product vectors.npy")
    features = np.column_stack([encoded, np.log(prices)]).astype("float32")
    parts = stakes_data.split_rows("products", table, split)
    features = StandardScaler().fit(features[parts["training"]]).transform(features)
    return {
        part: stakes_data.Part(features[rows], labels[rows], prices[rows], class_costs)
        for part, rows in parts.items()
    }


def run(folder: Path, name: str, size: str, rate: float, split: int, part: str) -> dict[str, float]:
    def train() -> dict[str, float]:
        recipe = dataclasses.replace(stakes.RECIPE, learning_rate=rate)
        return stakes.costs_of(name, load(split, folder), SIZES[size], recipe, split, part)

    return kept(folder, ["pretrained", name, size, rate, split, part], train)


def measure(folder: Path, size: str, splits: int) -> tuple[float, dict[str, np.ndarray]]:
    """The rate that serves cross entropy best on validation rows, and the test costs under it."""

    def validation_cost(rate: float) -> float:
        return sum(run(folder, "CE", size, rate, s, "validation")["CE"] for s in range(splits))

    rate = min(RATES, key=validation_cost)
    costs: dict[str, list[float]] = {}
    for split in range(splits):
        for name in METHODS:
            for key, cost in run(folder, name, size, rate, split, "test").items():
                costs.setdefault(key, []).append(cost)
    return rate, {name: np.array(values) for name, values in costs.items()}


def lines(rates: list[float], costs: list[dict[str, np.ndarray]]) -> Iterator[list[str]]:
    yield ["Rate", *(f"{rate:g}" for rate in rates)]
    yield ["CE, cost per row", *(f"{each['CE'].mean():.1f}" for each in costs)]
    for name in list(costs[0])[1:]:
        yield [name, *(with_interval(changes(each[name], each["CE"])) for each in costs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("results"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    rates, costs = zip(*(measure(args.out, size, args.splits) for size in SIZES), strict=True)
    print_markdown(["Change in cost, %", *SIZES], lines(list(rates), list(costs)))


if __name__ == "__main__":
    main()
