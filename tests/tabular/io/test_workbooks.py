"""Cells that a workbook stores in a way of its own, and writing xlsx."""

import datetime
import io
import signal
import tempfile
import warnings
import zipfile

import pandas as pd
import pytest
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from keras_costsens.tabular.io.files.writing import Format, Heading, table_writer
from keras_costsens.tabular.io.raw_table import RawTable
from tests.tabular.io.saving import SHEETS, Failed, Padded, Span, as_ods, as_xlsx, edited, zipped

every_format = pytest.mark.parametrize("save", SHEETS.values(), ids=SHEETS)


@pytest.fixture
def read(tmp_path):
    def run(content, used=("a",)):
        (tmp_path / "book").write_bytes(content)
        with RawTable(tmp_path / "book", ["a"]) as file:
            file.require(used)
            return file.read().to_dict("list")

    return run


def written(values):
    with table_writer(out := io.BytesIO(), Format("xlsx"), [Heading("a", "a")]) as write:
        write([pd.Series(values, dtype=object)])
    return out.getvalue()


@every_format
def test_a_duration_is_a_number_of_days_and_a_time_of_day_is_not(read, save):
    rows = [["a", "b"], [Span(0.25), datetime.time(9, 30)], [Span(61.5), datetime.time(17)]]
    cells = read(save(rows))
    assert cells["a"] == [0.25, 61.5]
    assert list(map(str, cells["b"])) == ["09:30:00", "17:00:00"]


def test_an_ods_column_may_give_its_cells_the_style_of_a_clock(read):
    book = as_ods([["a"], [datetime.time(9, 30)], [datetime.time(17)]])
    column = '"one"><table:table-column table:default-cell-style-name="clock"/>'
    book = edited(book, ('table:style-name="clock"', ""), ('"one">', column))
    assert read(book)["a"] == ["09:30:00", "17:00:00"]


def test_ods_text_keeps_its_white_space_and_loses_its_comments(read):
    parts = 'a<text:s text:c="2"/><text:span>b<text:tab/></text:span>c</text:p><text:p>d</text:p>'
    comment = "<office:annotation><text:p>ask Ann</text:p></office:annotation>"
    changes = ('office:string-value="x"', ""), (">x</text:p>", f">{parts}{comment}")
    assert read(edited(as_ods([["a"], ["x"]]), *changes))["a"] == ["a  b\tc\nd"]


@every_format
def test_a_merged_value_holds_for_its_rows(read, save):
    rows = [
        ["Loans", ""],
        ["a", "b"],
        ["", ""],  # the header is two rows tall
        [1, "north"],
        [2, ""],
        [3, ""],
        [4, ""],
        [5, "south"],
        ["", ""],  # and so is this row
    ]
    merged = [(0, 0, 0, 1), (1, 2, 0, 0), (1, 2, 1, 1), (3, 5, 1, 1), (7, 8, 0, 0), (7, 8, 1, 1)]
    cells = read(save(rows, merged=merged))
    assert cells == {"a": [1, 2, 3, 4, 5], "b": ["north", "north", "north", "", "south"]}


@every_format
def test_an_error_stops_only_where_it_is_used(read, save):
    rows = [["a", "b"], [1, "x"], [Failed("#N/A"), "#y"], [3, Failed("#DIV/0!")], [4, "x"]]
    assert read(save(rows)) == {"a": [1, "#N/A", 3, 4], "b": ["x", "#y", "#DIV/0!", "x"]}
    with pytest.raises(ValueError, match="column 'b' has the error '#DIV/0!' in row 4"):
        read(save(rows), ["a", "b"])


def test_an_error_may_stand_in_totals_but_makes_no_row_a_footnote(read):
    rows = [["a", "b", "c"], *[[f"n{n}", n, 2 * n] for n in range(1, 6)]]
    assert len(read(as_xlsx([*rows, ["Total", 15, "#DIV/0!"]]), ["a", "b", "c"])["a"]) == 5
    with pytest.raises(ValueError, match="'#REF!' in row 7"):
        read(as_xlsx([*rows, ["#REF!"] * 3]))


def test_escapes_in_shared_text_are_read_once(read):
    texts = ["one_x000D_\ntwo", "_x005F_x000D_", "_xD83D__xDE00_"]
    items = "".join(f"<si><t>{text}</t></si>" for text in texts)
    entry = f'<Override PartName="/texts.xml" ContentType="{SHARED_STRINGS}"/></Types>'
    book = io.BytesIO(
        edited(as_xlsx([["a"], [0], [1], [2]]), ('t="n"', 't="s"'), ("</Types>", entry))
    )
    with zipfile.ZipFile(book, "a") as archive:
        archive.writestr("texts.xml", f'<sst xmlns="{SHEET_MAIN_NS}">{items}</sst>')
    assert read(book.getvalue())["a"] == ["one\r\ntwo", "_x000D_", "\U0001f600"]


def test_what_is_written_reads_back(read):
    texts = ["one\r\ntwo", "_x000D_", "_x0041\r", "_x005F_x0041_", "\x1b[31m", " a\tb "]
    assert read(written(texts))["a"] == texts
    assert read(written([pd.Timedelta(hours=36)]))["a"] == [1.5]


def test_a_date_that_a_sheet_cannot_hold_is_written_as_text(read):
    held = [datetime.datetime(1900, 1, 1), pd.Timestamp("2262-01-01").as_unit("ns")]
    others = [datetime.date(1899, 12, 31), pd.Timestamp("1753-01-01 12:00"), datetime.datetime.max]
    assert read(written(held + others))["a"] == held + list(map(str, others))


def test_the_styles_may_be_at_any_path(read):
    book = edited(as_xlsx([["a"], [Padded(7)]]), ("styles.xml", "looks.xml"))
    assert read(book)["a"] == ["000007"]


def test_an_extension_of_excel_gives_no_warning(read):
    extension = '<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}"/></extLst></worksheet>'
    with warnings.catch_warnings(action="error"):
        assert read(edited(as_xlsx([["a"], [1]]), ("</worksheet>", extension)))["a"] == [1]


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    return tmp_path / "temporary"


def test_an_error_leaves_no_rows_in_the_temporary_folder(temporary):
    with pytest.raises(ValueError, match="32,767 characters"):
        written(["a customer", "x" * 40_000])
    assert not list(temporary.iterdir())


def test_nor_does_termination(temporary, monkeypatch):
    send = signal.raise_signal
    left_at_death = []
    monkeypatch.setattr(
        signal, "raise_signal", lambda _: left_at_death.append([*temporary.iterdir()])
    )
    with (
        pytest.raises(SystemExit),
        table_writer(io.BytesIO(), Format("xlsx"), [Heading("a", "a")]) as write,
    ):
        write([pd.Series(["a customer"])])
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        send(signal.SIGTERM)
    assert left_at_death == [[]]


def test_an_unpacked_table_has_no_name_in_the_temporary_folder(temporary, tmp_path):
    (tmp_path / "t.zip").write_bytes(zipped(t="a\n1\n"))
    with RawTable(tmp_path / "t.zip", ["a"]):
        assert not list(temporary.iterdir())


def test_the_filters_of_warnings_are_left_as_they_were(read):
    before = list(warnings.filters)
    read(as_xlsx([["a", "b"], [1, 2]]))
    assert warnings.filters == before
