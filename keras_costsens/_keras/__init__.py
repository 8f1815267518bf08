"""What the losses, metrics, layers and models share."""

import keras  # noqa: F401  (first, for the registration in the package's __init__)
