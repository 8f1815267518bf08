"""The seven methods of Agarwal et al. (2014), in the order of their table."""

from typing import Any

from keras_costsens.linear import BinaryRegression, GEVCanonicalRegression


def methods(**options: Any) -> dict[str, Any]:
    return {
        "logistic": BinaryRegression("logit", **options),
        "probit": BinaryRegression("probit", **options),
        "cloglog": BinaryRegression("cloglog", **options),
        "undersampled": BinaryRegression(balance="undersample", **options),
        "weighted": BinaryRegression(balance="weight", **options),
        "GEV-log": BinaryRegression("gev", **options),
        "GEV-canonical": GEVCanonicalRegression(**options),
    }
