"""`--prior`: the population's mix of classes, where a table's is another."""

from collections.abc import Sequence

import numpy as np

from keras_costsens.tables.cells import names
from keras_costsens.tables.cells.labels import find_class


def read_prior(text: str, classes: Sequence[str]) -> np.ndarray:
    """From the positive class's share, or "CLASS=SHARE,..."; one class may be left to the rest."""
    if "=" not in text and len(classes) != 2:
        raise ValueError(f"For {len(classes)} classes, --prior takes CLASS=SHARE,CLASS=SHARE,...")
    shares = np.full(len(classes), np.nan)
    for part in text.split(",") if "=" in text else [f"{classes[1]}={text}"]:
        name, _, number = part.rpartition("=")
        shares[classes.index(find_class(name, classes))] = _share(number.strip())
    lacking = np.isnan(shares)
    if lacking.sum() > 1:
        raise ValueError(f"--prior has no share for {names.listing(np.array(classes)[lacking])}.")
    shares[lacking] = 1 - np.nansum(shares)
    if shares.min() <= 0 or abs(shares.sum() - 1) > 0.01:
        raise ValueError(f"The shares of --prior must sum to 1. Received: {text}.")
    return shares / shares.sum()


def class_shares(labels: np.ndarray, weights: np.ndarray | None, classes: int) -> np.ndarray:
    totals = np.bincount(labels, weights, classes)
    return totals / totals.sum()


def prior_ratios(prior: np.ndarray, shares: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Each class's share in the population, over its share in some rows."""
    if not shares.all():
        raise ValueError(
            f"--prior needs rows of every class, both to train on and to judge, but "
            f"{classes[int(shares.argmin())]!r} has none."
        )
    return prior / shares


def _share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = np.nan
    if not 0 < share < 1:
        raise ValueError(f"--prior must be between 0 and 1, such as 0.05 or 5%. Received: {text}.")
    return share
