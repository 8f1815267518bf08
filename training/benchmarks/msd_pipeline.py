"""The Million Song pipeline on generated input: play counts, preparation, and feeding.

Run from training/ as `python -m benchmarks.msd_pipeline`. It needs 4 GB of scratch space.
"""

import multiprocessing
import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import keras
import numpy as np
import pandas as pd
from generated_msd import song_id, write_collection

import keras_costsens as kc
from keras_costsens.datasets.costsens_msd_genre.lists import sum_listens
from keras_costsens.datasets.loading import prepare

SONGS = [song_id(number) for number in range(0, 384_000, 8)]


def measured(work, *arguments) -> tuple[float, float, object]:
    start = time.perf_counter()
    result = work(*arguments)
    # Not getrusage, whose peak a child inherits from its parent.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return time.perf_counter() - start, peak, result


def apart(work, *arguments) -> tuple[float, float, object]:
    """Seconds, peak MB and the result, in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, work, *arguments).result()


def write_plays(path: Path) -> None:
    random = np.random.default_rng(0)
    rows = zip(random.integers(384_000, size=10**6), random.geometric(0.3, 10**6), strict=True)
    lines = (f"{i // 48:040x}\t{song_id(song)}\t{n}\n" for i, (song, n) in enumerate(rows))
    million = "".join(lines)
    with path.open("w") as file:
        file.writelines([million] * 48)


def with_pandas(path: Path) -> np.ndarray:
    total = pd.Series(0, SONGS)
    options = {"sep": "\t", "names": ["user", "song", "count"], "usecols": ["song", "count"]}
    for chunk in pd.read_csv(path, chunksize=10**6, **options):
        total += chunk.groupby("song", sort=False)["count"].sum().reindex(SONGS, fill_value=0)
    return total.to_numpy()


def prepare_in(folder: Path) -> None:
    prepare("msd_genre", folder / "tfds", folder, progress=False)


def prepare_afresh(folder: Path) -> tuple[float, float, object]:
    shutil.rmtree(folder / "tfds", ignore_errors=True)
    os.sync()  # so that earlier writes are not timed too
    return apart(prepare_in, folder)


def feeding(folder: Path) -> None:
    train, _ = prepare("msd_genre", folder / "tfds").all_examples().split(0)
    model = kc.models.strided_convnet(seed=0)
    model.compile(keras.optimizers.Adam(1e-7), kc.EDBD())
    stream = train.epochs(128, len(train) // 128, 0, range(100))
    model.fit(stream.take(1).repeat(2), steps_per_epoch=2, shuffle=False, verbose=0)
    sources, times = [iter(stream), iter(stream.take(1).cache().repeat())], np.zeros(2)
    for step in range(1 + 2 * (len(train) // 128)):  # two epochs, taking turns
        for index, source in enumerate(sources):
            start = time.perf_counter()
            float(model.train_function(source)["loss"])
            times[index] += (step > 0) * (time.perf_counter() - start)
    print(f"Training from TFDS runs at {times[1] / times[0]:.0%} of its speed on a cached batch")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print(f"A process that only imports TensorFlow and the package: {apart(int)[1]:.0f} MB")
        plays = Path(scratch, "train_triplets.txt")
        apart(write_plays, plays)
        ours, peer = apart(sum_listens, plays, SONGS, False), apart(with_pandas, plays)
        np.testing.assert_array_equal(ours[2], peer[2])
        print(f"48 million plays: {ours[0]:.1f} s, {ours[1]:.0f} MB; pandas {peer[0]:.1f} s")
        plays.unlink()
        for count in (1300, 13_000):
            folder = write_collection(Path(scratch, str(count)), count)
            seconds, peak, _ = min(prepare_afresh(folder) for _ in range(2))
            print(f"{count:,} tracks: {seconds:.1f} s, {peak:.0f} MB", flush=True)
        feeding(Path(scratch, "1300"))


if __name__ == "__main__":
    main()
