import collections
import shutil
import zipfile

import h5py
import numpy as np
import pytest
import tensorflow_datasets as tfds
from generated_msd import song_id, track_id, write_collection, write_track
from scipy.interpolate import make_interp_spline

import keras_costsens as kc
from keras_costsens.datasets import shards
from keras_costsens.datasets.costsens_msd_genre import lists
from keras_costsens.datasets.costsens_msd_genre.builder import CostsensMsdGenre
from keras_costsens.datasets.loading import prepare
from tests.helpers import outside

GROUPS = "Jazz,Blues,Reggae,Latin|Country,Folk|Electronic,New Age,International|Pop_Rock,RnB,Rap"


def distance(a, b):
    same_group = any({a, b} <= set(group.split(",")) for group in GROUPS.split("|"))
    return 0 if a == b else 0.75 if "Vocal" in (a, b) else 0.5 if same_group else 1


def stored(builder, split="all"):
    return {row["id"].decode(): row for row in builder.as_dataset(split).as_numpy_iterator()}


@pytest.fixture
def manual(tmp_path):
    return write_collection(tmp_path / "manual", 52, tracks_per_song=2)


def test_the_real_sample_recomputed_from_its_files(tmp_path):
    sample = outside("msd_sample")
    builder = tfds.builder("costsens_msd_genre", data_dir=tmp_path)
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(manual_dir=sample))
    examples, names = stored(builder), builder.info.features["label"].names
    assert len(examples) == 135
    assert builder.info.metadata["skipped"] == {"no genre label": 3, "labelled but no file": 5}
    assert builder.info.metadata["mismatched"] == 8

    def rows(name, separator):
        return [line.split(separator) for line in (sample / name).read_text().splitlines()]

    genres, plays = dict(rows(lists.LABELS, "\t")), collections.Counter()
    songs = {row[0]: row[1] for row in rows("unique_tracks.txt", "<SEP>")}
    for _, song, count in rows("train_triplets.txt", "\t"):
        plays[song] += int(count)
    doubtful = (sample / "sid_mismatches.txt").read_text()
    listens = {track: 0 if track in doubtful else plays[songs[track]] for track in examples}
    matrix = np.array([[distance(a, b) for b in names] for a in names])
    for track, example in examples.items():
        assert (names[example["label"]], example["listens"]) == (genres[track], listens[track])
        popularity = np.log(listens[track] + 1) / np.log(max(listens.values()) + 1)
        assert example["stakes"] == pytest.approx(popularity)
        np.testing.assert_allclose(example["costs"], popularity * matrix, rtol=1e-6)
        with h5py.File(sample.joinpath("data", *track[2:5], f"{track}.h5")) as file:
            parts = [file["analysis"][f"segments_{name}"][:] for name in ("pitches", "timbre")]
        lines = [make_interp_spline(np.linspace(0, 1, len(part)), part, k=1) for part in parts]
        expected = np.vstack([line(np.linspace(0, 1, 500)) for line in lines])
        np.testing.assert_allclose(example["features"], expected, atol=1e-4)


def test_any_seed_splits_the_prepared_data_without_sharing_a_song(manual, tmp_path):
    builder = prepare("msd_genre", tmp_path, manual)
    shutil.rmtree(manual)
    examples = prepare("msd_genre", tmp_path, manual).all_examples()
    splits = [examples.split(seed) for seed in range(3)]
    assert all(not set(train.groups) & set(test.groups) for train, test in splits)
    tests = [frozenset(map(bytes.decode, test.features)) for _, test in splits]
    assert tests[0] == set(stored(builder, "test")) and len(set(tests)) == 3

    def load(**options):
        sets = kc.datasets.load("msd_genre", 1, data_dir=tmp_path, batch_size=99, **options)
        return [next(part.as_numpy_iterator()) for part in sets]

    (raw, _), (raw_test, targets) = load()
    channels = raw.reshape(-1, 2, 500, 12).astype(float)
    mean, deviation = (f(channels, axis=(0, 2)).repeat(500, axis=0) for f in (np.mean, np.std))
    np.testing.assert_allclose(
        load(standardize=True)[1][0], (raw_test - mean) / deviation, atol=1e-4
    )
    by_features = {row["features"].tobytes(): row for row in stored(builder).values()}
    for features, target in zip(raw_test, targets, strict=True):
        row = by_features[features.tobytes()]
        np.testing.assert_array_equal(target, kc.pack(row["label"], row["costs"]))

    epochs = [x.sum((1, 2)) for x, _ in splits[0][0].epochs(99, 1, 0, range(3)).as_numpy_iterator()]
    resumed, _ = next(splits[0][0].epochs(99, 1, 0, range(2, 3)).as_numpy_iterator())
    assert list(epochs[0]) != list(epochs[1]) and sorted(epochs[0]) == sorted(epochs[1])
    assert list(resumed.sum((1, 2))) == list(epochs[2])


def test_unusable_tracks_are_counted_and_replaced(manual, tmp_path, monkeypatch, capsys):
    for number in (0, 13, 26):
        write_track(manual, number, 0, segments=0)
    for number in (1, 14):
        path = write_track(manual, number, 0)
        path.write_bytes(path.read_bytes()[:3000])
    opened, read = set(), h5py.File
    monkeypatch.setattr(h5py, "File", lambda path, *a, **k: opened.add(path) or read(path, *a, **k))
    monkeypatch.setattr(CostsensMsdGenre, "MAX_PER_GENRE", 2)
    metadata = prepare("msd_genre", tmp_path, manual).info.metadata
    assert list(metadata["tracks_per_genre"].values()) == [1] + [2] * 12
    skipped = metadata["skipped"]
    assert skipped["no segments"] == 3 and "no segments: 3" in capsys.readouterr().err
    assert len(opened) == 25 + 3 + skipped["unreadable or truncated file"] <= 30


def test_an_interrupted_preparation_leaves_nothing_that_loads(manual, tmp_path, monkeypatch):
    generate = CostsensMsdGenre._generate_examples

    def interrupted(self, split, *arguments):
        yield from generate(self, split, *arguments)
        if split == "test":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(CostsensMsdGenre, "_generate_examples", interrupted)
        prepare("msd_genre", tmp_path, manual)
    with pytest.raises(FileNotFoundError, match="`manual_dir`"):
        kc.datasets.load("msd_genre", data_dir=tmp_path)
    assert len(stored(prepare("msd_genre", tmp_path, manual))) == 52
    with pytest.raises(ValueError, match="prepared from other files"):
        prepare("msd_genre", tmp_path, write_collection(tmp_path / "other", 8))


@pytest.mark.parametrize(
    "name, message",
    [
        (lists.LABELS, "topMAGD.*TU Wien"),
        (lists.PLAYS, "train_triplets.*millionsongdataset"),
        ("data", r"\.h5.*millionsongdataset"),
    ],
)
def test_a_missing_input_says_where_to_get_it(manual, tmp_path, name, message):
    (manual / name).rename(tmp_path / "gone")
    with pytest.raises(FileNotFoundError, match=message):
        prepare("msd_genre", tmp_path / "tfds", manual)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\n\n", " \n \n"])
def test_lists_as_editors_save_them(tmp_path, monkeypatch, encoding, line_end):
    def save(name, *lines):
        (tmp_path / name).write_bytes(line_end.join(lines).encode(encoding))
        return tmp_path / name

    monkeypatch.setattr(lists, "_CHUNK", 40)
    assert lists.read_labels(save("labels", "TRA\tNew Age", "TRB\tRap")) == {"TRA": 7, "TRB": 9}
    assert lists.read_mismatches(save("errors", "ERROR: <SOA TRA> é != b", "")) == {"TRA"}
    plays = save("plays", *(f"user\tSO{number % 3}\t{number}" for number in range(30)))
    with zipfile.ZipFile(tmp_path / "plays.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(plays, "train_triplets.txt")
    for path in (plays, tmp_path / "plays.zip"):
        assert lists.sum_listens(path, ["SO2", "SO9", "SO0", "SO2"]).tolist() == [155, 0, 135, 155]


@pytest.mark.parametrize("line", ["u\tSOA", "u\tSOA\t-1", "u\tSOA\t", "u\t\t1", "u\tSOA\t1\t2"])
def test_a_malformed_play_count_is_named(tmp_path, monkeypatch, line):
    monkeypatch.setattr(lists, "_CHUNK", 100)
    (tmp_path / "plays").write_text(f"u\t{song_id(1)}\t1\n\n" * 20 + line)
    with pytest.raises(ValueError, match="plays, line 41: expected a user"):
        lists.sum_listens(tmp_path / "plays", ["SOA"])


@pytest.mark.parametrize("line", ["TRB\tPolka", "TRB Rap", f"{track_id(0)}\tJazz"])
def test_a_malformed_label_is_named(tmp_path, line):
    (tmp_path / "labels").write_text(f"{track_id(0)}\tRap\n\n{line}\n")
    with pytest.raises(ValueError, match="labels, line 3"):
        lists.read_labels(tmp_path / "labels")


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
def test_any_number_of_shards_holds_the_same_examples(manual, tmp_path, monkeypatch, file_format):
    whole = kc.datasets.load("msd_genre", data_dir=tmp_path / "whole", manual_dir=manual)
    monkeypatch.setattr(shards, "_EXAMPLES_IN_A_SHARD", 7)
    builder = CostsensMsdGenre(data_dir=tmp_path / "cut", file_format=file_format)
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(manual_dir=manual))
    assert builder.info.splits["train"].num_shards == 6
    for ours, expected in zip(
        kc.datasets.load("msd_genre", data_dir=tmp_path / "cut"), whole, strict=True
    ):
        np.testing.assert_equal(list(ours.as_numpy_iterator()), list(expected.as_numpy_iterator()))
