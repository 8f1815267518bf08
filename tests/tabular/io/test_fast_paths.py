"""Each fast path gives what the forgiving reader gives."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from keras_costsens.tabular.io.cells import dates, numbers
from keras_costsens.tabular.io.files import text
from keras_costsens.tabular.io.files.csv_writer import CsvWriter
from keras_costsens.tabular.io.files.ordinary import parse_ordinary
from keras_costsens.tabular.io.files.table_file import TableFile
from tests.helpers import loan_table
from tests.tabular.io.test_reading import VARIANTS

AWKWARD = "ab1é ,;\"\t\n\r\u00a0\ufeff\x1a\x1c\x85\\'"
cells = st.one_of(st.sampled_from(["x", "1.5", "two words", ""]), st.text(AWKWARD, max_size=4))


def outcome(path, fast, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_BLOCK_CHARACTERS", block)
        if not fast:
            patch.setattr(text, "parse_ordinary", lambda *arguments: None)
        try:
            with TableFile(path, ["a", "b", "c", "status"]) as file:
                table = file.read()
        except ValueError as error:
            return str(error)
    return table.index.tolist(), repr(table.to_numpy().tolist()), file.notes


@settings(max_examples=400)
@given(
    st.lists(st.lists(st.tuples(cells, st.booleans()), min_size=3, max_size=3), max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([1, 12, 1000]),
    st.booleans(),
)
@example(
    [[("x", False)] * 3] * 3 + [[("x", False)] * 2 + [("\r\r", False)]] * 2, ",", "\r\n", 1, False
)
def test_any_text_reads_alike_or_fails_alike(tmp_path_factory, rows, gap, end, block, last_end):
    def written(cell, quoted):
        return '"' + cell.replace('"', '""') + '"' if quoted else cell

    lines = [gap.join("abc"), *(gap.join(written(*cell) for cell in row) for row in rows)]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes((end.join(lines) + (end if last_end else "")).encode())
    assert outcome(path, True, block) == outcome(path, False, 10**6)


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_every_variant_reads_alike(tmp_path, content):
    path = tmp_path / "table"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    assert outcome(path, True, 500) == outcome(path, False, 10**6)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_what_programs_write_is_ordinary(quoting, end):
    table = loan_table(20).assign(note='a, "b"')
    block = table.to_csv(index=False, header=False, quoting=quoting, lineterminator=end)
    assert parse_ordinary(block, ",", 8)[-1].to_pylist() == table["note"].tolist()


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
