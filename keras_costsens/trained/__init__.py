"""A Keras model that is trained already: one adapter for it, `calibrate` and `assess`."""

import keras  # noqa: F401  (first, for the registration in the package's __init__)
