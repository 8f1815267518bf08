import logging
from importlib import resources

import numpy as np
import pytest
import tensorflow_datasets as tfds
from hypothesis import given

import keras_costsens as kc
import keras_costsens.datasets
from keras_costsens.core.splits import held_out
from tests.helpers import seeds


def arrays(dataset):
    return next(dataset.batch(10_000).as_numpy_iterator())


@pytest.mark.parametrize("config, months_per_period", [("annual", 12), ("monthly", 1)])
def test_examples_match_the_raw_files(tmp_path, config, months_per_period):
    splits = tfds.load(f"costsens_german_credit/{config}", data_dir=tmp_path)
    assert {name: len(split) for name, split in splits.items()} == {"train": 750, "test": 250}
    stored = arrays(splits["train"].concatenate(splits["test"]))
    stored = {name: column[stored["id"].argsort()] for name, column in stored.items()}
    files = resources.files("keras_costsens.datasets.costsens_german_credit")
    rows = [line.split() for line in (files / "german.data").read_text().splitlines()]
    months, amount, label = np.array([[row[1], row[4], row[-1]] for row in rows], int).T
    interest = amount * (1.05 ** (months / months_per_period) - 1)
    expected = np.stack([0 * amount, amount, interest, 0 * amount], 1) / max(*amount, *interest)
    np.testing.assert_allclose(stored["costs"].reshape(-1, 4), expected, rtol=1e-6)
    assert stored["label"].tolist() == (label - 1).tolist() and stored["label"].sum() == 300
    assert stored["stakes"].tolist() == stored["amount"].tolist() == amount.tolist()
    assert stored["features"][:, 1].tolist() == stored["months"].tolist() == months.tolist()


def test_load_is_seeded_stratified_and_raw_unless_asked(data_dir):
    def load(seed, **options):
        return map(arrays, kc.datasets.load("german_credit", seed, data_dir=data_dir, **options))

    (x, targets), (x_test, test_targets) = load(3, standardize=True)
    (raw, _), (raw_test, _) = load(3)
    assert targets.shape == (750, 3, 2) and test_targets[:, 0].sum(axis=0).tolist() == [175, 75]
    np.testing.assert_allclose(x, (raw - raw.mean(0)) / raw.std(0), atol=1e-3)
    np.testing.assert_allclose(x_test, (raw_test - raw.mean(0)) / raw.std(0), atol=1e-3)
    _, (first, _) = load(0)
    own = arrays(tfds.load("costsens_german_credit", split="test", data_dir=data_dir))
    assert sorted(first.tolist()) == sorted(own["features"].tolist()) != sorted(raw_test.tolist())


@given(seeds)
def test_every_bin_of_every_label_is_split_three_to_one(seed):
    labels, stakes = np.repeat([0, 1], [400, 200]), np.random.default_rng(seed).random(600)
    test = held_out(labels, stakes, seed)
    for label in (0, 1):
        by_stakes = test[labels == label][stakes[labels == label].argsort()]
        assert (by_stakes.reshape(10, -1).mean(axis=1) == 0.25).all()


@pytest.mark.parametrize(
    "name, message", [("german", "`name`"), ("german_credit/weekly", "annual")]
)
def test_unknown_names(name, message):
    with pytest.raises(ValueError, match=message):
        kc.datasets.load(name)


@pytest.mark.parametrize("setting", [False, True])
def test_the_users_progress_bars_stay_as_they_were(tmp_path, setting):
    tfds.display_progress_bar(setting)
    kc.datasets.load("german_credit", data_dir=tmp_path)
    assert tfds.core.utils.tqdm_utils._active is setting


def test_data_prepared_as_array_record_loads_alike(tmp_path, data_dir):
    builder = tfds.builder("costsens_german_credit", data_dir=tmp_path, file_format="array_record")
    builder.download_and_prepare()
    ours, usual = (kc.datasets.load("german_credit", data_dir=d)[1] for d in (tmp_path, data_dir))
    np.testing.assert_equal(arrays(ours), arrays(usual))


def test_data_that_tfds_wrote_short_is_refused(tmp_path, monkeypatch):
    adapter = tfds.core.file_adapters.ParquetFileAdapter
    write = adapter.write_examples
    monkeypatch.setattr(adapter, "write_examples", lambda path, rows: write(path, list(rows)[1:]))
    builder = tfds.builder("costsens_german_credit", data_dir=tmp_path, file_format="parquet")
    builder.download_and_prepare()
    with pytest.raises(ValueError, match="should hold 1,000 examples"):
        kc.datasets.load("german_credit", data_dir=tmp_path)


def test_no_filter_of_ours_stays_on_the_log_of_tfds(data_dir):
    tfds.load("costsens_german_credit", data_dir=data_dir)
    assert logging.getLogger("absl").filters == []
