"""Figures. Each function returns a `matplotlib.figure.Figure`. Needs the `plot` extra."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        'kc.plots needs matplotlib: install the `plot` extra, as in pip install ".[plot]".'
    ) from error

from keras_costsens.plots.figures import (
    decision_boundaries,
    error_curves,
    listens_histogram,
    loss_curves,
)

__all__ = ["decision_boundaries", "error_curves", "listens_histogram", "loss_curves"]
