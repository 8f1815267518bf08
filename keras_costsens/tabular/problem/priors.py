"""`--prior`: the population's mix of classes, where a table's is another."""

from collections.abc import Sequence

import numpy as np

from keras_costsens.tabular.io.cells import names
from keras_costsens.tabular.problem.labels import find_class

_YES_AND_NO = ({"1", "0"}, {"true", "false"}, {"yes", "no"})
_YES = ("1", "true", "yes")


def read_prior(text: str, classes: Sequence[str], positive_known: bool) -> np.ndarray:
    """From the positive class's share, or "CLASS=SHARE,..."; one class may be left to the rest."""
    if "=" not in text:
        text = f"{_positive(classes, positive_known)}={text}"
    shares = np.full(len(classes), np.nan)
    for part in text.split(",") if text.count("=") > 1 else [text]:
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
            f"{classes[int(shares.argmin())]!r} has none. For the rows as they are, give "
            '--prior "".'
        )
    return prior / shares


def _positive(classes: Sequence[str], known: bool) -> str:
    """Which is rarer says nothing here: the sample's mix is the very thing that is wrong."""
    if known and len(classes) == 2:
        return classes[1]
    if set(map(names.plain, classes)) in _YES_AND_NO:
        return next(name for name in classes if names.plain(name) in _YES)
    raise ValueError(
        f"Say whose share --prior is, as in CLASS=0.05, of {names.listing(classes, 'or')}. For "
        "several, put commas between."
    )


def _share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = np.nan
    if not 0 < share < 1:
        raise ValueError(f"--prior must be between 0 and 1, such as 0.05 or 5%. Received: {text}.")
    return share
