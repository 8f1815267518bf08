"""Files as people save them give the clean file's values, or a message that names the cause."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.io.cells import dates, numbers
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.io.files.csv_writer import CsvWriter
from keras_costsens.tabular.io.raw_table import TableFile
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.problem.read_rows import read_rows
from tests.helpers import as_frame, loan_problem, loan_table

TABLE = loan_table(80)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)


def read(tmp_path, content, fn="amount", **options):
    path = tmp_path / "table"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    read.notes = Notes()
    return read_rows(TableFile(path, **options), loan_problem(fn), read.notes)


def changed(sep=",", **columns):
    edited = {name: TABLE[name].map(change) for name, change in columns.items()}
    return TABLE.assign(**edited).to_csv(index=False, sep=sep)


def with_cell(name, row, value):
    table = TABLE.astype(object)
    table.loc[row - 2, name] = value
    return table.to_csv(index=False)


def binary_file(method, table=TABLE, **options):
    getattr(table, method)(buffer := io.BytesIO(), index=False, **options)
    return buffer.getvalue()


def german(value):
    return f"{value:,.2f} €".translate(str.maketrans(",.", ".,"))


def dated(pattern):
    return changed(opened=lambda text: pd.Timestamp(text).strftime(pattern))


WITH_DATES = TABLE.assign(opened=pd.to_datetime(TABLE["opened"]))
VARIANTS = {
    "semicolons": TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs": changed("\t"),
    "sep line": "sep=|\n" + changed("|"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "titles": 'Loans; 5" list\nStatus,,,,,,\n"as of\nMay",2024\n\n' + CLEAN,
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "all quoted, padded": TABLE.to_csv(index=False, quoting=1).replace('","', '" , "'),
    "header case": HEADER.upper().replace(",", " , ") + "\n" + BODY,
    "label case": changed(status=lambda text: f" {text.title()} ", région=str.upper),
    "dollars": changed(amount="${:,.2f}".format, rate="{:.2%}".format),
    "euros": changed(";", amount=german, rate=lambda value: str(value).replace(".", ",")),
    "spaced thousands": changed(amount=lambda value: f"CHF {value:,.2f}".replace(",", "\u00a0")),
    **{f"gap {word}": TABLE.to_csv(index=False, na_rep=word) for word in ("N/A", "null", "?", "-")},
    **{
        f"date {p}": dated(p) for p in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%d-%b-%y")
    },
    "parquet": binary_file("to_parquet", WITH_DATES),
    "parquet with an index": WITH_DATES.set_axis(np.arange(80) ** 2).to_parquet(),
    "xlsx": binary_file("to_excel", WITH_DATES, startrow=3),
    "xlsx of text": binary_file("to_excel", TABLE.astype(str)),
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_every_variant_gives_the_values_that_were_saved(tmp_path, content):
    problem = read(tmp_path, content)
    typed = as_frame(problem.features).rename(columns=str.lower)
    kinds = [column.kind for column in problem.features.columns]
    assert kinds == ["number"] * 4 + ["category", "date"]
    assert problem.labels.tolist() == (TABLE["status"] == "default").tolist()
    for name in ("amount", "rate", "months", "Annual income"):
        np.testing.assert_allclose(typed[name.lower()], TABLE[name], rtol=1e-15)
    assert typed["région"].tolist() == TABLE["région"].str.lower().tolist()
    assert typed["opened"].tolist() == (WITH_DATES["opened"] - pd.Timestamp(0)).dt.days.tolist()
    np.testing.assert_allclose(problem.real_costs[:, 1, 0], TABLE["amount"] * TABLE["rate"])


FAULTS = {
    "is empty": "\n\n",
    "no rows": HEADER,
    "no column 'status'. Did you mean 'statsu'": CLEAN.replace("status", "statsu"),
    "two columns called 'rate'": CLEAN.replace("months", "rate"),
    "row 82: expected 7 cells.*found 2": CLEAN + "1,2",
    "row 82: expected 7 cells.*found 8": CLEAN + "1,234.5,0.1,12,1,Nord,2022-01-01,paid",
    "row 2: a quotation mark": f'{HEADER}\n"{BODY}',
    "'12O0' in row 9 is not a number": with_cell("amount", 9, "12O0"),
    "'#REF!' in row 9 is not one": with_cell("Annual income", 9, "#REF!"),
    "'2022-02-30' in row 5 is not one": with_cell("opened", 5, "2022-02-30"),
    "'1,5' in row 9 does not fit": with_cell("amount", 9, "1,5"),
    "mixes '\\$' and '€'": changed(amount=lambda value: f"{'$€'[value > 3000]}{value}"),
    "cannot be computed in row 9: 'amount' is missing": with_cell("amount", 9, ""),
    "label 'status' is missing: 'n/a' in row 4": with_cell("status", 4, "n/a"),
    "no class 'default'. Did you mean 'defaults'": CLEAN.replace("default", "defaults"),
    "day or the month first": dated("0%w/03/%Y").replace("00/", "07/"),
    "mixes '%' and 'plain numbers'": changed(months=lambda value: f"{value}{'%' * (value > 30)}"),
    "not text in utf-8.*`encoding`": CLEAN.encode() + BODY.encode("cp1252"),
    "truncated gzip": gzip.compress(CLEAN.encode())[:-20],
    "damaged Parquet": VARIANTS["parquet"][:-20],
    "not a whole xlsx": VARIANTS["xlsx"][:-200],
    "limit is 2,000": ",".join(map(str, range(2001))) + ",status\n",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(tmp_path, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, FAULTS[message])


def test_rows_that_stray_quotes_may_have_swallowed_get_a_note(tmp_path):
    stray = '1,1,1,1,",2022-01-01,paid\n1,1,1,1,x,,paid\n1,1,1,1,",2022-01-01,paid\n'
    read(tmp_path, CLEAN + stray)
    assert "row 82 holds lines that look like rows" in read.notes.notes[0]


def test_an_ambiguous_number_needs_evidence_or_an_option(tmp_path):
    content = changed(";", amount=lambda _: "1,250", rate=lambda _: 1).replace(".0;", ";")
    with pytest.raises(ValueError, match=r"'1,250' in row 2 .* `decimal`"):
        read(tmp_path, content)
    assert read(tmp_path, content, decimal=",").real_costs[0, 0, 1] == 1.25
    shown = content.replace("1,250;", "1,250.50;", 1)
    assert read(tmp_path, shown).real_costs[1, 0, 1] == 1250


def test_a_later_chunk_cannot_change_the_convention():
    reader, columns = ColumnReader(delimiter=","), [Column("x", "number")]
    assert reader.read(pd.DataFrame({"x": ["1,250"]}), columns)["x"].item() == 1250
    with pytest.raises(ValueError, match="'1,5' in row 7"):
        reader.read(pd.DataFrame({"x": ["1,5"]}, index=[7]), columns)


@pytest.mark.parametrize(
    "cells, options, expected",
    [
        (["1.234,-", "€ 500,-", "12,50", "7-"], {}, [1234, 500, 12.5, -7]),
        (pd.to_timedelta(["36h", None]), {}, [1.5, np.nan]),
        (["01.02.1970"], {}, [31]),
        (["01.02.1970"], {"date_order": "mdy"}, [1]),
        (["01.02.1970", "01.25.1970"], {}, [1, 24]),
        (["\uff13\uff0e\uff15"], {}, [3.5]),
        (["70-02-01"], {}, [31]),
    ],
)
def test_regional_forms(cells, options, expected):
    typed = ColumnReader(**options).learn(pd.DataFrame({"x": cells}))
    np.testing.assert_array_equal(typed["x"], expected)


def test_new_rows_keep_the_conventions_of_training_or_are_refused():
    training = pd.DataFrame({"x": ["8.765", "3.158,50"], "day": ["01/02/1970", "01/25/1970"]})
    typed = ColumnReader().learn(training)
    for reader in (ColumnReader(), ColumnReader(delimiter=",")):
        again = reader.read(training[:1], typed.columns)
        pd.testing.assert_frame_equal(as_frame(again), as_frame(typed)[:1])


def test_a_question_says_what_to_do_for_a_frame_and_for_a_file():
    frame = pd.DataFrame({"day": ["24-01-15"]})
    with pytest.raises(ValueError, match=r"24-01-15.*pd\.to_datetime"):
        ColumnReader().learn(frame)
    with pytest.raises(ValueError, match="`date_order`"):
        ColumnReader(delimiter=",").learn(frame)


def test_a_long_code_is_the_same_category_as_a_float_and_as_text():
    frame = pd.DataFrame({"a": [12345678901.0, np.nan], "b": ["12345678901", ""]})
    typed = as_frame(ColumnReader().learn(frame, dict.fromkeys("ab", "category")))
    assert typed["a"][0] == typed["b"][0]


def test_a_few_words_among_few_numbers_are_categories():
    frame = pd.DataFrame({"doors": ["2", "3", "4", "5more"] * 10, "flag": [True, False] * 20})
    assert [column.kind for column in ColumnReader().learn(frame).columns] == ["category"] * 2


@given(st.floats(-1e12, 1e12), st.sampled_from([",.", ".,", " ,", "'."]), st.integers(0, 3))
def test_numbers_round_trip(value, marks, style):
    digits = f"{abs(value):,.2f}".translate(str.maketrans(",.", marks))
    negative = [f"-£{digits}", f"({digits})", f"{digits}-", f"\u2212{digits} EUR"][style]
    reading = numbers.read(pd.Series([negative if value < 0 else digits]))
    assert reading.by_mark[marks[1]][0] == float(f"{value:.2f}")


@given(st.datetimes(pd.Timestamp("1900").to_pydatetime(), pd.Timestamp("2200").to_pydatetime()))
def test_dates_round_trip(moment):
    moment = pd.Timestamp(moment).floor("s")
    texts = [f"{moment:%A, %d %B %Y %I:%M:%S %p}", f"{moment + pd.Timedelta('2h'):%FT%T}+02:00"]
    days = dates.read(pd.Series(texts)).by_order["mdy"]
    np.testing.assert_allclose(days, moment.timestamp() / 86_400, rtol=0, atol=1e-9)


def test_text_stays_text_in_a_spreadsheet():
    cells = ["=1+1", " @SUM(A1)", "+cmd|x", "-2+3", "\tx", "-2.5", "-1,5 €", "-", "a=b"]
    CsvWriter(out := io.BytesIO(), ["=header"]).write([pd.Series(cells)])
    written = pd.read_csv(io.BytesIO(out.getvalue()), dtype=str)
    assert written["'=header"].tolist() == [f"'{cell}" for cell in cells[:5]] + cells[5:]
