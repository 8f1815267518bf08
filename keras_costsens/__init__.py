"""Train, decide and export with example-dependent costs in Keras.

Each name is loaded when it is first used, so that deciding never waits for Keras.
"""

import importlib
from typing import TYPE_CHECKING, Any

import wrapt

from keras_costsens._utils.version import VERSION

if TYPE_CHECKING:
    from keras_costsens import (
        baselines,
        callbacks,
        costs,
        datasets,
        fitting,
        layers,
        linear,
        links,
        losses,
        metrics,
        models,
    )
    from keras_costsens import plots as plots
    from keras_costsens import spark as spark
    from keras_costsens.calibration.calibrator import Calibrator
    from keras_costsens.decisions import decide, expected_cost
    from keras_costsens.evaluation import evaluate
    from keras_costsens.exporting.dispatch import export
    from keras_costsens.limits.allocation import Limit, allocate
    from keras_costsens.losses import BD, CDCE, CE, EDBD, EDCE, ExpectedCost, GEVCanonical, GEVLog
    from keras_costsens.reports.scores import report
    from keras_costsens.tabular.api import compare, evaluate_scores, fit, load
    from keras_costsens.tabular.estimator.classifier import CostSensitiveClassifier
    from keras_costsens.tabular.estimator.scorer import savings_scorer
    from keras_costsens.tabular.io.reading import read_table
    from keras_costsens.tabular.problem.statement import Problem
    from keras_costsens.targets import pack, unpack
    from keras_costsens.trained.assessing import assess
    from keras_costsens.trained.calibrating import calibrate

__version__ = VERSION

__all__ = [
    "BD",
    "CDCE",
    "CE",
    "EDBD",
    "EDCE",
    "Calibrator",
    "CostSensitiveClassifier",
    "ExpectedCost",
    "GEVCanonical",
    "GEVLog",
    "Limit",
    "Problem",
    "allocate",
    "assess",
    "baselines",
    "calibrate",
    "callbacks",
    "compare",
    "costs",
    "datasets",
    "decide",
    "evaluate",
    "evaluate_scores",
    "expected_cost",
    "export",
    "fit",
    "fitting",
    "layers",
    "linear",
    "links",
    "load",
    "losses",
    "metrics",
    "models",
    "pack",
    "read_table",
    "report",
    "savings_scorer",
    "unpack",
]

_NEEDING_EXTRAS = ("plots", "spark")  # so `import *` leaves them out
# Where each function and class is defined. The other names are modules.
_HOMES = {
    "BD": "losses",
    "CDCE": "losses",
    "CE": "losses",
    "EDBD": "losses",
    "EDCE": "losses",
    "Calibrator": "calibration.calibrator",
    "CostSensitiveClassifier": "tabular.estimator.classifier",
    "ExpectedCost": "losses",
    "GEVCanonical": "losses",
    "GEVLog": "losses",
    "Limit": "limits.allocation",
    "Problem": "tabular.problem.statement",
    "allocate": "limits.allocation",
    "assess": "trained.assessing",
    "calibrate": "trained.calibrating",
    "compare": "tabular.api",
    "decide": "decisions",
    "evaluate": "evaluation",
    "evaluate_scores": "tabular.api",
    "expected_cost": "decisions",
    "export": "exporting.dispatch",
    "fit": "tabular.api",
    "load": "tabular.api",
    "pack": "targets",
    "read_table": "tabular.io.reading",
    "report": "reports.scores",
    "savings_scorer": "tabular.estimator.scorer",
    "unpack": "targets",
}
# The modules whose classes a .keras file can name.
_REGISTERING = (
    "losses.bregman",
    "losses.comparisons",
    "losses.gev",
    "metrics.costs",
    "metrics.on_labels",
    "layers",
    "models.calibrated",
    "trained.pipeline",
    "tabular.model.keras_form.blended",
)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]
    if name in __all__ or name in _NEEDING_EXTRAS:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _register_classes(keras: Any) -> None:
    """Runs as soon as Keras is loaded, by anyone, so that `load_model` finds the classes.

    It may run inside one of these very modules. So each of them, and each package above them,
    imports Keras before anything of ours, and none takes a name from another's `__init__`.
    """
    for module in _REGISTERING:
        importlib.import_module(f"{__name__}.{module}")


wrapt.register_post_import_hook(_register_classes, "keras")
