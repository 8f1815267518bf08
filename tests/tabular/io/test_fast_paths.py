"""Each fast path gives what the forgiving reader gives."""

import csv
import io
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_costsens.tabular.io.cells import dates, numbers, spelling
from keras_costsens.tabular.io.files import delimited_text
from keras_costsens.tabular.io.files.csv_writer import CsvWriter
from keras_costsens.tabular.io.raw_table import RawTable
from tests.tabular.io.saving import as_csv
from tests.tabular.io.test_reading import VARIANTS

AWKWARD = "ab1é ,;\"\t\n\r\u00a0\ufeff\x1c\x85\\'"
cells = st.one_of(st.sampled_from(["x", "1.5", "two words", ""]), st.text(AWKWARD, max_size=4))


def outcome(path, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited_text, "_BLOCK_CHARACTERS", block)
        with RawTable(path, ["a", "b", "c", "status"]) as file:
            table = file.read()
    return table.index.tolist(), table.to_numpy().tolist(), file.notes


@settings(max_examples=150)
@given(
    st.lists(st.lists(cells, min_size=2, max_size=2), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, 12, 1000]),
)
def test_what_pythons_csv_writes_reads_back_in_any_blocks(
    tmp_path_factory, rows, delimiter, quoting, block
):
    rows = [["x", *row] for row in rows]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(as_csv([list("abc"), *rows], delimiter=delimiter, quoting=quoting))
    assert outcome(path, block)[:2] == (list(range(2, len(rows) + 2)), rows)


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_every_variant_reads_alike_in_any_blocks(tmp_path, content):
    path = tmp_path / "table"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    assert repr(outcome(path, 500)) == repr(outcome(path, 10**6))


@settings(max_examples=400)
@given(st.lists(st.text("0123456789.,-+eE", max_size=6), min_size=1, max_size=2))
def test_plain_numbers_read_alike(texts):
    column = pd.Series(texts, dtype="string")
    forgiving = numbers.read(column)
    for marks in (".", ",", ".,"):
        if plain := numbers.read_plain(column, marks):
            for mark in marks:
                np.testing.assert_array_equal(plain.by_mark[mark], forgiving.by_mark[mark])
            assert plain.missing.tolist() == forgiving.missing.tolist()
    assert numbers.read_plain(pd.Series(["-1.5", "", "2e-3"], dtype="string"), ".")


@given(st.lists(st.datetimes(), min_size=1), st.sampled_from([10, 16, 19]), st.sampled_from("T "))
def test_iso_dates_read_alike(moments, length, gap):
    few = pd.Series(["", *(moment.isoformat(gap)[:length] for moment in moments[:50])])
    many = dates.read(pd.concat([few] * 100)).by_order["dmy"]
    np.testing.assert_array_equal(many[: len(few)], dates.read(few).by_order["dmy"])


@given(st.lists(st.text('ab1é ,;"\n\u00a0', max_size=4), min_size=1))
def test_the_writer_quotes_as_pythons_does(texts):
    ours, theirs = io.BytesIO(), io.StringIO(newline="")
    CsvWriter(ours, ["a,b", "c"]).write([pd.Series(texts), pd.Series(range(len(texts)))])
    csv.writer(theirs).writerows([["a,b", "c"], *zip(texts, range(len(texts)), strict=True)])
    assert ours.getvalue().decode() == theirs.getvalue()


@given(st.text("a -1.,0\t\u00a0\u2003\x1c", max_size=8))
@settings(max_examples=500)
def test_tidying_takes_a_short_cut_only_where_the_patterns_agree(text):
    expected = unicodedata.normalize("NFC", text)
    for pattern, replacement in spelling.TIDYING:
        expected = re.sub(pattern, replacement, expected)
    assert spelling.tidy(text) == expected
