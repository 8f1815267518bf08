"""What Keras's own metrics take. One may be given as an object, as a function or by its name."""

import re
from typing import Any

import keras

from keras_costsens._keras import internals

# The classes of two-class metrics that do not say so in their names.
CONFUSION_METRICS = (
    keras.metrics.AUC,
    keras.metrics.FalseNegatives,
    keras.metrics.FalsePositives,
    keras.metrics.Precision,
    keras.metrics.PrecisionAtRecall,
    keras.metrics.Recall,
    keras.metrics.RecallAtPrecision,
    keras.metrics.SensitivityAtSpecificity,
    keras.metrics.SpecificityAtSensitivity,
    keras.metrics.TrueNegatives,
    keras.metrics.TruePositives,
)


def label_form(metric: keras.metrics.Metric) -> str | None:
    """The labels that a stock class or function takes: "sparse", "binary" or "categorical"."""
    if isinstance(metric, CONFUSION_METRICS):
        return "binary"
    function = internals.wrapped_function(metric)
    function = getattr(function, "func", function)  # of a functools.partial
    for source in (*type(metric).__mro__, function, type(function)):
        if getattr(source, "__module__", "").startswith("keras."):
            name = getattr(source, "__name__", "").lower()
            for form in ("sparse", "binary", "categorical"):
                if form in name:
                    return form
            if "divergence" in name:
                return "categorical"
    return None


def is_stock(metric: Any) -> bool:
    """Whether it is Keras's own, and no wrapper of a user's function."""
    if isinstance(metric, str):
        return True
    function = internals.wrapped_function(metric) or metric
    return (getattr(function, "__module__", None) or "").startswith("keras.")


def goes_by_order(metric: Any) -> bool:
    """Whether it only asks which of several classes score highest, as an accuracy does."""
    if isinstance(metric, keras.metrics.FBetaScore):
        return metric.threshold is None
    name = _name_of(metric)
    return bool(re.search("acc|iou", name)) and "binary" not in name


def wants_logits(metric: Any) -> bool:
    function = internals.wrapped_function(metric)
    if function is None:
        is_object = isinstance(metric, keras.metrics.Metric | keras.losses.Loss)
        return is_object and bool(metric.get_config().get("from_logits"))
    # The configuration of a wrapped function cannot be asked for unless it can be saved.
    options = {**getattr(function, "keywords", {}), **internals.wrapped_arguments(metric)}
    return bool(options.get("from_logits") or getattr(function, "from_logits", False))


def takes_raw_scores(metric: Any) -> bool:
    """Whether it is a hinge, or has a threshold that is no probability, as 0 is for logits."""
    threshold = getattr(metric, "init_thresholds", getattr(metric, "threshold", None))
    if threshold is None:
        return "hinge" in _name_of(metric)
    return not any(0 < each < 1 for each in keras.tree.flatten(threshold))


def _name_of(metric: Any) -> str:
    """That of its class and of its function, in lower case."""
    if isinstance(metric, str):
        return metric.lower()
    function = internals.wrapped_function(metric) or metric
    function = getattr(function, "func", function)  # of a functools.partial
    return (type(metric).__name__ + getattr(function, "__name__", "")).lower()
