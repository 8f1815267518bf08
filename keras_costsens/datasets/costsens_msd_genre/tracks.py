"""Finding track files, and turning one into features."""

import os
from collections.abc import Container
from pathlib import Path

import h5py
import numpy as np

STEPS = 500
SHAPE = (2 * STEPS, 12)


class UnusableTrackError(Exception):
    """Its message is the reason under which the track is counted."""


def find_tracks(folder: Path, wanted: Container[str]) -> tuple[dict[str, str], int]:
    """Paths of the wanted tracks, at any depth, and the number of others. No file is opened."""
    paths: dict[str, str] = {}
    others, visited = 0, set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(real)
        folders.sort()
        for name in names:
            if name.lower().endswith(".h5"):
                if (track := name[:-3].upper()) in wanted:
                    paths.setdefault(track, os.path.join(parent, name))
                else:
                    others += 1
    return paths, others


def read_track(path: str, track: str) -> tuple[str, np.ndarray]:
    """The track's song, and its pitches stacked on its timbre, each stretched to 500 steps."""
    song, series = _read(path, track)
    return song, np.concatenate([_stretch(part) for part in series], dtype=np.float32)


def read_song(path: str, track: str) -> str:
    """The song of a track that is usable."""
    return _read(path, track)[0]


def _read(path: str, track: str) -> tuple[str, list[np.ndarray]]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            series = [file[f"analysis/segments_{name}"][()] for name in ("pitches", "timbre")]
            own_id = file["analysis/songs"].fields("track_id")[0].decode()
            song = file["metadata/songs"].fields("song_id")[0].decode()
    except (OSError, KeyError, ValueError, IndexError, RuntimeError) as error:
        raise UnusableTrackError("unreadable or truncated file") from error
    if own_id.upper() != track or not song:
        raise UnusableTrackError("wrong or missing id inside the file")
    if any(part.size == 0 for part in series):
        raise UnusableTrackError("no segments")
    if any(part.shape[1:] != (12,) or not np.isfinite(part).all() for part in series):
        raise UnusableTrackError("malformed segments")
    return song.upper(), series


def _stretch(series: np.ndarray) -> np.ndarray:
    steps, segments = np.linspace(0, len(series) - 1, STEPS), np.arange(len(series))
    return np.stack([np.interp(steps, segments, column) for column in series.T], axis=1)
