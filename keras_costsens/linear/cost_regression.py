"""The single-layer model of Hepburn et al., PMLR 94 (2018), as a scikit-learn estimator."""

import dataclasses
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from keras_costsens.core import checks
from keras_costsens.core.class_names import have_an_order
from keras_costsens.core.decisions import bayes_rule
from keras_costsens.core.estimator_mixin import CostsMixin, read_targets
from keras_costsens.core.leaking_costs import refuse_leaking_costs
from keras_costsens.core.named_cost_matrix import CostMatrix
from keras_costsens.core.named_probabilities import with_names
from keras_costsens.linear import cross_validation
from keras_costsens.linear.cost_fit import (
    Features,
    Rows,
    Setting,
    Solver,
    log_probabilities,
    plainest,
)
from keras_costsens.links import Logit

_NS = (None, 4, 8)
_ALPHAS = (100.0, 10.0, 1.0)


class CostSensitiveRegression(CostsMixin, ClassifierMixin, BaseEstimator):
    """A linear model, for two classes or many, fitted for the cheapest decisions.

    Where the truth is not linear, no line fits everywhere. Logistic regression fits best where
    most rows are. EDBD fits best where the decision is close and the stakes are high, and its
    probabilities may be further off elsewhere. The fit starts from the logistic solution.

    Args:
        n: The sharpness of EDBD; None for logistic regression; or a list to choose from, by the
            cost in cross-validation. `"auto"` is `[None, 4, 8]`. Logistic regression with an
            `alpha` of 1 is kept unless another setting is cheaper by a standard error.
        alpha: Half of it multiplies the squared coefficients of the standardised columns, beside
            the summed loss. Or a list to choose from, with n; `"auto"` is `[100, 10, 1]`.
        log_weight: Adds this much cross entropy to EDBD, once that is scaled to the same size.
        fit_intercept: False for scores that are 0 where all features are.
        cv: A number of stratified folds, or a scikit-learn splitter.
        max_iter: Of L-BFGS.
        random_state: Fixes the folds.
        pos_label: The positive one of two classes, which is class 1 in `costs`.
        trust_costs: Go on where the costs seem to give the label away, but are known in time.

    Attributes:
        coef_: `(K, features)` in the order of `classes_`; for two, `(1, features)` for the later.
        intercept_: `(K,)` or `(1,)`.
        n_: The n that was chosen, or None for logistic regression.
        alpha_: The penalty that was chosen.

    Example:
        >>> import keras_costsens as kc
        >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 0, 1]
        >>> model = kc.linear.CostSensitiveRegression(n=4, alpha=0.1)
        >>> model.fit(X, y, [[0, 5], [1, 0]]).predict(X).tolist()
        [0, 0, 0, 1, 1, 1]

    Reference:
        Hepburn et al., PMLR 94 (2018), Eq. 13 and 18.
    """

    __metadata_request__fit: ClassVar = {"costs": True, "groups": True}
    __metadata_request__predict: ClassVar = {"costs": True}

    def __init__(
        self,
        n: Any = "auto",
        alpha: Any = "auto",
        *,
        log_weight: float = 0.1,
        fit_intercept: bool = True,
        cv: Any = 5,
        max_iter: int = 1000,
        random_state: Any = 0,
        pos_label: Any = None,
        trust_costs: bool = False,
    ) -> None:
        self.n = n
        self.alpha = alpha
        self.log_weight = log_weight
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.max_iter = max_iter
        self.random_state = random_state
        self.pos_label = pos_label
        self.trust_costs = trust_costs

    def fit(
        self, X: Any, y: Any, costs: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Fit, after choosing n and alpha if they are not given.

        Args:
            X: Numbers `(N, features)`, in any units: an array, a sparse matrix or a data frame.
            y: Labels `(N,)`.
            costs: `(D, K)` or `(N, D, K)`, as for `CostSensitiveClassifier` but without formulas.
                By default every mistake costs 1.
            sample_weight: `(N,)`, how much each row counts.
            groups: `(N,)`, a key for each row. The folds of `cv` then keep each group whole.

        Returns:
            This estimator.
        """
        given_ns = cross_validation.listed(self.n, _NS)
        ns = [n if n is None else checks.check_number(n, "n", above=1) for n in given_ns]
        alphas = cross_validation.grid(self.alpha, "alpha", _ALPHAS, 0)
        log_weight = checks.check_number(self.log_weight, "log_weight", at_least=0)
        solver = Solver(
            log_weight, self.fit_intercept, checks.check_count(self.max_iter, "max_iter")
        )
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        classes, labels, own_costs = read_targets(y, costs, self.pos_label, X.shape[0])
        weights = np.ones(len(labels))
        if sample_weight is not None:
            weights = checks.check_weights(sample_weight, len(labels)).astype(np.float64)
        if len(np.unique(labels[weights > 0])) < 2:
            raise ValueError("`y` has at most one class whose weight is not zero. A fit needs two.")
        if not self.trust_costs:
            counted = np.where(weights > 0, labels, -1)
            refuse_leaking_costs(counted, own_costs.values, classes=classes.tolist())

        scaler = StandardScaler(with_mean=False).fit(X, sample_weight=weights)
        center = scaler.mean_ if self.fit_intercept else np.zeros(X.shape[1])
        features = Features.standardised(X, center, scaler.scale_)
        rows = Rows(features, labels, weights, own_costs.values)
        setting = self._choose(solver, rows, groups, ns, alphas)
        result = solver.solve(rows, Setting(None, setting.alpha))
        if setting.n is not None:
            result = solver.solve(rows, setting, result.x)
        if result.nit >= self.max_iter:
            message = f"No convergence after {result.nit} iterations: raise `alpha` or `max_iter`."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

        self._learn_classes(classes, own_costs, costs is not None)
        self._center = center
        self.coef_ = self._sign * result.x[1:].T / scaler.scale_
        self.intercept_ = self._sign * result.x[0] - self.coef_ @ self._center
        self.n_, self.alpha_, self.n_iter_ = setting.n, setting.alpha, result.nit
        return self

    def _choose(
        self, solver: Solver, rows: Rows, groups: Any, ns: list[Any], alphas: list[float]
    ) -> Setting:
        if groups is not None:
            groups = column_or_1d(groups)
            checks.check_same_length(y=rows.labels, groups=groups)
        if len(ns) * len(alphas) > 1:
            random = check_random_state(self.random_state)
            splits, weights = cross_validation.fold_rows(
                self.cv, rows.labels, rows.weights, groups, random
            )
            thinned = dataclasses.replace(rows, weights=weights)
            folds = [
                (thinned.subset(kept), thinned.subset(held))
                for kept, held in splits
                if weights[kept].any()
            ]
            if folds:
                return solver.choose(folds, ns, alphas)
        # There is nothing to choose, or a class of one example leaves nothing to validate on.
        return plainest(ns, alphas)

    @property
    def _sign(self) -> int:
        """-1 where `pos_label` has put two classes in another order than that of `classes_`."""
        return 1 if self._cost_classes[0] == self.classes_[0] else -1

    def _probabilities(self, X: Any) -> np.ndarray:
        """In the order of the costs' columns."""
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self._sign * (X @ self.coef_.T + self.intercept_)
        checks.require(np.isfinite(scores), scores, "X", "small enough to give a score")
        return np.exp(log_probabilities(scores))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class.

        Args:
            X: `(N, features)`, as for `fit`.

        Returns:
            `(N, K)`, in the order of `classes_`. For labels such as words, the array knows its
            classes, so that `kc.decide` does not take one for another.
        """
        probabilities = self._probabilities(X)[:, :: self._sign]
        return with_names(probabilities, self.classes_.tolist(), self.pos_label)

    def predict(self, X: Any, costs: Any = None) -> np.ndarray:
        """The cheapest decision for each row.

        Args:
            X: `(N, features)`, as for `fit`.
            costs: As for `fit`. By default the one matrix given to `fit`.

        Returns:
            `(N,)`: the names that a cost frame gave; or else labels for a square matrix, and row
            numbers for any other.
        """
        decisions, used = self._decide(X, costs, "predict")
        return self._names_in(used)[decisions]

    def _decide(self, X: Any, costs: Any, method: str) -> tuple[np.ndarray, CostMatrix]:
        probabilities, used = self._probabilities(X), self._matched(costs, method)
        checks.check_cost_shape(used.values.shape, probabilities.shape[:1])
        return bayes_rule(probabilities, used.values), used

    def to_keras(self, dtype: str = "float32") -> Any:
        """The same model in Keras.

        Args:
            dtype: Of its inputs and weights.

        Returns:
            A `keras.Model` from raw features to probabilities: `(N, 1)` for the positive one of
            two classes, or `(N, K)` in the order of `classes_`.
        """
        check_is_fitted(self, "coef_")
        classes = self.classes_.tolist()
        if len(classes) == 2 and self.pos_label is None and not have_an_order(classes):
            raise ValueError(
                "A Keras model gives the probability of class 1, and nothing says which of "
                f"{classes} that is. Name it as `pos_label`."
            )
        from keras_costsens.models.linear_model import linear_model  # only this method needs Keras

        coefficients, intercepts = self._sign * self.coef_, self._sign * self.intercept_
        link = Logit() if len(classes) == 2 else None
        return linear_model(coefficients, intercepts, self._center, link, dtype)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
