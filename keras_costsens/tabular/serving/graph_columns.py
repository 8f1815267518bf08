"""Reading raw columns inside a TensorFlow graph, as `Encoding.positions` does outside one."""

import re
from collections.abc import Callable, Sequence, Set
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from keras_costsens.core.checks import SUM_TOLERANCE
from keras_costsens.inference.exporting.input_specs import signature_names
from keras_costsens.tabular.encoding.features import (
    LARGEST_CODE,
    NO_CODE,
    TARGET,
    USUAL,
    WORDS,
    Encoding,
    Feature,
    LevelTable,
    place,
    values_of,
)
from keras_costsens.tabular.encoding.levels import HASH_BUCKETS, HASH_MARK, MISSING, UNSEEN, Places
from keras_costsens.tabular.encoding.words import TextModel, scores_from, spacing
from keras_costsens.tabular.io.cells import spelling
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.problem.score_columns import LARGEST_SCORE

_ISO_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([t ]\d\d:\d\d(:\d\d(\.\d+)?)?z?)?"


def input_names(columns: Sequence[Column]) -> dict[str, str]:
    """Each column's name in the signatures. TensorFlow takes identifiers only."""
    return signature_names([column.name for column in columns], "column", reserved=["costs"])


def input_specs(columns: Sequence[Column]) -> list[tf.TensorSpec]:
    """float64 for numbers, NaN where missing; strings for categories and ISO dates."""
    names = input_names(columns)
    return [
        tf.TensorSpec(
            [None], "float64" if column.kind == "number" else "string", names[column.name]
        )
        for column in columns
    ]


def checked_scores(raw: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """The same columns, behind a check that stops the call unless those named are probabilities."""
    scores = tf.stack([raw[name] for name in names])
    good = (scores >= 0) & (scores <= LARGEST_SCORE)
    if len(names) > 1:
        good &= tf.abs(tf.reduce_sum(scores, axis=0) - 1) <= SUM_TOLERANCE
    check = tf.debugging.Assert(tf.reduce_all(good), ["The scores must be probabilities:", scores])
    with tf.control_dependencies([check]):
        return {name: tf.identity(values) for name, values in raw.items()}


def positions(encoding: Encoding, raw: dict[str, Any]) -> tf.Tensor:
    """Columns of a kind are stacked, so that a wide table does not make a large graph."""
    features = encoding.features
    blocks: list[tf.Tensor] = []  # of rows `(sources, N)`
    sources: list[Any] = []  # for each row, the name of its column or the place of its feature

    def add(names: Sequence[str], read: Callable[[tf.Tensor], tf.Tensor]) -> None:
        if names:
            blocks.append(read(tf.stack([raw[name] for name in names])))
            sources.extend(names)

    add([column.name for column in encoding.columns if column.kind == "number"], tf.identity)
    dates = [column.name for column in encoding.columns if column.kind == "date"]
    add(dates, lambda text: tf.reshape(_days(tf.reshape(text, [-1])), tf.shape(text)))
    finders = {feature.column: feature.finder for feature in features if feature.levels}
    add(list(finders), lambda text: tf.cast(_places([*finders.values()], _tidy(text)), tf.float64))
    statistics = {
        (TARGET, x.column): _of_levels(x, raw[x.column]) for x in encoding.target_encodings
    }
    statistics |= {(USUAL, x.column): _of_levels(x, raw[x.column]) for x in encoding.usual_values}
    statistics |= {(WORDS, x.column): _of_words(x, raw[x.column]) for x in encoding.texts}
    derived = [index for index, feature in enumerate(features) if feature.source]
    if derived:
        blocks.append(tf.stack([values_of(features[i], raw, statistics, ops) for i in derived]))
    row_of = {source: row for row, source in enumerate([*sources, *derived])}
    order = [row_of[i if feature.source else feature.column] for i, feature in enumerate(features)]
    values = tf.gather(tf.concat(blocks, axis=0), order)
    return tf.cast(tf.transpose(_along_bins(features, values)), tf.float32)


def _of_levels(table: LevelTable, cells: tf.Tensor) -> tf.Tensor:
    text = _tidy(cells) if cells.dtype == tf.string else _as_codes(cells)
    return tf.gather(table.array, _places([table.finder], text[None])[0] % len(table.array))


def _of_words(model: TextModel, text: tf.Tensor) -> tf.Tensor:
    """As `TextModel.scores`."""
    text = _tidy(tf.strings.regex_replace(text, r"\x00", " "))  # lowering would stop at a NUL
    is_missing = _is_among(text, spelling.NEVER_WORDS)[:, None]
    for pattern, replacement in spacing(model.spaceless):
        text = tf.strings.regex_replace(text, pattern, replacement)
    terms = tf.strings.ngrams(tf.strings.split(text), [1, 2])
    hashes = tf.strings.to_hash_bucket_strong(terms.flat_values, HASH_BUCKETS, _key(model.key))
    size = len(model.vocabulary)
    vocabulary = tf.constant(model.vocabulary)
    places = tf.minimum(tf.searchsorted(vocabulary, hashes, out_type=tf.int64), size - 1)
    is_known = tf.gather(vocabulary, places) == hashes
    pairs = tf.unique(tf.boolean_mask(terms.value_rowids() * size + places, is_known))[0]
    weights = tf.cast(tf.gather(model.table.astype("float16"), pairs % size), tf.float64)
    idf = weights[:, :1]
    sums = tf.math.unsorted_segment_sum(idf * weights, pairs // size, tf.size(text))
    logits = tf.math.divide_no_nan(sums[:, 1:], tf.sqrt(sums[:, :1]))
    logits = tf.where(is_missing, np.array(model.if_missing), logits + np.array(model.bias))
    return scores_from(logits, ops)


def _key(key: str) -> list[int]:
    return np.frombuffer(bytes.fromhex(key), "<i8").tolist()


def _along_bins(features: Sequence[Feature], values: tf.Tensor) -> tf.Tensor:
    """`(features, N)`. The place of a category is its position already."""
    shape = len(features), max(len(feature.edges) for feature in features) + 1
    starts, widths = np.full(shape, np.inf), np.ones(shape)
    for row, feature in enumerate(features):
        count = len(feature.edges[1:])
        starts[row, :count], widths[row, :count] = feature.bins
    cycles = np.array([[feature.cycle] for feature in features], np.float64)
    if cycles.any():
        values = tf.where(cycles > 0, values % np.maximum(cycles, 1), values)
    known = tf.where(tf.math.is_nan(values), tf.zeros_like(values), values)
    bins = tf.maximum(tf.searchsorted(starts, known) - 1, 0)
    start, width = (tf.gather(table, bins, batch_dims=1) for table in (starts, widths))
    is_category = [[bool(feature.levels)] for feature in features]
    return tf.where(
        is_category, values, place(values, tf.cast(bins, tf.float64), start, width, ops)
    )


def _tidy(text: tf.Tensor) -> tf.Tensor:
    text = tf.strings.lower(text, "utf-8")
    for pattern, replacement in spelling.TIDYING:
        text = tf.strings.regex_replace(text, pattern, replacement)
    return text


def _as_codes(numbers: tf.Tensor) -> tf.Tensor:
    is_code = (tf.abs(numbers) < LARGEST_CODE) & (numbers == tf.floor(numbers))
    digits = tf.strings.as_string(tf.cast(tf.where(is_code, numbers, 0), tf.int64))
    return tf.where(is_code, digits, tf.where(tf.math.is_nan(numbers), "", NO_CODE))


def _is_among(text: tf.Tensor, words: Set[str]) -> tf.Tensor:
    return tf.strings.regex_full_match(text, "|".join(map(re.escape, sorted(words))))


def _places(finders: Sequence[Places], text: tf.Tensor) -> tf.Tensor:
    """Of each row of `text` among its own levels."""
    spellings = [text]
    if any(each.key for each in finders):
        # A hashed code may be stored without its leading zeros.
        bare = tf.strings.regex_replace(text, "^0+([0-9]+)$", r"\1")
        spellings = [_as_stored(finders, bare, text), _as_stored(finders, text, text)]
    places = tf.where(_is_among(text, spelling.MISSING), MISSING, UNSEEN)
    found = _look_up(finders, tf.stack(spellings))
    for own in tf.unstack(found, len(spellings)):
        places = tf.where((own != UNSEEN) & (text != ""), own, places)
    return places


def _as_stored(finders: Sequence[Places], to_hash: tf.Tensor, text: tf.Tensor) -> tf.Tensor:
    """`text`, with hashes in the rows of the columns that have a key."""
    rows = tf.unstack(text, len(finders))
    for row, finder in enumerate(finders):
        if finder.key:
            hashes = tf.strings.to_hash_bucket_strong(to_hash[row], HASH_BUCKETS, _key(finder.key))
            rows[row] = HASH_MARK + tf.strings.as_string(hashes)
    return tf.stack(rows)


def _look_up(finders: Sequence[Places], text: tf.Tensor) -> tf.Tensor:
    """For `text` `(..., columns, N)`, by a binary search: unlike a table, that needs no set-up."""
    prefixes = [f"{row}:" for row in range(len(finders))]
    pairs = zip(prefixes, finders, strict=True)
    known = {prefix + level: at for prefix, own in pairs for level, at in own.known.items()}
    with tf.init_scope():
        hashes = _hash(tf.constant(list(known))).numpy()
    order = hashes.argsort()
    wanted = tf.constant(prefixes)[:, None] + text
    found = tf.searchsorted(hashes[order], tf.reshape(_hash(wanted), [-1]))
    found = tf.gather(order, tf.reshape(tf.minimum(found, len(known) - 1), tf.shape(text)))
    is_known = tf.gather(tf.constant(list(known)), found) == wanted
    return tf.where(is_known, tf.gather(list(known.values()), found), UNSEEN)


def _hash(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(text, 2**63 - 1)


def _days(text: tf.Tensor) -> tf.Tensor:
    text = _tidy(text)
    missing = _is_among(text, spelling.MISSING)
    text = tf.where(missing, "1970-01-01", text)
    valid = tf.reduce_all(tf.strings.regex_full_match(text, _ISO_DATE))
    with tf.control_dependencies(
        [tf.debugging.Assert(valid, ["Dates must be ISO, in UTC:", text])]
    ):
        spaced = tf.strings.regex_replace(text + " 0 0 0", "[-t:z]", " ")
    parts = tf.strings.to_number(tf.strings.split(spaced).to_tensor(shape=[None, 6]), tf.float64)
    year, month, day, hour, minute, second = tf.unstack(parts, 6, axis=1)
    # With years that begin in March, the leap day comes last and the months follow one formula.
    year, month = year - tf.cast(month < 3, tf.float64), (month + 9) % 12
    days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day
    days = days - 719_469 + (60 * (60 * hour + minute) + second) / 86_400
    return tf.where(missing, tf.constant(float("nan"), tf.float64), days)
