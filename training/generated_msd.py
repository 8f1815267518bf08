"""Made-up files in the formats of the Million Song Dataset, for tests and benchmarks."""

from pathlib import Path

import h5py
import numpy as np

from keras_costsens.datasets.costsens_msd_genre.genres import GENRES


def track_id(number: int) -> str:
    return f"TR{number:016X}"


def song_id(number: int) -> str:
    return f"SO{number:016X}"


def write_track(folder: Path, number: int, song: int, segments: int = 60) -> Path:
    """Noise, but for a planted signal: a timbre profile that belongs to the track's genre."""
    random = np.random.default_rng(number)
    profile = np.random.default_rng([number % len(GENRES), 1]).normal(size=12)
    path = folder / "data" / f"{number % 7}" / f"{number % 3}" / f"{track_id(number)}.h5"
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["analysis/segments_pitches"] = random.random((segments, 12))
        file["analysis/segments_timbre"] = 30 * (random.normal(size=(segments, 12)) + profile)
        file["analysis/songs"] = np.array([(track_id(number),)], [("track_id", "S32")])
        file["metadata/songs"] = np.array([(song_id(song),)], [("song_id", "S32")])
    return path


def write_collection(folder: Path, tracks: int, tracks_per_song: int = 1) -> Path:
    """Track i has genre i mod 13. Song s is played s mod 50 times by each of two users."""
    for number in range(tracks):
        write_track(folder, number, number // tracks_per_song)
    labels = (f"{track_id(i)}\t{GENRES[i % len(GENRES)]}\n" for i in range(tracks))
    (folder / "msd-topMAGD-genreAssignment.cls").write_text("".join(labels))
    plays = (f"{u:040x}\t{song_id(s)}\t{s % 50}\n" for u in (1, 2) for s in range(tracks) if s % 50)
    (folder / "train_triplets.txt").write_text("".join(plays))
    return folder
