"""The scikit-learn interface that the linear estimators share."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from keras_costsens.core import checks
from keras_costsens.core.class_names import have_an_order
from keras_costsens.core.decisions import both_classes
from keras_costsens.core.named_probabilities import with_names
from keras_costsens.linear import cross_validation, newton
from keras_costsens.linear.design_matrix import DesignMatrix, check_block, row_blocks
from keras_costsens.linear.objectives import Objective
from keras_costsens.linear.uncertainty import sandwich

# Values are checked block by block, so that a memory-mapped array is never copied.
_AS_GIVEN = {"accept_sparse": "csr", "dtype": "numeric", "ensure_all_finite": False}


class LinearBinaryClassifier(ClassifierMixin, BaseEstimator):
    """Fits `F(X @ coef + intercept)` by Newton's method. Subclasses give the loss."""

    # With metadata routing on, the groups of an outer cross-validation reach the inner one too.
    __metadata_request__fit: ClassVar = {"groups": True}

    xi: Any
    alpha: Any
    scale_penalty: Any
    cv: Any
    tol: float
    max_iter: int
    random_state: Any

    def _objective(self, xi: Any) -> Objective:
        raise NotImplementedError

    def _xi_grid(self) -> list[Any]:
        return cross_validation.grid(self.xi, "xi", cross_validation.XIS, None)

    def _design(
        self, X: Any, y: np.ndarray, weights: np.ndarray | None, positive: Any, random: Any
    ) -> tuple[DesignMatrix, float]:
        """The data to fit, and what to add to the intercept afterwards."""
        return DesignMatrix(X, y, weights, positive), 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit, after choosing xi and alpha if they are not given.

        Args:
            X: `(N, features)`: a dense, memory-mapped or sparse matrix, or a data frame.
            y: `(N,)`, with two kinds of label. The later in sorted order is class 1.
            sample_weight: `(N,)`, how much each row counts.
            groups: `(N,)`, a key for each row. The folds of `cv` then keep each group whole.

        Returns:
            This estimator.
        """
        xis, alphas = (
            self._xi_grid(),
            cross_validation.grid(self.alpha, "alpha", cross_validation.ALPHAS, 0),
        )
        checks.check_number(self.tol, "tol", above=0)
        checks.check_count(self.max_iter, "max_iter")
        checks.check_choice(self.scale_penalty, "scale_penalty", ("auto", True, False))
        scaled = len(alphas) > 1 if self.scale_penalty == "auto" else self.scale_penalty
        X, y, weights, classes = self._check_data(X, y, sample_weight)
        if groups is not None:
            groups = column_or_1d(groups)
            checks.check_same_length(y=y, groups=groups)
        random = check_random_state(self.random_state)
        design, shift = self._design(X, y, weights, classes[1], random)

        def problem(
            design: DesignMatrix, objective: Objective, alpha: float
        ) -> newton.PenalizedLoss:
            penalty = alpha * (np.ones_like(design.scale) if scaled else design.scale**2)
            return newton.PenalizedLoss(design, objective, np.concatenate([[0], penalty[1:]]))

        def rough_fit(design: DesignMatrix, objective: Objective, alpha: float, start: Any) -> Any:
            return newton.solve(problem(design, objective, alpha), 1e-4, 20, start).beta

        xi, alpha = xis[0], alphas[0]
        if len(xis) * len(alphas) > 1:
            if folds := self._folds(X, y == classes[1], weights, groups, random):
                refine = len(xis) > 1 and isinstance(self.xi, str)
                xi, alpha = cross_validation.choose(
                    folds, self._objective, rough_fit, xis, alphas, refine
                )
            else:  # a class of one example leaves nothing to validate on
                xi = min(xis, key=lambda value: abs(value or 0))
                alpha = min(alphas, key=lambda value: abs(value - 1))
        final = problem(design, self._objective(xi), alpha)
        solution = newton.solve(final, self.tol, self.max_iter)
        uncertainty = sandwich(final, solution.beta)
        self.converged_ = solution.converged and not (uncertainty.separated and alpha == 0)
        if not self.converged_:
            separable = "the classes are separable, so no finite solution exists. Raise `alpha`."
            cause = separable if uncertainty.separated else "raise `alpha` or `max_iter`."
            message = f"No convergence after {solution.iterations} iterations: {cause}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        elif uncertainty.unbounded.any():
            names = [self._names()[index] for index in np.flatnonzero(uncertainty.unbounded)]
            warnings.warn(
                f"The data do not determine the coefficients of {names[:10]}: they bear only on "
                "rows that are fitted with certainty, so their intervals are infinite.",
                ConvergenceWarning,
                stacklevel=2,
            )

        coefficients = design.coefficients(solution.beta)
        self.classes_, self.link_ = classes, final.objective.link
        self.intercept_, self.coef_ = coefficients[:1] + shift, coefficients[None, 1:]
        self.xi_, self.alpha_, self.n_iter_ = xi, alpha, solution.iterations
        self.covariance_, self._determined = uncertainty.covariance, uncertainty.determined
        self._center = design.center
        return self

    def _check_data(self, X: Any, y: Any, weights: Any) -> tuple[Any, Any, Any, np.ndarray]:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        X, y = validate_data(self, X, **_AS_GIVEN), column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        classes = y[:0]
        for rows in row_blocks(X):
            missing = pd.isna(y[rows]) | (np.isinf(y[rows]) if y.dtype.kind == "f" else False)
            if missing.any():
                row = rows.start + missing.argmax()
                raise ValueError(
                    f"`y` must hold no NaN or infinity. Received: {y[row]} in row {row}."
                )
            classes = pd.unique(np.concatenate([classes, pd.unique(y[rows]).astype(y.dtype)]))
            classes = classes.astype(y.dtype)
            if len(classes) > 2:
                break
        check_classification_targets(classes)
        if len(classes) != 2:
            found = "one class" if len(classes) == 1 else "more than two classes"
            raise ValueError(
                f"Only binary classification is supported. `y` has {found}: {classes[:5].tolist()}."
            )
        if weights is not None:
            weights = checks.check_weights(weights, len(y))
        return X, y, weights, np.sort(classes)

    def _folds(
        self, X: Any, positive: np.ndarray, weights: Any, groups: Any, random: Any
    ) -> list[Any]:
        given = np.ones(len(positive), np.int8) if weights is None else weights
        splits, weights = cross_validation.fold_rows(self.cv, positive, given, groups, random)
        folds = []
        for rows, held in splits:
            if len(np.unique(positive[rows][weights[rows] > 0])) == 2:
                design, shift = self._design(X[rows], positive[rows], weights[rows], True, random)
                folds.append(
                    cross_validation.Fold(design, shift, X[held], positive[held], weights[held])
                )
        return folds

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, reset=False, **_AS_GIVEN)
        scores = np.empty(X.shape[0])
        for rows in row_blocks(X):
            check_block(X[rows], rows.start)
            with np.errstate(over="ignore", invalid="ignore"):
                scores[rows] = X[rows] @ self.coef_[0] + self.intercept_[0]
        checks.require(~np.isnan(scores), scores, "X", "small enough to give a score")
        return scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class.

        Args:
            X: `(N, features)`, as for `fit`.

        Returns:
            `(N, 2)`, in the order of `classes_`. For labels such as words, the array knows its
            classes, so that `kc.decide` does not take one for the other.
        """
        scores = self._scores(X)
        probabilities = both_classes(self.link_.inverse(scores)[:, None])
        return with_names(probabilities, self.classes_.tolist())

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class. For the cheaper one, give `predict_proba(X)` to `kc.decide`.

        Args:
            X: `(N, features)`, as for `fit`.

        Returns:
            Labels `(N,)`.
        """
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def confidence_intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Intervals from the sandwich covariance, which holds under a wrong link too.

        They take xi and alpha as given, and leave out the bias of a penalty. One that the data do
        not determine, as for a repeated column or a fit that did not converge, is infinite.

        Args:
            level: The share of such intervals that are to cover the truth.

        Returns:
            `estimate`, `std_error`, `lower` and `upper`, for the intercept and each coefficient.
        """
        check_is_fitted(self, "coef_")
        if not 0 < checks.check_number(level, "level") < 1:
            raise ValueError(f"`level` must be between 0 and 1. Received: level={level}.")
        estimate = np.concatenate([self.intercept_, self.coef_[0]])
        error = np.sqrt(np.abs(np.diag(self.covariance_)))
        error = np.where(self._determined & self.converged_, error, np.inf)
        margin = special.ndtri((1 + level) / 2) * error
        columns = {"estimate": estimate, "std_error": error}
        columns |= {"lower": estimate - margin, "upper": estimate + margin}
        return pd.DataFrame(columns, index=self._names())

    def _names(self) -> list[str]:
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        return ["intercept", *names]

    def to_keras(self, dtype: str = "float32") -> Any:
        """The same model in Keras.

        Args:
            dtype: Of its inputs and weights.

        Returns:
            A `keras.Model` from raw features to the probability of class 1, `(N, 1)`.
        """
        check_is_fitted(self, "coef_")
        if not have_an_order(self.classes_.tolist()):
            raise ValueError(
                "A Keras model gives the probability of class 1, and nothing says which of "
                f"{self.classes_.tolist()} that is. Fit on labels that are True for that class."
            )
        from keras_costsens.models.linear_model import linear_model  # only this method needs Keras

        return linear_model(self.coef_, self.intercept_, self._center, self.link_, dtype)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags
