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
