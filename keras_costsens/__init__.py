"""Train, decide and export with example-dependent costs in Keras."""

import importlib
from typing import TYPE_CHECKING, Any

from keras_costsens import _quiet  # noqa: F401  (must come before Keras)

# isort: split
from keras_costsens import callbacks, costs, layers, links, losses, metrics, models
from keras_costsens.decisions import decide, expected_cost
from keras_costsens.evaluation import evaluate
from keras_costsens.exporting.saved_model import export
from keras_costsens.losses import BD, CDCE, CE, EDBD, EDCE, ExpectedCost, GEVCanonical, GEVLog
from keras_costsens.targets import pack, unpack

if TYPE_CHECKING:
    from keras_costsens import baselines, datasets, fitting, linear
    from keras_costsens import plots as plots
    from keras_costsens.classifier.estimator import CostSensitiveClassifier
    from keras_costsens.classifier.scorer import savings_scorer

__version__ = "0.1.0"

__all__ = [
    "BD",
    "CDCE",
    "CE",
    "EDBD",
    "EDCE",
    "CostSensitiveClassifier",
    "ExpectedCost",
    "GEVCanonical",
    "GEVLog",
    "baselines",
    "callbacks",
    "costs",
    "datasets",
    "decide",
    "evaluate",
    "expected_cost",
    "export",
    "fitting",
    "layers",
    "linear",
    "links",
    "losses",
    "metrics",
    "models",
    "pack",
    "savings_scorer",
    "unpack",
]

# These load TFDS, scikit-learn or matplotlib, which a loss has no need of.
_LAZY_MODULES = ("baselines", "datasets", "fitting", "linear", "plots")


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name == "savings_scorer":
        return importlib.import_module(f"{__name__}.classifier.scorer").savings_scorer
    if name == "CostSensitiveClassifier":
        return getattr(importlib.import_module(f"{__name__}.classifier.estimator"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
