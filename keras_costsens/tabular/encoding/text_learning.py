"""Recognising free text, and learning from its words out of fold."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from pyarrow import compute
from scipy import sparse, special, stats

from keras_costsens._utils.threads import one_blas_thread, thread_limit
from keras_costsens.tabular.encoding import words
from keras_costsens.tabular.encoding.levels import MISSING, UNSEEN, new_key
from keras_costsens.tabular.encoding.target_encoding import MOST_ONE_HOT_LEVELS, Targets
from keras_costsens.tabular.encoding.trial_trees import is_clear_gain
from keras_costsens.tabular.io.cells.spelling import Categories
from keras_costsens.tabular.io.rounding import FEWEST_ALIKE

_FEWEST_WORDS = 2.2  # in a text, on average; people's names have fewer
_SAMPLE = 2000
_STOCK_ROWS = 20
_PRIOR_ROWS = 10
_MOST_TERMS = 100_000
_MOST_WEIGHTS = 1_500_000
_STRENGTHS = (0.25, 1, 4, 16, 64, 256)  # scikit-learn's C, the inverse of the penalty
_LEAST_LIKELIHOOD = 1e-6


def is_text(cells: Any) -> bool:
    """Whether a column has many values, which have more words on average than a name has."""
    if not isinstance(cells, Categories):
        return False
    (present,) = np.nonzero(cells.counts())
    if len(present) <= MOST_ONE_HOT_LEVELS:
        return False
    sample = [cells.levels[code] for code in present[:: len(present) // _SAMPLE + 1]]
    # The parts of a code, a path or an e-mail address are no words.
    has_spaces = np.mean([" " in text or not text.isascii() for text in sample]) > 0.5
    lengths = compute.list_value_length(words.words_of(sample)).to_numpy()
    return bool(has_spaces and lengths.mean() >= _FEWEST_WORDS)


def whole_values_help(cells: Categories, labels: np.ndarray) -> bool:
    """Whether the label goes with the text being missing, or being one of a few stock phrases."""
    counts = cells.counts()
    kinds = cells.lookup(np.where(counts >= _STOCK_ROWS, np.arange(len(counts)), UNSEEN), MISSING)
    table = stats.contingency.crosstab(kinds, labels).count
    return bool(stats.chi2_contingency(table).pvalue < 0.01)


class FoldMasks(NamedTuple):
    """Masks of the rows that are held out, and of those that their model learns from."""

    held: np.ndarray
    training: np.ndarray


class _Regression(NamedTuple):
    coefficients: np.ndarray  # (terms, outputs)
    bias: np.ndarray

    def logits(self, matrix: Any) -> np.ndarray:
        return matrix @ self.coefficients + self.bias


class LearntText(NamedTuple):
    """A model for new rows, the training rows' scores out of fold, and what those gain in nats."""

    model: words.TextModel
    scores: np.ndarray
    gain: float


def learn_text(
    column: str, cells: Categories, targets: Targets, folds: Sequence[FoldMasks]
) -> LearntText | None:
    """None unless the words clearly help, out of fold. Missing texts have no part in that."""
    key = new_key(cells)
    outputs = 1 if targets.classes == 2 else targets.classes
    vocabulary, idf, matrix = _terms(cells, key, outputs)
    present = cells.codes >= 0
    folds = [FoldMasks(fold.held & present, fold.training & present) for fold in folds]
    folds = [fold for fold in folds if fold.held.any()]
    if not len(vocabulary):
        return None
    workers = thread_limit()
    with warnings.catch_warnings(), one_blas_thread(), ThreadPoolExecutor(workers) as pool:
        warnings.simplefilter("ignore")  # of a search that ends at the precision of float32
        strength = _best_strength(matrix, targets, folds[-1])
        row_sets = [*(fold.training for fold in folds), present]
        *by_fold, whole = pool.map(lambda rows: _fit(matrix, targets, rows, strength), row_sets)
    logits = np.empty((len(cells), outputs))
    for fold, regression in zip(folds, by_fold, strict=True):
        logits[fold.held] = regression.logits(matrix[fold.held])
    # Rows without a known term would differ only by their folds, which trees would take for a sign.
    logits[np.diff(matrix.indptr) == 0] = whole.bias
    ratios = _likelihoods(logits, targets.labels) / _rates(targets, present)[targets.labels]
    gains = (targets.weights * np.log(ratios))[present]
    if not is_clear_gain(gains, errors=3):
        return None
    rates = _rates(targets, ~present)
    if_missing = np.log(rates[1:] / rates[0] if outputs == 1 else rates)
    logits[~present] = if_missing
    model = words.TextModel(
        column=column,
        key=key,
        terms=words.packed(vocabulary, "<i8"),
        weights=words.packed(np.column_stack([idf, whole.coefficients]), "<f2"),
        bias=whole.bias.tolist(),
        if_missing=if_missing.tolist(),
    )
    return LearntText(model, words.scores_from(logits), float(gains.sum()))


def _rates(targets: Targets, rows: np.ndarray) -> np.ndarray:
    """Of the classes among these rows, drawn toward those among all if they are few."""
    overall = np.bincount(targets.labels, targets.weights, targets.classes) + 0.5
    counts = np.bincount(targets.labels[rows], targets.weights[rows], targets.classes)
    counts = counts + _PRIOR_ROWS * overall / overall.sum()
    return counts / counts.sum()


def term_matrix(cells: Categories) -> Any:
    """Each row's TF-IDF, as a sparse matrix; None if every term is rare."""
    return _terms(cells, new_key(cells), outputs=1)[2]


def quick_probabilities(matrix: Any, labels: np.ndarray, held: np.ndarray) -> np.ndarray:
    """For the `held` rows, from one regression on the others with a middling penalty."""
    targets = Targets(labels, np.ones(len(labels)), labels.max() + 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _probabilities(_fit(matrix, targets, ~held, strength=4).logits(matrix[held]))


def _terms(cells: Categories, key: str, outputs: int) -> tuple[np.ndarray, np.ndarray, Any]:
    """The vocabulary, its inverse document frequencies, and each row's TF-IDF if there is one."""
    texts = [*cells.levels, ""]
    owners, hashes = words.terms_of(texts, key)
    vocabulary, idf = _vocabulary(owners, hashes, np.append(cells.counts(), 0), outputs)
    if not len(vocabulary):
        return vocabulary, idf, None
    matrix = words.tf_idf(owners, hashes, len(texts), vocabulary, idf)[cells.codes]
    return vocabulary, idf, matrix.astype(np.float32)  # which more than halves the time to fit


def _vocabulary(
    owners: np.ndarray, hashes: np.ndarray, counts: np.ndarray, outputs: int
) -> tuple[np.ndarray, np.ndarray]:
    """The terms that enough rows have, and their inverse document frequencies."""
    terms, places = np.unique(hashes, return_inverse=True)
    rows = counts @ words.occurrences(owners, places, (len(counts), len(terms)))
    commonest = np.argsort(-rows, kind="stable")[: min(_MOST_TERMS, _MOST_WEIGHTS // outputs)]
    kept = np.sort(commonest[rows[commonest] >= FEWEST_ALIKE])
    idf = 1 + np.log((1 + counts.sum()) / (1 + rows[kept]))
    return terms[kept], idf.astype(np.float16).astype(np.float64)


def _best_strength(matrix: Any, targets: Targets, fold: FoldMasks) -> float:
    """The penalty is eased for as long as that lowers the log loss of one fold."""
    best = _STRENGTHS[0]
    least = np.inf
    for strength in _STRENGTHS:
        logits = _fit(matrix, targets, fold.training, strength).logits(matrix[fold.held])
        likelihoods = _likelihoods(logits, targets.labels[fold.held])
        loss = -np.average(np.log(likelihoods), weights=targets.weights[fold.held])
        if loss >= least:
            break
        best = strength
        least = loss
    return best


def _fit(matrix: Any, targets: Targets, rows: np.ndarray, strength: float) -> _Regression:
    """An empty row of each class keeps all of them present."""
    from sklearn.linear_model import LogisticRegression  # large, and `evaluate` does not need it

    classes = np.arange(targets.classes)
    empty = sparse.csr_array((len(classes), matrix.shape[1]), dtype=matrix.dtype)
    labels = np.append(targets.labels[rows], classes)
    weights = np.append(targets.weights[rows], np.full(len(classes), 0.5))
    # The tolerance is on the mean gradient, to which a rare word adds little in a long table.
    tolerance = min(1e-4, 1 / len(labels))
    model = LogisticRegression(C=strength, solver="newton-cg", tol=tolerance, max_iter=30)
    model.fit(sparse.vstack([matrix[rows], empty]), labels, weights)
    return _Regression(model.coef_.T, model.intercept_)


def _probabilities(logits: np.ndarray) -> np.ndarray:
    if logits.shape[1] == 1:
        logits = np.column_stack([np.zeros(len(logits)), logits])
    return special.softmax(logits, axis=1)


def _likelihoods(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    own = _probabilities(logits)[np.arange(len(labels)), labels]
    return np.maximum(own, _LEAST_LIKELIHOOD)
