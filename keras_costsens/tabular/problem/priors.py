"""The population's mix of classes, where a table's is another."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.label_column import find_class

Prior = float | Mapping[str, float]  # the positive class's share, or those of named classes
_YES_AND_NO = ({"1", "0"}, {"true", "false"}, {"yes", "no"})
_YES = ("1", "true", "yes")


def stated_prior(prior: Any) -> Prior | str | None:
    """From a share, a mapping, or text such as "5%" or "A=0.7,B=0.2". "" stays as it is."""
    if isinstance(prior, str) and "=" in prior:
        parts = prior.split(",") if prior.count("=") > 1 else [prior]
        prior = {name: share for name, _, share in (part.rpartition("=") for part in parts)}
    if hasattr(prior, "items"):
        return {str(name): _share(share) for name, share in prior.items()}
    return prior if prior in (None, "") else _share(prior)


def population_shares(prior: Prior, classes: Sequence[str], positive_known: bool) -> np.ndarray:
    """One class may be left to the rest."""
    named = prior if isinstance(prior, Mapping) else {_positive(classes, positive_known): prior}
    shares = np.full(len(classes), np.nan)
    for name, share in named.items():
        shares[classes.index(find_class(name, classes))] = share
    lacking = np.isnan(shares)
    if lacking.sum() > 1:
        raise ValueError(f"`prior` has no share for {names.listing(np.array(classes)[lacking])}.")
    shares[lacking] = 1 - np.nansum(shares)
    if shares.min() <= 0 or abs(shares.sum() - 1) > 0.01:
        raise ValueError(f"The shares of `prior` must sum to 1. Received: {dict(named)}.")
    return shares / shares.sum()


def class_shares(labels: np.ndarray, weights: np.ndarray | None, classes: int) -> np.ndarray:
    totals = np.bincount(labels, weights, classes)
    return totals / totals.sum()


def _positive(classes: Sequence[str], known: bool) -> str:
    """Which is rarer says nothing here: the sample's mix is the very thing that is wrong."""
    if known and len(classes) == 2:
        return classes[1]
    if set(map(names.plain, classes)) in _YES_AND_NO:
        return next(name for name in classes if names.plain(name) in _YES)
    raise ValueError(
        f"Say whose share `prior` is, of {names.listing(classes, 'or')}, as in "
        f"`prior={ {classes[-1]: 0.05} }`."
    )


def _share(given: Any) -> float:
    text = str(given).strip()
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = np.nan
    if not 0 < share < 1:
        raise ValueError(f"`prior` must be between 0 and 1, such as 0.05 or 5%. Received: {text}.")
    return share
