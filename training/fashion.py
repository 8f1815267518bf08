"""Fashion-MNIST (Xiao et al. 2017) with costs of our own making, and small networks for it."""

import gzip
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np

import keras_costsens as kc

DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
PRICES = {
    "T-shirt": 15,
    "Trouser": 40,
    "Pullover": 45,
    "Dress": 60,
    "Coat": 120,
    "Sandal": 30,
    "Shirt": 35,
    "Sneaker": 70,
    "Bag": 90,
    "Ankle boot": 100,
}
TREE = [
    [["T-shirt", "Shirt"], ["Pullover", "Coat"], ["Dress", "Trouser"]],
    ["Sandal", "Sneaker", "Ankle boot"],
    "Bag",
]
# A mistake costs the true item's price, times the distance of the two classes in the tree.
CLASS_COSTS = kc.costs.from_tree(TREE, list(PRICES)) * list(PRICES.values())
CHANNELS = {"small": (3, 5), "medium": (8, 16), "large": (24, 36)}


class Part(NamedTuple):
    images: np.ndarray
    labels: np.ndarray
    stakes: np.ndarray

    @property
    def costs(self) -> np.ndarray:
        return (self.stakes[:, None, None] * CLASS_COSTS).astype("float32")


def load() -> dict[str, Part]:
    """50,000 training, 10,000 validation and 10,000 test images.

    An image's stakes are `exp(z)`, with z its standardised amount of ink, scaled to a mean of 1.
    """
    (images, labels), test = _from_debian() or keras.datasets.fashion_mnist.load_data()
    parts = {
        "training": (images[:50_000], labels[:50_000]),
        "validation": (images[50_000:], labels[50_000:]),
        "test": test,
    }
    ink = images[:50_000].mean(axis=(1, 2))

    def raw_stakes(pictures: np.ndarray) -> np.ndarray:
        return np.exp((pictures.mean(axis=(1, 2)) - ink.mean()) / ink.std())

    unit = raw_stakes(images[:50_000]).mean()
    return {
        name: Part(x[..., None].astype("float32") / 255, y.astype(int), raw_stakes(x) / unit)
        for name, (x, y) in parts.items()
    }


def network(size: str) -> keras.Model:
    first, second = CHANNELS[size]
    layers = [
        keras.Input((28, 28, 1)),
        keras.layers.Conv2D(first, 4, strides=3, activation="relu"),
        keras.layers.Conv2D(second, 3, strides=2, activation="relu"),
        keras.layers.Flatten(),
        keras.layers.Dense(len(PRICES), activation="softmax"),
    ]
    return keras.Sequential(layers)


def _from_debian() -> list[tuple[np.ndarray, np.ndarray]] | None:
    """The package dataset-fashion-mnist spares the download."""

    def read(name: str, header: int) -> np.ndarray:
        content = gzip.decompress((DEBIAN_FOLDER / f"{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    if not DEBIAN_FOLDER.is_dir():
        return None
    return [
        (read(f"{part}-images-idx3", 16).reshape(-1, 28, 28), read(f"{part}-labels-idx1", 8))
        for part in ("train", "t10k")
    ]
