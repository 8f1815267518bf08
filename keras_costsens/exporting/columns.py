"""Reading raw columns inside a TensorFlow graph, as `Encoding.positions` does outside one."""

import keyword
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from keras import ops

from keras_costsens.tables.cells import spelling
from keras_costsens.tables.encoding.features import MISSING, UNSEEN, Encoding, values_of
from keras_costsens.tables.typed import Column

_ISO_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([t ]\d\d:\d\d(:\d\d(\.\d+)?)?z?)?"


def input_names(columns: Sequence[Column]) -> dict[str, str]:
    """Each column's name in the signatures. TensorFlow takes identifiers only."""
    chosen: dict[str, str] = {}
    for column in columns:
        letters = unicodedata.normalize("NFKD", column.name).encode("ascii", "ignore").decode()
        name = re.sub(r"\W", "_", letters)
        name = name if name[:1].isalpha() else f"column_{name}"
        taken = {"costs", "self", *map(str.lower, chosen.values())}
        while name.lower() in taken or keyword.iskeyword(name):
            name += "_"
        chosen[column.name] = name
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


def positions(encoding: Encoding, raw: dict[str, Any]) -> tf.Tensor:
    readers = {"number": lambda values: values, "date": _days, "category": _tidy}
    typed = {column.name: readers[column.kind](raw[column.name]) for column in encoding.columns}
    statistics = {}
    for tally in encoding.tallies:
        rows = _level(tally.levels, typed[tally.column]) % len(tally.array)
        statistics[tally.column] = tf.gather(tally.array, rows)
    places = []
    for feature in encoding.features:
        values = values_of(feature, typed, statistics)
        place = _level(feature.levels, values) if feature.levels else feature.place(values, ops)
        places.append(tf.cast(place, tf.float32))
    return tf.stack(places, axis=1)


def _tidy(text: tf.Tensor) -> tf.Tensor:
    text = tf.strings.lower(text, "utf-8")
    for pattern, replacement in spelling.TIDYING:
        text = tf.strings.regex_replace(text, pattern, replacement)
    return text


def _is_missing(text: tf.Tensor) -> tf.Tensor:
    return tf.reduce_any(text[:, None] == tf.constant(sorted(spelling.MISSING)), axis=1)


def _level(levels: Sequence[str], text: tf.Tensor) -> tf.Tensor:
    """By a binary search among hashes: unlike a lookup table, it needs no setting up to serve."""
    with tf.init_scope():
        hashes = _hash(tf.constant(levels)).numpy()
    order = hashes.argsort().astype("int32")
    found = tf.searchsorted(hashes[order], _hash(text))
    index = tf.gather(order, tf.minimum(found, len(levels) - 1))
    index = tf.where(tf.gather(tf.constant(levels), index) == text, index, UNSEEN)
    return tf.where(_is_missing(text), MISSING, index)


def _hash(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(text, 2**63 - 1)


def _days(text: tf.Tensor) -> tf.Tensor:
    text = _tidy(text)
    missing = _is_missing(text)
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
