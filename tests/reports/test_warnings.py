"""Warnings of leaks, and of rows that a random split would flatter."""

import numpy as np
import pytest

from keras_costsens.runtime.model import Parameters
from keras_costsens.workflows.fit import fit_table
from keras_costsens.workflows.holding_out import HoldOut
from tests.helpers import labelled, loan_table

TABLE = loan_table(1500)
BAD = (TABLE["status"] == "default").to_numpy()
NOISE = np.random.default_rng(1).random((3, 1500))


def warnings(path, table, **options):
    return " ".join(HoldOut.of(labelled(path, table, **options)).warnings)


def test_a_clean_table_gets_only_a_pointer_to_its_date(tmp_path):
    codes = np.random.default_rng(0).integers(300, size=1500)
    table = TABLE.assign(zip=codes.astype(str) + "xx", points=(TABLE["rate"] * 2000).round())
    rows = HoldOut.of(labelled(tmp_path, table))
    assert rows.warnings == [] and "'opened'" in rows.notes[0] and "--time" in rows.notes[0]
    assert HoldOut.of(labelled(tmp_path, table, time="opened")).notes == []


@pytest.mark.parametrize("ignore", [[], ["claim"]])
@pytest.mark.parametrize("share", [1, 0.3])
def test_a_cost_that_gives_the_label_away(tmp_path, ignore, share):
    table = TABLE.assign(claim=TABLE["amount"] * (BAD & (NOISE[0] < share)))
    found = warnings(tmp_path, table, fn="claim + 1", ignore=ignore)
    assert "'claim' gives the label away" in found and "--outcome" in found


def test_flags_and_dates_that_follow_the_outcome(tmp_path):
    settled = BAD & (NOISE[0] < 0.2)
    table = TABLE.assign(settled=np.where(settled, "Y", "N"), fee=np.where(settled, 5, np.nan))
    table = table.assign(closed="2030-01-01", born="1980-01-01")
    found = warnings(tmp_path, table, time="opened")
    assert "marked in 'settled' or 'fee'" in found and "dates in 'closed' are mostly later" in found


@pytest.mark.parametrize("ignore", [[], ["k"]])
@pytest.mark.parametrize("style", ["F{}", "{}"])
def test_a_repeated_entity_points_to_group(tmp_path, ignore, style):
    firms = np.arange(1500) % 150
    table = TABLE.assign(k=list(map(style.format, firms)), status=TABLE["status"].to_numpy()[firms])
    assert "--group k" in warnings(tmp_path, table, ignore=ignore)
    assert warnings(tmp_path, table, group="k") == ""
    if not ignore:
        rows = labelled(tmp_path, table)
        for test, expected in ((np.arange(1500) >= 1000, True), (firms >= 100, False)):
            found = HoldOut.of(rows.take(~test), rows.take(test)).warnings
            assert ("--group k" in " ".join(found)) == expected


def test_a_nearly_perfect_result_names_every_column_that_would_stand_in(tmp_path):
    # No leak tells much alone: each has to be set against the amount.
    leaks = {
        name: TABLE["amount"] * np.where(BAD, 0.3 + 0.2 * noise, 1.1)
        for name, noise in zip(["repaid", "received"], NOISE, strict=False)
    }
    table = TABLE.assign(**leaks, noise=NOISE[2]).drop(columns=["rate", "région"])
    rows = HoldOut.of(labelled(tmp_path, table, fp="0.3 * amount"))
    report = fit_table(rows, Parameters("auto", 0, 1, members="trees"), refit=False)[1]
    (warning,) = report.warnings
    assert "'repaid'" in warning and "'received'" in warning and "'noise'" not in warning
