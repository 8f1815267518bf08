import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_costsens.tabular.encoding.bin_learning import bin_edges
from keras_costsens.tabular.problem.formula import Formula

VALUES = {"a": 2.0, "b": 5.0, "loan": 7.0, "loan amount": 100.0, "30-59 days": 3.0, "fee (€)": 4.0}


def value(text, values=VALUES):
    return float(
        Formula(text, list(values)).evaluate({k: np.float64(v) for k, v in values.items()})
    )


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Loan  Amount * .5 - loan", 43),
        ("30-59 days + fee (€) - 30", -23),
        ("`loan amount` / [b] + 'a' * \"loan\"", 34),
        ("-a^2 + 2**3**2 + a**-1", 508.5),
        ("=MAX(a, b, 1e1) + min(a; b)", 12),
        ("log(exp(a)) * sqrt(abs(-4))", 4),
        ("log (b)", math.log(5)),
        ("+".join(["a"] * 4000), 8000),
        ("(" * 100 + "a" + ")" * 100, 2),
    ],
    ids=lambda case: str(case)[:30],
)
def test_values(text, expected):
    assert value(text) == pytest.approx(expected)


arithmetic = st.recursive(
    st.sampled_from(["a", "b", "3.0", "0.5"]),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("({}) / b".format, inner)
        | st.builds("-{}".format, inner)
        | st.builds("max({}, {})".format, inner, inner)
    ),
)


@given(arithmetic)
def test_precedence_is_pythons(text):
    assert value(text) == pytest.approx(eval(text, {}, VALUES))


@pytest.mark.parametrize(
    "text, message",
    [
        ("2 * loan amuont", "no column 'loan amuont'. Did you mean 'loan amount'"),
        ("lgo(a)", "no function 'lgo'. Did you mean 'log'"),
        ("__import__('os').system('true')", "no function '__import__'"),
        ("a.real", "no column 'a.real'"),
        ("a +", "at the end"),
        ("", "at the end"),
        ("(a", "expected '\\)'"),
        ("0,5 * a", "decimal point"),
        ("min(a, 10,000)", "between digits"),
        ("min(a)", "two or more"),
        ("log(a, b)", "one value"),
        ("(" * 1000 + "a" + ")" * 1000, "limit of 100"),
        ("-" * 5000 + "a", "limit of 100"),
        ("a+" * 6000, "limit of 10,000"),
    ],
    ids=lambda case: case[:30],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        value(text)


def test_a_name_that_is_also_arithmetic_must_be_quoted():
    values = {"a": 5, "b": 2, "a-b": 10}
    with pytest.raises(ValueError, match="backticks"):
        value("a-b", values)
    assert value("`a-b` + a - b", values) == 13


def test_bins_keep_the_tail_of_a_mostly_zero_count():
    assert len(bin_edges(np.r_[np.zeros(9500), np.arange(500) % 50], 16)) > 6
