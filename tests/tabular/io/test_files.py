"""Formats, what stands around a table, and limits."""

import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_costsens.tabular.io import raw_table
from keras_costsens.tabular.io.cells import spelling
from keras_costsens.tabular.io.files.excel import as_shown
from keras_costsens.tabular.io.raw_table import RawTable, TableFile
from tests.helpers import as_frame, seeds
from tests.tabular.io.saving import (
    SHEETS,
    Padded,
    as_csv,
    as_json_lines,
    as_ods,
    as_xlsx,
    edited,
    zipped,
)

HEADER = ["name", "amount", "months", "region"]
BODY = [[f"Ann {n}", 100.5 + 7 * n, 12 * (1 + n % 3), ("north", "south")[n % 2]] for n in range(12)]
SUM = round(sum(row[1] for row in BODY))
SAVERS = {"csv": as_csv, **SHEETS}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "table"

    def run(content, used=HEADER, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with RawTable(TableFile(path, **options), used) as file:
            file.require(used)
            frame = file.read()
        run.file, run.notes = file, " ".join(file.notes)
        return frame

    return run


def texts(rows):
    rows = rows.to_numpy().tolist() if isinstance(rows, pd.DataFrame) else rows
    return [[spelling.cell_text(cell) for cell in row] for row in rows]


FRAME = pd.DataFrame(BODY, columns=HEADER)
CSV = as_csv([HEADER, *BODY])
FORMATS = {
    **{name: save([HEADER, *BODY]) for name, save in SHEETS.items()},
    **{o: FRAME.to_json(orient=o, indent=1) for o in ("records", "columns", "split", "index")},
    "table": FRAME.to_json(orient="table", index=False),
    "lists": str(FRAME.to_dict("list")).replace("'", '"'),
    "lines": as_json_lines([HEADER, *BODY]),
    "zip": zipped(**{"a/t.csv": CSV, "__MACOSX/._t.csv": "x", "README.txt": "about"}),
    "zip of a workbook": zipped(t=as_xlsx([HEADER, *BODY])),
    "gzip of parquet": gzip.compress(FRAME.to_parquet()),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
}


@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
def test_every_format_gives_the_rows(read, content):
    frame = read(content)
    assert list(frame) == HEADER and texts(frame) == texts(BODY) and not read.notes


def test_json_keys_may_be_nested_late_or_absent(read):
    frame = read('{"a": {"b": 1}}\n\n{"c": [1], "a": {"b": null}}\n', [])
    assert frame.to_dict("index") == {1: {"a.b": 1, "c": ""}, 3: {"a.b": "", "c": "[1]"}}
    assert list(read("[id],[name]\n1,x\n", [])) == ["[id]", "[name]"]


@pytest.mark.parametrize("save", SHEETS.values(), ids=SHEETS)
def test_an_id_is_as_the_sheet_shows_it(read, save):
    rows = [["id", "x"], [Padded(123), 5], [Padded(1234567), 0.5]]
    assert texts(read(save(rows), ["id"])) == [["000123", "5"], ["1234567", "0.5"]]


@pytest.mark.parametrize(
    "style, shown",
    [
        ("0#####", "000611"),
        ("00\\-000_ ", "00-611"),
        ("0\\ 000", 611),
        ('00"."00', 611),
        ("0.00", 611),
    ],
)
def test_only_the_format_of_a_code_makes_text(style, shown):
    assert as_shown(611, style) == shown


@pytest.mark.parametrize(
    "word, saved, given",
    [
        ("Иван", "cp1251", "cp1251"),
        ("Søren", "cp850", "cp850"),
        ("\x80é", "latin-1", "latin-1"),
        ("山田", "shift_jis", "shift_jis"),
        ("Иван", "utf-16", "utf-16"),
        ("Иван", "utf-16-be", "utf-16-be"),
        ("Иван", "utf-32", "utf-32"),
        ("Иван", "utf-16", None),
        ("Иван", "utf-8-sig", "cp1251"),
    ],
)
def test_text_is_as_its_mark_or_the_given_encoding_says(read, word, saved, given):
    frame = read(as_csv([["name", "x"], *[[word, 1]] * 9000], saved), ["x"], encoding=given)
    assert frame["name"].tolist() == [word] * 9000 and not read.notes


@pytest.mark.parametrize(
    "content, given",
    [
        (as_csv([["name", "x"], ["Иван", 1]], "cp1251"), None),
        (("name,x\n" + "Ann,1\n" * 20_000 + "Zoé,1\n").encode("cp1252"), None),
        ('{"name": "Zoé", "x": 1}'.encode("cp1252"), None),
        ("name,x\nAnn,1\n".encode("utf-16-le"), None),
        ("name,x\nAnn,1\n".encode("utf-16-be"), "cp1252"),
    ],
    ids=["cp1251", "a late accent", "JSON", "unmarked UTF-16", "UTF-16 taken for cp1252"],
)
def test_no_other_encoding_is_guessed(read, content, given):
    with pytest.raises(ValueError, match="`encoding`, such as"):
        read(content, ["x"], encoding=given)


def test_a_stray_nul_is_not_taken_for_utf_16(read):
    assert read("name,x\nAnn\0,1\nBob,2\n", ["x"])["x"].tolist() == ["1", "2"]


BELOW = {
    "totals": [["Total", SUM, 24, ""]],
    "a label among the numbers": [["", "Total", 288, ""]],
    "totals with words for gaps": [["Summe:", SUM, 288, "n/a"]],
    "totals with two labels": [["Total", SUM, 288, "All"]],
    "a date": [[], ["2024-06-01"]],
    "a text among the numbers": [["", "in euros"]],
    "notes after a gap": [[], ["Provisional"], ["See annex"]],
    "a longer note among the numbers": [[], ["", "Source:", "", "the bank"]],
    "totals and notes": [["Total", SUM, "", ""], [], ["Exported 2024-05-31"]],
    "sqlcmd": [[], ["(12 rows affected)"], [], ["Completion time: 2024-05-31T10:00:00"]],
    "a rule": [["----", "------", "--", "---"]],
    "the header again": [HEADER],
}


@pytest.mark.parametrize("save", [as_csv, as_xlsx])
@pytest.mark.parametrize("below", BELOW.values(), ids=BELOW)
def test_what_stands_below_is_left_out_and_named(read, save, below):
    assert texts(read(save([HEADER, *BODY, *below]))) == texts(BODY)
    assert "Left out as" in read.notes and str(13 + len(below)) in read.notes


@pytest.mark.parametrize("below", ["* provisional", "(12 rows)", "```", "\nSource: the bank,2024"])
def test_a_last_line_with_too_few_cells_is_a_note(read, below):
    assert texts(read(CSV + below.encode())) == texts(BODY)
    assert "Left out as notes" in read.notes


COULD_BE_DATA = {
    "totals of filtered rows": ["TOTAL:", 3 * SUM, "", ""],
    "nearly the sum": ["Total", SUM + 0.01, "", ""],
    "the sum without a label": ["Bob", SUM, 288, ""],
    "an average": ["Average", SUM // 12, 24, ""],
    "a subject and an amount": ["Refund: wrong size", 25, "", ""],
    "a subject alone": ["Report of a stolen card", "", "", ""],
    "a misspelt amount": ["Bob", "12O0", "", ""],
    "a firm called Total": ["Total", SUM, 12, "north"],
    "the same with a gap": ["Total", 120, 12, ""],
    "a large firm called Total": ["Total Energies", 250_000, 12, ""],
    "a name like a footnote": ["#1 Auto Parts", 500, "", ""],
    "a subject with a category": ["Re: top-up", "", "", "north"],
    "a long name": ["Maria de la Cruz Lopez", "", "", ""],
    "a name alone": ["Bob 7", "", "", ""],
    "a name and an amount": ["Bob van der Berg", 120, "", ""],
    "an amount alone": ["", 120, "", ""],
    "a category alone": ["", "", "", "north"],
    "dashes for gaps": ["--", "--", "--", "--"],
}


@pytest.mark.parametrize("row", COULD_BE_DATA.values(), ids=COULD_BE_DATA)
def test_a_row_that_could_be_data_stays(read, row):
    assert texts(read(as_csv([HEADER, *BODY, row]))) == texts([*BODY, row])
    assert "Left out" not in read.notes


@given(st.lists(st.sampled_from(["Re: it", "* x", "Total", "All", "(2 rows)", "End", "Max", "#1"])))
def test_no_text_makes_a_row_with_a_number_a_note(read, words):
    rows = [[word, 3**place] for place, word in enumerate(["first", *words[:20]])]
    assert texts(read(as_csv([["note", "amount"], *rows]), [])) == texts(rows)


def test_a_blank_row_does_not_make_notes_of_rows_that_fit(read):
    rows = [[f"parcel {n}", n if n < 9 else ""] for n in range(12)]
    content = as_csv([["note", "amount"], *rows[:9], [], *rows[9:]])
    assert texts(read(content, [])) == texts(rows)


def test_an_id_that_happens_to_add_up_makes_no_totals(read):
    rows = [[1, "Aldi", 5.5], [2, "Lidl", 7.25], [3, "Total Wine", 88.2], [4, "Spar", 1]]
    assert texts(read(as_csv([["id", "shop", "amount"], *rows]), [])) == texts(rows)


def test_a_header_may_lack_the_name_of_an_index_of_words(read):
    assert len(read(",colour,pet\nann,red,cat\nbob,blue,NA\neve,red,dog\n", [])) == 3


def test_a_category_called_total_stays_where_it_happens_to_be_a_sum(read):
    rows = [["partial", 1], ["partial", 2], ["total", 3], ["total", 2]]
    assert texts(read(as_csv([["loss", "claims"], *rows]), [])) == texts(rows)
    assert "kept as data: rows 4, 5" in read.notes


def test_totals_above_the_rows_and_of_a_single_row(read):
    assert texts(read(as_csv([HEADER, ["Total", SUM, "", ""], *BODY]))) == texts(BODY)
    assert texts(read(as_csv([HEADER, BODY[0], ["Total", 100.5, "", ""]]))) == texts(BODY[:1])


@pytest.mark.parametrize("save", [as_csv, as_xlsx])
@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("title", [[["Loans", "March 2024"]], [["Loans", 2024], ["By", "Ann"]]])
def test_a_title_of_two_cells_is_not_the_header(read, save, width, title):
    title = title[: width - 1]
    rows = [row[:width] for row in (HEADER, *BODY)]
    assert list(read(save([*title, [], *rows]), [])) == rows[0]


@pytest.mark.parametrize("header", [["", "doors", "boot"], ["name", "doors", "boot"]])
@pytest.mark.parametrize("end", ["\n", "\n\n"])
def test_nor_is_a_first_row_with_gaps_for_its_numbers(read, header, end):
    rows = [["a", "n/a", "big"], ["b", 2, "small"], ["c", 4, "big"]]
    assert texts(read(as_csv([header, *rows], lineterminator=end), [])) == texts(rows)


def test_subtotals_and_headers_between_the_rows(read):
    first, second = (
        ["North Total", sum(row[1] for row in part), "", ""] for part in (BODY[:4], BODY[4:])
    )
    rows = [HEADER, *BODY[:4], first, HEADER, *BODY[4:], second, ["Total", SUM, "", ""]]
    assert texts(read(as_csv(rows))) == texts(BODY)
    assert "totals: rows 6, 16, 17" in read.notes and "header: row 7" in read.notes


@pytest.mark.parametrize("cells_in_a_chunk", [4, 40, 160, 10**6])
def test_the_footer_is_found_wherever_the_chunks_end(read, monkeypatch, cells_in_a_chunk):
    monkeypatch.setattr(raw_table, "_CHUNK_CELLS", cells_in_a_chunk)
    rows = [HEADER, *BODY * 10, ["Total", 10 * SUM, "", ""], [], ["* provisional"], ["(120 rows)"]]
    assert texts(read(as_csv(rows))) == texts(BODY * 10)


def test_a_database_tools_table(read):
    lines = [" " + " | ".join(map(str, row)) for row in (HEADER, *BODY)]
    frame = read("\n".join([lines[0], "------+-----+---+---", *lines[1:], "(12 rows)", ""]))
    assert frame["amount"].astype(float).tolist() == FRAME["amount"].tolist()


@pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)
def test_notes_beside_the_table(read, save):
    rows = [HEADER, *BODY[:3], [*BODY[3], "", "check"], *BODY[4:], ["", "", "", "", "", "and"]]
    assert texts(read(save(rows))) == texts(BODY)
    assert "beside the table: rows 5, 14" in read.notes


def test_row_names_are_told_from_unquoted_commas(read):
    for index in (range(12), [f"r{7 * n}" for n in range(12)]):
        delimiter = "," if index[0] == 0 else "\t"
        frame = read(FRAME.set_axis(index).to_csv(index_label=False, sep=delimiter))
        assert texts(frame[HEADER]) == texts(BODY) and "row name" in read.notes
    for comma in ("1,234.5", "12,5"):
        with pytest.raises(ValueError, match="row 2: expected 4 cells"):
            read(f"name,amount,months,region\nAnn,{comma},12,north\nBob,{comma},12,north\n")


def test_only_the_columns_in_use_must_be_whole_and_unique(read):
    content = "a,,b,note,note\n1,x,2,y,z\n3,x,4\n5,x,6,y,z\n"
    assert texts(read(content, ["a", "b"]))[1] == ["3", "x", "4", "", ""]
    assert "fewer cells than the header has: row 3" in read.notes
    assert read.file.columns == ["a", "column 2", "b", "note", "note (2)"]
    with pytest.raises(ValueError, match="two columns called 'note'"):
        read(content, ["a", "note"])
    with pytest.raises(ValueError, match="row 3: expected 5 cells"):
        read(content.replace("3,x,4", "3,x"), ["a", "b"])


@settings(max_examples=100)
@given(
    st.lists(st.text('ab ,;"\n\r\t|', max_size=8), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_valid_quoting_is_read(read, notes, delimiter, end):
    rows = [[f"n{number}", note, number] for number, note in enumerate(notes)]
    content = as_csv([["a", "b", "c"], *rows], delimiter=delimiter, lineterminator=end, quoting=2)
    assert texts(read(content, ["a", "b", "c"])) == texts(rows)


def rewritten(old, new):
    return edited(as_xlsx([["a", "b"], [1, 2]]), (old, new))


REFUSED = {
    "expands": gzip.compress(b"a,b\n" + b"\n" * 2**25),
    "expands to": zipped(t="a,b\n" + "1,2\n" * 2**23),
    "expands to over": as_ods([["a", "b"], [1, 2]], repeats=10**9),
    "expands to over 200": as_xlsx([["a", "b"], *[["x" * 30_000, 1]] * 600]),
    "row 3: a cell is over the limit": "a,b\n1,2\n1," + "x" * 1_000_001 + "\n1,2\n",
    "a row larger": rewritten("</row>", "<c/>" * 600_000 + "</row>"),
    "more rows than": rewritten('<row r="2"', '<row r="900000000"'),
    "Strict Open XML": rewritten(
        "schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"
    ),
    "200 times": gzip.compress(b"[" + b"{}," * 300_000 + b'{"a": 1}]'),
    "must hold one table": zipped(a="a,b\n1,2", b="a,b\n1,2"),
    "line 2: bad JSON": '{"a": 1}\n{"a": \n',
    "the key 'a' twice": '[{"a": 1, "a": 2}]',
    "nested too deep": "[" * 100_000,
    "damaged Excel": FORMATS["xls"][:700],
    "not a whole xlsx or ods": FORMATS["ods"][:-50],
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_its_cause(read, message):
    with pytest.raises(ValueError, match=message):
        read(REFUSED[message], ["a"])


DATES = ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y", "%y.%m.%d", "%Y%m%d", "%d%b%Y")
DATES += ("%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y", "%d-%b-%y", "%y-%b-%d")


@settings(max_examples=40)
@given(seeds)
def test_a_table_in_a_random_style_reads_back(read, seed):
    random = np.random.default_rng(seed)

    def any_of(*options):
        return options[random.integers(len(options))]

    truth = pd.DataFrame(
        {
            "region": random.choice(["na", "none", "süd", None], 60),
            "amount": random.lognormal(8, 2, 60).round(2),
            "months": random.choice([1.0, 12, 36], 60),
            "opened": random.integers(19_000, 20_000, 60).astype(float),
        }
    )
    marks, money = str.maketrans(",.", any_of(",.", ".,", " ,", "'.")), any_of("{}", "${}", "{} €")
    unit, style = any_of("", " months", "mo"), any_of(*DATES)

    def amount(value):
        return money.format(f"{value:,.2f}".translate(marks))

    rows = [
        [
            (region if isinstance(region, str) else "").upper(),
            amount(value),
            f"{months:.0f}{unit}",
            f"{pd.Timestamp(day, unit='D'):{style}}",
        ]
        for region, value, months, day in truth.itertuples(index=False)
    ]
    rows.insert(0, list(truth))
    save = any_of("text", "text", as_json_lines, *SHEETS.values())
    if save is not as_json_lines:
        rows[30:30] = any_of([], [[]], rows[:1])
        rows[:0] = any_of([], [["Loans"], []])
        rows += any_of([], [["Total", amount(truth["amount"].sum()), "", ""]])
        rows += any_of([], [[], ["* provisional"]], [["", "(60 rows)"]])
    if save == "text":
        options = {"delimiter": any_of(*",;\t|"), "quoting": any_of(0, 1)}
        content = as_csv(rows, any_of("utf-8", "utf-8-sig", "utf-16"), **options)
    else:
        content = save(rows)
    frame = read(any_of(bytes, gzip.compress, lambda data: zipped(t=data))(content), list(truth))
    found = as_frame(read.file.reader().learn(frame[list(truth)]))
    pd.testing.assert_frame_equal(found.reset_index(drop=True), truth, check_dtype=False)
