"""Free text as the input of a linear model: TF-IDF of its words, and of pairs of them.

The terms are stored as keyed hashes, as many categories are, so that a folder holds no one's words.
"""

import base64
import dataclasses
import functools
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from keras_costsens.tabular.encoding.levels import hash_of
from keras_costsens.tabular.io.cells.spelling import Categories

# These scripts are written without spaces, so each of their characters counts as a word.
SPACELESS = ("Han", "Hiragana", "Katakana", "Thai", "Khmer", "Lao", "Myanmar")
# A model's scores are coded in even bins over this range, so that trees can start from them.
SCORE_EDGES = np.linspace(-16.0, 16.0, 17)


def spacing(spaceless: Sequence[str]) -> list[tuple[str, str]]:
    """The patterns that part the words of tidy text, by RE2 here and in exported models."""
    characters = "".join(rf"\p{{{script}}}" for script in spaceless)
    return [(r"[^\pL\pM\pN]+", " "), (f"[{characters}]", r" \0 ")]


def words_of(texts: list[str], spaceless: Sequence[str] = SPACELESS) -> pa.ListArray:
    spaced = pa.array(texts, pa.large_string())
    for pattern, replacement in spacing(spaceless):
        spaced = compute.replace_substring_regex(spaced, pattern, replacement)
    return compute.ascii_split_whitespace(compute.ascii_trim_whitespace(spaced))


def terms_of(
    texts: list[str], key: str, spaceless: Sequence[str] = SPACELESS
) -> tuple[np.ndarray, np.ndarray]:
    """For each word and each pair of neighbours: the place of its text, and its hash."""
    lists = words_of(texts, spaceless)
    words = lists.flatten()
    owners = compute.list_parent_indices(lists).to_numpy()
    (firsts,) = np.nonzero(owners[1:] == owners[:-1])
    space = pa.scalar(" ", pa.large_string())
    pairs = compute.binary_join_element_wise(words.take(firsts), words.take(firsts + 1), space)
    terms = pa.concat_arrays([words, pairs])
    is_term = compute.binary_length(terms).to_numpy() > 0
    distinct = terms.filter(pa.array(is_term)).dictionary_encode()
    hashes = np.array([hash_of(term, key) for term in distinct.dictionary.to_pylist()], np.int64)
    return np.concatenate([owners, owners[firsts]])[is_term], hashes[distinct.indices.to_numpy()]


def tf_idf(
    owners: np.ndarray, hashes: np.ndarray, texts: int, vocabulary: np.ndarray, idf: np.ndarray
) -> Any:
    """A sparse matrix with a row of length 1 for each text, in which a term counts once."""
    places = np.searchsorted(vocabulary, hashes).clip(max=len(vocabulary) - 1)
    is_known = vocabulary[places] == hashes
    matrix = occurrences(owners[is_known], places[is_known], (texts, len(idf)))
    lengths = np.sqrt(matrix @ idf**2)
    matrix.data = idf[matrix.indices] / lengths.repeat(np.diff(matrix.indptr))
    return matrix


def occurrences(texts: np.ndarray, terms: np.ndarray, shape: tuple[int, int]) -> Any:
    """A sparse matrix with a 1 wherever a text has a term, however often."""
    from scipy import sparse  # slow to import, for the models without text

    matrix = sparse.csr_array((np.ones(len(texts)), (texts, terms)), shape)
    matrix.sum_duplicates()  # SciPy 1.13 leaves them apart
    matrix.data[:] = 1
    return matrix


def scores_from(logits: Any, xp: Any = np) -> Any:
    """Of two classes, the one logit. Of more, the logarithms of their probabilities."""
    if logits.shape[-1] == 1:
        return logits
    shifted = logits - xp.max(logits, axis=-1, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=-1, keepdims=True))


@dataclasses.dataclass(frozen=True)
class TextModel:
    """A logistic regression on the terms of one column. Its arrays are packed into text.

    Attributes:
        key: Of the hashes.
        terms: Their sorted hashes, as int64.
        weights: For each term, its inverse document frequency and its coefficients, as float16.
        bias: One for two classes, and otherwise one for each.
        if_missing: The logits of a missing text, likewise.
        spaceless: The scripts whose characters it takes as words.
    """

    column: str
    key: str
    terms: str
    weights: str
    bias: list[float]
    if_missing: list[float]
    spaceless: Sequence[str] = SPACELESS

    @functools.cached_property
    def vocabulary(self) -> np.ndarray:
        return _unpacked(self.terms, "<i8")

    @functools.cached_property
    def table(self) -> np.ndarray:
        """The `weights`, `(terms, 1 + outputs)`."""
        shape = len(self.vocabulary), 1 + len(self.bias)
        return _unpacked(self.weights, "<f2").reshape(shape).astype(np.float64)

    def scores(self, cells: Categories) -> np.ndarray:
        """`(N, outputs)`."""
        texts = cells.levels
        terms = terms_of(texts, self.key, self.spaceless)
        matrix = tf_idf(*terms, len(texts), self.vocabulary, self.table[:, 0])
        logits = matrix @ self.table[:, 1:] + self.bias
        return scores_from(np.vstack([logits, self.if_missing]))[cells.codes]


def packed(array: np.ndarray, dtype: str) -> str:
    return base64.b64encode(zlib.compress(array.astype(dtype).tobytes())).decode()


def _unpacked(text: str, dtype: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)
