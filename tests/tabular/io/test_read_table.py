"""`kc.read_table`."""

import numpy as np
import pandas as pd
import pytest

import keras_costsens as kc
from tests.helpers import loan_problem, loan_table
from tests.tabular.io.saving import as_xlsx
from tests.tabular.io.test_reading import VARIANTS, WITH_DATES


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        return kc.read_table(tmp_path / "t", **options)

    return run


@pytest.mark.parametrize(
    "name",
    [
        "semicolons",
        "sep line",
        "titles",
        "dollars",
        "euros",
        "gap N/A",
        "date %d.%m.%Y",
        "xlsx",
        "parquet",
    ],
)
def test_it_gives_the_values_that_were_saved(read, name):
    frame = read(VARIANTS[name])
    pd.testing.assert_frame_equal(frame, WITH_DATES, check_dtype=False)
    assert "".join(dtype.kind for dtype in frame.dtypes) == "ffifOMO"


def test_codes_keep_their_digits(read):
    frame = read("zip,card\n01234,12345678901234567891\n20095,\n")
    assert frame.fillna("").to_dict("list") == {
        "zip": ["01234", "20095"],
        "card": ["12345678901234567891", ""],
    }


def test_an_ambiguous_column_stays_text_and_is_never_guessed(read):
    table = loan_table(100).assign(amount="1.250")
    content = table.to_csv(sep="\t", index=False)
    with pytest.warns(UserWarning, match="'amount'.*left as text"):
        frame = read(content)
    with pytest.raises(ValueError, match="give `decimal`"):
        kc.fit(frame, loan_problem())
    assert (
        read(table[["amount", "months"]].to_csv(sep="\t", index=False), decimal=",")["amount"][0]
        == 1250
    )


def test_a_workbooks_error_is_no_category(read):
    table = loan_table(100).astype(object).fillna("").assign(région=["#REF!", *["north"] * 99])
    frame = read(as_xlsx([list(table), *table.to_numpy().tolist()]))
    with pytest.raises(ValueError, match="has the error '#REF!'"):
        kc.fit(frame, loan_problem())


def test_a_model_learns_the_currency_of_the_file(read, tmp_path):
    def priced(sign):
        table = loan_table(200)
        return read(table.assign(amount=sign + table["amount"].astype(str)).to_csv(index=False))

    model = kc.fit(priced("$"), loan_problem(probability="rate"))
    euros = priced("€")
    euros.to_parquet(tmp_path / "copy.parquet")  # which stores what the frame remembers
    with pytest.raises(ValueError, match="'amount' is in '€'"):
        model.decide(euros[:5])
    assert np.isfinite(model.decide(euros[:5], trust="amount")["expected_cost"]).all()


def test_rows_that_are_left_out_get_a_warning(read):
    with pytest.warns(UserWarning, match="Left out as totals: row 4"):
        assert len(read("name,age,amount\nAnn,30,100\nMax,41,250\nTotal,,350\n")) == 2


def test_rows_that_a_quotation_mark_swallowed_are_named_beside_a_longer_cell(read, caplog):
    with caplog.at_level("INFO", "keras_costsens"):
        read(f'a,b,note\n1,2,{"long " * 20}\n3,4,"\n5,6,"\n7,8,\n')
    assert "A quoted cell in row 3 holds lines that look like rows" in caplog.text


GERMAN = loan_table(200).assign(
    amount=lambda table: table["amount"].map("{:,.0f}".format).str.replace(",", "."),
    rate=lambda table: table["rate"].map("{:.4f}".format).str.replace(".", ","),
)


def test_another_columns_decimal_comma_calls_thousands_into_doubt(read):
    with pytest.warns(UserWarning, match=r"'amount'.*left as text"):
        frame = read(GERMAN.to_csv(index=False))
    with pytest.raises(ValueError, match="give `decimal`"):
        kc.fit(frame, loan_problem())


def test_an_assumed_decimal_point_does_not_overrule_a_models_comma(read, tmp_path):
    content = GERMAN[["amount", "months", "status"]].assign(rate=1).to_csv(index=False)
    model = kc.fit(read(content, decimal=","), loan_problem(), members="trees", refit=False)
    with pytest.raises(ValueError, match=r"'amount' was read with `decimal='\.'`, but training"):
        model.decide(read(content))
    again = kc.fit(tmp_path / "t", like=model)
    assert again.report.to_dict()["total_cost"] == model.report.to_dict()["total_cost"]


@pytest.mark.parametrize("codes", [("250.1", "250.10"), ("10%", "20%"), ("+4930123", "+4940")])
def test_codes_that_became_numbers_are_not_taken_for_categories(read, codes):
    content = loan_table(200).assign(code=np.resize(codes, 200)).to_csv(index=False)
    with pytest.raises(ValueError, match="read_table `categorical='code'`"):
        kc.fit(read(content), loan_problem(categorical="code"))
    assert set(read(content, categorical="code")["code"]) == set(codes)
