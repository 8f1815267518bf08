"""Reading raw columns inside a TensorFlow graph, as `Encoding.positions` does outside one."""

import keyword
import re
import unicodedata
from collections.abc import Sequence, Set
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from keras_costsens._utils.checks import SUM_TOLERANCE
from keras_costsens.tabular.encoding.features import LARGEST_CODE, NO_CODE, Encoding, Feature, place
from keras_costsens.tabular.encoding.levels import HASH_BUCKETS, HASH_MARK, MISSING, UNSEEN, Places
from keras_costsens.tabular.io.cells import spelling
from keras_costsens.tabular.io.typed import Column
from keras_costsens.tabular.problem.scores import LARGEST_SCORE

_ISO_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([t ]\d\d:\d\d(:\d\d(\.\d+)?)?z?)?"


def input_names(columns: Sequence[Column]) -> dict[str, str]:
    """Each column's name in the signatures. TensorFlow takes identifiers only."""
    chosen: dict[str, str] = {}
    taken = {"costs", "self"}
    for column in columns:
        letters = unicodedata.normalize("NFKD", column.name).encode("ascii", "ignore").decode()
        name = re.sub(r"\W", "_", letters)
        name = name if name[:1].isalpha() else f"column_{name}"
        while name.lower() in taken or keyword.iskeyword(name):
            name += "_"
        chosen[column.name] = name
        taken.add(name.lower())
    return chosen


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
    numbers: list[tf.Tensor] = []  # blocks of rows `(sources, N)`
    sources: list[tuple[str, int | None]] = []  # the column and the statistic of each row

    def stacked(kind: str) -> tuple[list[str], tf.Tensor | None]:
        names = [column.name for column in encoding.columns if column.kind == kind]
        return names, tf.stack([raw[name] for name in names]) if names else None

    for kind, read in (("number", tf.identity), ("date", _days)):
        names, values = stacked(kind)
        if values is not None:
            numbers.append(tf.reshape(read(tf.reshape(values, [-1])), tf.shape(values)))
            sources += [(name, None) for name in names]
    finders = {feature.column: feature.finder for feature in encoding.features}
    finders |= {encoded.column: encoded.finder for encoded in encoding.target_encodings}
    names, text = stacked("category")
    if text is not None:
        places = _places([finders[name] for name in names], _tidy(text))
        numbers.append(tf.cast(places, tf.float64))
        sources += [(name, None) for name in names]
    for encoded in encoding.target_encodings:
        if encoded.column in names:
            rows = places[names.index(encoded.column)]
        else:
            rows = _places([encoded.finder], _as_codes(raw[encoded.column])[None])[0]
        numbers.append(tf.transpose(tf.gather(encoded.array, rows % len(encoded.array))))
        sources += [(encoded.column, index) for index in range(encoded.array.shape[1])]
    row_of = {source: row for row, source in enumerate(sources)}
    order = [row_of[feature.column, feature.statistic] for feature in encoding.features]
    values = tf.gather(tf.concat(numbers, axis=0), order)
    return tf.cast(tf.transpose(_along_bins(encoding.features, values)), tf.float32)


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
            key = np.frombuffer(bytes.fromhex(finder.key), "<i8").tolist()
            hashes = tf.strings.to_hash_bucket_strong(to_hash[row], HASH_BUCKETS, key)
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
