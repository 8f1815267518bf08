"""A Keras model that is trained already: one adapter, and `calibrate`, `assess` and `export`."""

import keras  # noqa: F401  (first, for the registration in the package's __init__)
