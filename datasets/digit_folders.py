"""Make what the tutorial starts from: two folders of images, and a network trained on others.

The images are scikit-learn's copy of the UCI handwritten digits (Alpaydin and Kaynak, 1998).
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits


def train(images: np.ndarray, labels: np.ndarray) -> keras.Model:
    """Too long on too few images, which makes it overconfident, as networks usually are."""
    keras.utils.set_random_seed(0)
    layers = [
        keras.Input((8, 8, 1)),
        keras.layers.Rescaling(1 / 255),
        keras.layers.Conv2D(16, 3, activation="relu"),
        keras.layers.Flatten(),
        keras.layers.Dense(10, activation="softmax"),
    ]
    model = keras.Sequential(layers)
    model.compile(keras.optimizers.Adam(0.03), "sparse_categorical_crossentropy")
    model.fit(images, labels, batch_size=16, epochs=10, verbose=0)
    return model


def write_images(folder: Path, images: np.ndarray, labels: np.ndarray) -> None:
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        tf.io.write_file(str(folder / str(label) / f"{number}.png"), tf.io.encode_png(image))


if __name__ == "__main__":
    digits = load_digits()
    pixels = (digits.images[..., None] * 255 / 16).astype(np.uint8)
    order = np.random.default_rng(0).permutation(len(pixels))
    training, validation, test = np.split(order, [200, 1000])
    write_images(Path("digits/validation"), pixels[validation], digits.target[validation])
    write_images(Path("digits/test"), pixels[test], digits.target[test])
    train(pixels[training], digits.target[training]).save("digits/model.keras")
