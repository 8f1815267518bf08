"""Columns of free text."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

import keras_costsens as kc
from keras_costsens.tabular.encoding import words
from keras_costsens.tabular.encoding.levels import hash_of
from keras_costsens.tabular.encoding.text_learning import is_text
from keras_costsens.tabular.io.cells import spelling
from tests.helpers import three_forms

QUICK = {"members": "trees", "refit": False, "progress": False}
PROBLEM = kc.Problem("kind", costs={"a": {"b": 2, "c": 1}, "b": {"a": 1, "c": 1}, "c": {"a": 1}})
BINARY = kc.Problem("kind", positive="b", cost_fn=2, cost_fp=1)
FILLERS = [f"filler{number}" for number in range(200)]
CUES = {"a": ["invoice", "überweisung", "发票"], "b": ["lottery", "winner"], "c": ["meeting"]}


def messages(rows, seed, kinds="ab"):
    """Most have a cue of their kind. `size` tells a little, and `noise` nothing."""
    random = np.random.default_rng(seed)
    kind = random.choice(list(kinds), rows)
    cued = np.where(random.random(rows) < 0.85, kind, random.choice(list(kinds), rows))
    return pd.DataFrame(
        {
            "body": [
                f"{random.choice(CUES[k])}, {' '.join(random.choice(FILLERS, 5))}!" for k in cued
            ],
            "noise": [" ".join(random.choice(FILLERS, 4)) for _ in kind],
            "size": random.normal(kind == "b").round(2),
            "kind": kind,
        }
    )


@pytest.fixture(scope="module")
def model():
    return kc.fit(messages(1200, 0), BINARY, **QUICK)


def test_words_and_other_columns_together_beat_tf_idf_alone(model):
    old, new = messages(1200, 0), messages(2000, 1)
    peer = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(old["body"], old["kind"])
    ours = log_loss(new["kind"], model.decide(new)["probability_b"])
    assert ours < log_loss(new["kind"], peer.predict_proba(new["body"])) - 0.03


def test_a_text_that_does_not_help_is_not_asked_for(model):
    new = messages(50, 1)
    assert model.report.to_dict()["unused_columns"] == ["noise"]
    pd.testing.assert_frame_equal(model.decide(new.drop(columns="noise")), model.decide(new))


def test_reasons_name_the_column_and_cut_a_long_text(model):
    decided = model.decide({"body": "Lottery  winner\n" * 20, "size": 0.0}, reasons=1)
    assert decided["reason_1"][0] == f"body = {('Lottery winner ' * 4)[:57]}..."


@pytest.mark.filterwarnings("ignore:Column|The decisions")
def test_the_three_forms_agree_and_no_file_holds_a_word(tmp_path):
    model = kc.fit(messages(500, 0, "abc"), PROBLEM, epochs=2, refit=False, progress=False)
    odd = [
        "",
        None,
        "N/A",
        "?!",
        "WINNER\twinner…",
        "ÜBERWEISUNG 发票 កខ ກຂ ကခ 😀",
        "unheard\0winner",
        "1.0",
        "x" * 9999,
    ]
    rows = messages(30, 1, "abc")
    rows.loc[: len(odd) - 1, "body"] = odd
    first, *others = three_forms(model, tmp_path / "m", rows)
    for other in others:
        np.testing.assert_allclose(other, first, atol=2e-5)
    assert first[4].argmax() == 1 and first[5].argmax() == 0
    with zipfile.ZipFile(tmp_path / "m/model.keras") as archive:
        contents = [archive.read(name) for name in archive.namelist()]
    contents += [path.read_bytes() for path in (tmp_path / "m").rglob("*") if path.is_file()]
    assert not any(word in each for each in contents for word in (b"lottery", b"filler"))


@given(st.lists(st.text("ab c,é7", max_size=12), min_size=1, max_size=8))
def test_the_tf_idf_is_scikit_learns(texts):
    texts = [*texts, "a b"]
    peer = TfidfVectorizer(ngram_range=(1, 2), binary=True, token_pattern=r"\w+")
    expected = peer.fit_transform(texts).toarray()
    key = "00" * 16
    hashes = np.array([hash_of(term, key) for term in peer.get_feature_names_out()])
    order = np.argsort(hashes)
    found = words.tf_idf(*words.terms_of(texts, key), len(texts), hashes[order], peer.idf_[order])
    np.testing.assert_allclose(found.toarray(), expected[:, order])


@pytest.mark.parametrize(
    "pattern, expected",
    [
        ("call me on day {}", True),
        ("请在第{}天给我打电话", True),
        ("Ann Smith{}", False),
        ("ann.{}@mail.example.org", False),
        ("AB-{}-CD-7", False),
    ],
)
def test_what_is_recognised_as_text(pattern, expected):
    assert is_text(spelling.categories(pd.Series(map(pattern.format, range(99))))) is expected


def test_short_texts_are_learnt_from_if_they_are_named():
    table = messages(400, 0)
    table["body"] = table["body"].str.split(",").str[0] + " " + table.index.astype(str)
    table = table[["body", "kind"]]
    with pytest.raises(ValueError, match="No column is of use"):
        kc.fit(table, BINARY, **QUICK)
    assert kc.fit(table, BINARY.replace(text="body"), **QUICK).report.to_dict()["savings"] > 0.5


def test_a_note_that_was_written_after_the_outcome_stops_the_fit():
    table = messages(400, 0)
    endings = np.resize([" sent to collections", " written off"], 400)
    table["noise"] += np.where(
        table["kind"] == "b", endings, np.roll(np.resize([" closed", " repaid"], 400), 1)
    )
    with pytest.raises(ValueError, match=r"given away by 'noise' \(AUC 1.000 by its"):
        kc.fit(table, BINARY, **QUICK)


def test_a_phrase_in_most_notes_of_a_rare_class_stops_the_fit():
    table = messages(1500, 0).assign(kind=np.where(np.arange(1500) < 45, "b", "a"))
    table.loc[:39, "noise"] += " chargeback confirmed"
    with pytest.raises(ValueError, match=r"'noise' \(one word or phrase is in most rows"):
        kc.fit(table, BINARY, **QUICK)


@pytest.mark.filterwarnings("error:Cells")
def test_a_text_counts_by_being_missing_only_where_that_goes_with_the_label():
    table = messages(1000, 0).drop(columns="size")
    chance = np.random.default_rng(1).random((2, 1000))
    table["body"] = table["noise"].mask(chance[0] < np.where(table["kind"] == "b", 0.7, 0.1))
    table["noise"] = table["noise"].mask(chance[1] < 0.3)
    model = kc.fit(table, BINARY, **QUICK)
    assert model.report.to_dict()["unused_columns"] == ["noise"]
    risks = model.decide({"body": [None, "some new words"]})["probability_b"]
    np.testing.assert_allclose(risks, [0.7 / 0.8, 0.3 / 1.2], atol=0.1)


def test_unknown_words_are_not_taken_for_a_missing_text():
    table = messages(1000, 0)[["body", "kind"]]
    table["body"] = table["body"].mask((table["kind"] == "b") & (table.index % 5 == 0))
    table.loc[:30, "body"] = None
    model = kc.fit(table, BINARY, **QUICK)
    missing, unknown = (model.decide({"body": [text]}) for text in (None, "some new words"))
    rate = np.mean(table["kind"][table["body"].isna()] == "b")
    assert missing["probability_b"][0] == pytest.approx(rate, abs=0.07)
    assert unknown["probability_b"][0] < rate - 0.1


def test_a_test_table_of_training_texts_is_refused():
    table = messages(400, 0)[["body", "kind"]]
    with pytest.raises(ValueError, match="are among those that the model is trained on"):
        kc.fit(table, BINARY, test=table[:100], **QUICK)


@pytest.mark.parametrize("text", ["กขค", "កខគ", "ກຂຄ", "ကခဂ"])
def test_scripts_without_spaces_are_split_into_characters(text):
    assert words.words_of([text]).to_pylist() == [list(text)]
