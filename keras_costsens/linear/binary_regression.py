"""GEV-canonical regression, and the six methods that its paper compares it with."""

from typing import Any

import numpy as np

from keras_costsens import links
from keras_costsens.core import checks
from keras_costsens.linear.binary_base import LinearBinaryClassifier
from keras_costsens.linear.design_matrix import DesignMatrix
from keras_costsens.linear.objectives import Canonical, LogLoss, Objective


class GEVCanonicalRegression(LinearBinaryClassifier):
    """Probabilities for a rare class, with an asymmetric link and a convex loss.

    Minimises `sum(sample_weight * loss) + alpha / 2 * ||coef||^2`, where the loss is
    `kc.losses.GEVCanonical(xi)` (Agarwal et al., PMLR 32, 2014).

    Args:
        xi: The shape of the link: a number, a list to choose from, or `"auto"` for -1 to 1.5.
        alpha: The penalty, which spares the intercept: a number, a list, or `"auto"`.
        scale_penalty: Penalise the coefficients of the standardised columns, so that units do not
            matter. `"auto"` does so when alpha is chosen, and penalises `coef_` when it is given.
        cv: Validation data for choosing: a number of stratified folds, a scikit-learn splitter, or
            a list of (training, validation) rows. The final fit uses all rows.
        tol: Bound on the gradient of the mean loss, in standardised columns.
        max_iter: The most Newton steps.
        random_state: Fixes the folds.

    Attributes:
        coef_: `(1, n_features)`, for the columns as given.
        intercept_: `(1,)`.
        xi_, alpha_, link_: What was given or chosen.
        n_iter_, converged_: Of the final fit.
        covariance_: The sandwich covariance of the intercept and then the coefficients.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> X = np.random.default_rng(0).normal(size=(2000, 2))
        >>> y = X[:, 0] + np.random.default_rng(1).gumbel(size=2000) > 4
        >>> kc.linear.GEVCanonicalRegression(xi=0, alpha=0).fit(X, y).predict_proba(X).shape
        (2000, 2)
    """

    def __init__(
        self,
        xi: Any = "auto",
        alpha: Any = "auto",
        *,
        scale_penalty: Any = "auto",
        cv: Any = 5,
        tol: float = 1e-8,
        max_iter: int = 100,
        random_state: Any = 0,
    ) -> None:
        self.xi = xi
        self.alpha = alpha
        self.scale_penalty = scale_penalty
        self.cv = cv
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def _objective(self, xi: Any) -> Objective:
        return Canonical(links.GEV(xi))


class BinaryRegression(LinearBinaryClassifier):
    """Log-loss regression with a choice of link, on the solver of `GEVCanonicalRegression`.

    Args:
        link: `"logit"`, `"probit"`, `"cloglog"`, `"gev"` (GEV-log, with the shape `xi`), or one of
            `kc.links`.
        alpha: The penalty, which spares the intercept: a number, a list, or `"auto"`.
        xi: For `"gev"`: a number, a list to choose from, or `"auto"`.
        balance: For the logit link: `"undersample"` drops rows of the larger class until the two
            are level, and `"weight"` weighs them level. The intercept is then corrected, as by
            `correct_prior`, so that the probabilities are those of the data as given.
        scale_penalty: As for `GEVCanonicalRegression`, whose attributes this has too.
        cv: A number of stratified folds, a scikit-learn splitter, or a list of splits.
        tol: Bound on the gradient of the mean loss, in standardised columns.
        max_iter: The most Newton steps.
        random_state: Fixes the folds and the undersampling.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> X = np.random.default_rng(0).normal(size=(2000, 2))
        >>> y = X[:, 0] + np.random.default_rng(1).gumbel(size=2000) > 4
        >>> kc.linear.BinaryRegression("probit").fit(X, y).coef_.shape
        (1, 2)
    """

    def __init__(
        self,
        link: Any = "logit",
        alpha: Any = "auto",
        *,
        xi: Any = "auto",
        balance: str | None = None,
        scale_penalty: Any = "auto",
        cv: Any = 5,
        tol: float = 1e-8,
        max_iter: int = 100,
        random_state: Any = 0,
    ) -> None:
        self.link = link
        self.balance = balance
        self.xi = xi
        self.alpha = alpha
        self.scale_penalty = scale_penalty
        self.cv = cv
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def _xi_grid(self) -> list[Any]:
        if self.link == "gev":
            return super()._xi_grid()
        return [getattr(links.get(self.link), "xi", None)]

    def _objective(self, xi: Any) -> Objective:
        link = links.get(self.link) if xi is None else links.GEV(xi)
        return Canonical(link) if isinstance(link, links.Logit) else LogLoss(link)

    def _design(
        self, X: Any, y: np.ndarray, weights: np.ndarray | None, positive: Any, random: Any
    ) -> tuple[DesignMatrix, float]:
        checks.check_choice(self.balance, "balance", (None, "undersample", "weight"))
        if self.balance and self.link not in ("logit", links.Logit()):
            raise ValueError(
                f"`balance` needs the logit link, for its correction. Received: link={self.link!r}."
            )
        given = DesignMatrix(X, y, weights, positive)
        if self.balance is None:
            return given, 0.0
        totals = given.class_totals
        if self.balance == "weight":
            balanced = DesignMatrix(X, y, weights, positive, tuple(given.total / 2 / totals))
        else:
            kept = np.ones(len(y)) if weights is None else weights.astype(np.float64)
            larger = np.flatnonzero(((y == positive) == totals.argmax()) & (kept > 0))
            count = max(round(len(larger) * totals.min() / totals.max()), 1)
            kept[random.permutation(larger)[count:]] = 0
            balanced = DesignMatrix(X, y, kept, positive)
        true_odds, trained_odds = (
            totals[1] / totals[0],
            balanced.class_totals[1] / balanced.class_totals[0],
        )
        return balanced, float(np.log(true_odds / trained_odds))
