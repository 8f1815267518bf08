"""Units, dates, words for nothing, and new cells that are unlike those of training."""

import numpy as np
import pandas as pd
import pytest

from keras_costsens._utils.notes import Notes
from keras_costsens.tabular.encoding.bin_learning import learn_encoding
from keras_costsens.tabular.encoding.levels import MISSING, UNSEEN
from keras_costsens.tabular.io.cells.column_reader import ColumnReader
from keras_costsens.tabular.problem.label_column import check_class_sizes, read_labels

JUNE_10 = (pd.Timestamp("2023-06-10") - pd.Timestamp(0)).days
AMOUNTS = ["950.25", "2360.65", "4674.69"]


def learn(cells, **options):
    return ColumnReader(**options).learn(pd.DataFrame({"x": cells}))


def later(training, cells, **options):
    reader = ColumnReader(**options)
    values = reader.read(pd.DataFrame({"x": cells}), learn(training).columns)["x"]
    return values.tolist(), " ".join(reader.warnings)


@pytest.mark.parametrize(
    "cells, expected",
    [
        ([" 36 months", "1 month", "12", ""], [36, 1, 12, np.nan]),
        (["293 km", "1,293.5km"], [293, 1293.5]),
        (["5 €", "6 EUR", "7 euros"], [5, 6, 7]),
        (["1 Jahr", "2 Jahre"], [1, 2]),
        (["10Jun2023", "10JUN23", "10JUN2023:12:00:00"], [JUNE_10, JUNE_10, JUNE_10 + 0.5]),
        ([20230610, np.nan], [JUNE_10, np.nan]),
        (["20230610", "20230610T120000"], [JUNE_10, JUNE_10 + 0.5]),
        (["2023-06", "6/2023", "June 2023", "Jun-23"], [JUNE_10 - 9] * 4),
        (["Sat, 10 Jun 2023 14:00:00 +0200 (CEST)", "10 Jun 2023 07:00 EST"], [JUNE_10 + 0.5] * 2),
        (["Sat Jun 10 12:00:00 UTC 2023", "2023年6月10日"], [JUNE_10 + 0.5, JUNE_10]),
        (["2023-06-10", "2023-06-10", "45087"], [JUNE_10] * 3),
        ([20230610, 20231345], [20230610, 20231345]),
        (["45087", "45088"], [45087, 45088]),
    ],
)
def test_cells(cells, expected):
    np.testing.assert_array_equal(learn(cells)["x"], expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["871xx", "031xx"],
        ["5 km", "3 mi"],
        ["1 year", "3 years", "10+ years"],
        ["5 million", "6 million"],
        ["2011-12", "2010-11", "2012-13"],
        ["12 Broadway", "7 Elm"],
    ],
)
def test_what_only_looks_like_numbers_or_dates_is_a_category(cells):
    assert learn(cells).columns[0].kind == "category"


def test_day_numbers_are_dates_where_training_had_dates():
    values, note = later(["2023-01-01"], [45087, 45087.5, 86_400_000 * JUNE_10])
    assert values == [JUNE_10, JUNE_10 + 0.5, JUNE_10] and "spreadsheet" in note
    with pytest.raises(ValueError, match="'23171' in row 0 is not a date"):  # as SAS counts
        later(["2023-01-01"], [23171])


def test_a_year_of_two_digits_may_come_first():
    days = JUNE_10 + np.arange(0, 700, 11)
    for style in ("%y/%m/%d", "%d/%m/%y", "%y.%m.%d", "%y-%b-%d"):
        assert learn(pd.to_datetime(days, unit="D").strftime(style))["x"].tolist() == days.tolist()
    assert learn(["23/06/10"], date_order="ymd")["x"].item() == JUNE_10
    assert later(["2023-01-01"], ["23/06/10"], date_order="ymd")[0] == [JUNE_10]
    assert later(["2023-01-01"], ["23.06.10", "23.06.01"]) == ([JUNE_10, JUNE_10 - 9], "")
    twice_a_month = [f"{day:02}.01.{year}" for year in range(10, 24) for day in (5, 20)]
    assert learn(twice_a_month).columns[0].convention == "dmy"
    month_ends = pd.date_range("2001", "2024", freq="ME").strftime("%d/%m/%y").drop("29/02/04")
    for ambiguous in (month_ends, ["23/06/10"]):
        with pytest.raises(ValueError, match="the day or the year first"):
            learn(ambiguous)


@pytest.mark.parametrize("cells", [["3.253 €", "911 €"], ["3.253", "911"]])
def test_an_amount_as_text_in_a_workbook_is_never_a_thousandth_of_itself(cells):
    with pytest.raises(ValueError, match="a decimal mark or a thousands separator"):
        later(AMOUNTS, cells, delimiter="")
    assert later(AMOUNTS, cells, delimiter="", decimal=",")[0] == [3253, 911]


def test_text_in_a_workbook_has_no_usual_decimal_mark():
    assert later(["1.659 €", "0.999 €"], ["1.709 €"], delimiter="")[0] == [1.709]
    for cell in ("3.253", "3.253 €", "$3,253"):
        with pytest.raises(ValueError, match="a decimal mark or"):
            learn([cell], delimiter="")


@pytest.mark.parametrize(
    "training, cells, message",
    [
        (["$5", "$6"], ["5 €"], "is in '€', but in training it was in '\\$'"),
        (["36 months"], ["3 years"], "is in 'years'"),
        (["14%", "9%"], [14.0], "has plain numbers, but training had percentages"),
        ([14.0, 9.0], ["14%"], "has percentages, but training had plain numbers"),
        ([5.0], ["5 km", "3 mi"], "mixes 'km' and 'mi'"),
        ([5.0], ["5 k"], "is not a number"),
    ],
)
def test_another_unit_is_refused(training, cells, message):
    with pytest.raises(ValueError, match=message):
        later(training, cells)


@pytest.mark.parametrize(
    "training, cells, expected, note",
    [
        (["$5", "$6"], ["USD 5"], [5], ""),
        (["36 months"], [24], [24], ""),
        (["14%", "9%"], [0.14], [0.14], ""),
        ([12, 36], ["36 months"], [36], "is in 'months'"),
        ([0.05, 0.2], [5.0, 9.0, 20.0], [5, 9, 20], "3 of 3 values are about ten times"),
        ([0.05, 0.2], [0.1, 0.1, 20.0], [0.1, 0.1, 20], ""),
        ([1, 2], ["inf", "1", "1"], [np.inf, 1, 1], "Infinite cells.* 1 in 'x'"),
    ],
)
def test_what_is_taken_and_what_gets_a_note(training, cells, expected, note):
    values, notes = later(training, cells)
    assert values == expected and bool(notes) == bool(note)
    assert pd.Series([notes]).str.contains(note).all()


@pytest.mark.parametrize(
    "training, cells, expected",
    [
        (["NA", "NA", "NA", "None", "None", "ZA", ""], ["na", "None", "", "N/A"], [0, 1, -1, -1]),
        (["DE", "DE", "ZA", ""], ["NA", "None", "FR"], [MISSING, MISSING, UNSEEN]),
        (["007", "007", "x", "01", "001"], [7, "07", 1], [0, 0, UNSEEN]),
    ],
)
def test_categories(training, cells, expected):
    encoding = learn_encoding(
        ColumnReader().learn(pd.DataFrame({"x": training * 5}), {"x": "category"})
    )
    table = ColumnReader().read(pd.DataFrame({"x": cells}), encoding.columns)
    assert encoding.positions(table)[:, 0].tolist() == expected


STATUS = pd.Series(["paid"] * 9 + ["Default"] * 3 + ["late"] * 3 + ["defualt"], name="status")


def labels_of(column, positive, negative):
    labels_of.notes = Notes()
    labels = read_labels(column, positive, negative, [], [], labels_of.notes)
    check_class_sizes(column, labels, labels_of.notes)
    return labels


def test_several_positive_values_and_all_others_negative():
    labels = labels_of(STATUS, ["default", "late"], ["*"])
    assert labels.classes == ["negative", "positive"]
    assert labels.indices.tolist() == [0] * 9 + [1] * 6 + [0]
    assert labels.values == [["defualt", "paid"], ["default", "late"]]
    assert "'defualt' counts as negative" in labels_of.notes.warnings[0]
    assert labels_of(STATUS, ["paid"], ["*"]).classes == ["negative", "paid"]


def test_a_small_class_is_a_warning_while_two_can_be_learnt():
    labels = labels_of(pd.concat([STATUS] * 2, ignore_index=True), [], [])
    assert len(labels.classes) == 4 and "'defualt' in row 15 has 2" in labels_of.notes.warnings[0]
    with pytest.raises(ValueError, match="Two classes need 5 rows"):
        labels_of(STATUS, [], [])


@pytest.mark.parametrize("trained", [[True, False], [1, 0], ["yes", "no"], ["TRUE", "FALSE"]])
@pytest.mark.parametrize("given", [[True, False, None], [1, 0, None], [" true", "False", ""]])
def test_a_flag_is_found_under_its_other_spellings(trained, given):
    table = ColumnReader().learn(pd.DataFrame({"flag": [*trained, trained[0]] * 5}))
    encoding = learn_encoding(table)
    positions = encoding.positions(
        ColumnReader().read(pd.DataFrame({"flag": given}), table.columns)
    )
    assert positions[:, 0].tolist() == [*encoding.positions(table)[:2, 0], -1]


def test_true_is_no_amount():
    columns = ColumnReader().learn(pd.DataFrame({"amount": [1.0, 20.0, 300.0]})).columns
    with pytest.raises(ValueError, match="'True' in row 0 is not a number"):
        ColumnReader().read(pd.DataFrame({"amount": [True, False]}), columns)
