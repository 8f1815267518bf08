"""Finding and reading the text files: genre labels, play counts and mismatches."""

import codecs
import contextlib
import dataclasses
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from keras_costsens._utils.progress import progress_bar
from keras_costsens.datasets.costsens_msd_genre.genres import GENRES

LABELS, PLAYS = "msd-topMAGD-genreAssignment.cls", "train_triplets.txt"
MISMATCHES = "sid_mismatches.txt"
_CHUNK = 2**22


@dataclasses.dataclass(frozen=True)
class Inputs:
    labels: Path
    plays: Path
    mismatches: Path | None

    @classmethod
    def find(cls, folder: Path) -> "Inputs":
        """The files in `folder`, or up to two levels below it."""

        def search(*names: str) -> Path | None:
            patterns = (depth + name for depth in ("", "*/", "*/*/") for name in names)
            paths = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
            return next(filter(Path.is_file, paths), None)

        labels, plays = search(LABELS), search(PLAYS, f"{PLAYS}.zip", "train_triplets.zip")
        missing = []
        if labels is None:
            missing.append(f"{LABELS} (the Top-MAGD labels, from TU Wien's MSD benchmark pages)")
        if plays is None:
            missing.append(f"{PLAYS} or {PLAYS}.zip (the Taste Profile, millionsongdataset.com)")
        if labels is None or plays is None:
            raise FileNotFoundError(f"{folder} lacks {' and '.join(missing)}.")
        return cls(labels, plays, search(MISMATCHES))

    def sizes(self) -> list[int]:
        """Enough to tell one set of files from another."""
        paths = self.labels, self.plays, self.mismatches
        return [0 if path is None else path.stat().st_size for path in paths]


def read_labels(path: Path) -> dict[str, int]:
    """Each track's genre, as an index into `GENRES`."""
    known = {_plain(genre): index for index, genre in enumerate(GENRES)}
    labels: dict[str, int] = {}
    for number, line in _lines(path):
        track, _, name = line.partition("\t")
        genre = known.get(_plain(name))
        if genre is None or len(track.split()) != 1:
            expected = f"a track, a tab and one of the genres {', '.join(GENRES)}"
            raise _malformed(path, number, expected, line)
        if labels.setdefault(track.strip().upper(), genre) != genre:
            raise _malformed(path, number, "the genre that an earlier line gave this track", line)
    return labels


def read_mismatches(path: Path | None) -> set[str]:
    """The tracks whose song's play counts belong to another recording."""
    tracks = set()
    for number, line in _lines(path) if path else ():
        match = re.match(r"ERROR:\s*<\w+\s+(\w+)>", line, re.IGNORECASE)
        if match is None:
            raise _malformed(path, number, "ERROR: <SONG TRACK>", line)
        tracks.add(match[1].upper())
    return tracks


def sum_listens(path: Path, songs: Sequence[str], progress: bool = True) -> np.ndarray:
    """The play counts of each of `songs`, summed over all users, a chunk of the file at a time."""
    distinct, position = np.unique(songs, return_inverse=True)
    wanted, totals, first_line = pa.array(distinct), np.zeros(len(distinct), np.int64), 1
    with _open(path) as (text, size), progress_bar("Summing plays", size, progress) as advance:
        while chunk := text.read(_CHUNK) + text.readline(_CHUNK):
            played, counts = _parse_quickly(chunk) or _parse_by_line(chunk, path, first_line)
            found = compute.index_in(played, wanted).fill_null(-1).to_numpy()
            np.add.at(totals, found[found >= 0], counts[found >= 0])
            first_line += chunk.count("\n")
            advance(len(chunk))
    return totals[position]


def _parse_quickly(chunk: str) -> tuple[Any, np.ndarray] | None:
    """Songs and counts, or None if some line is not in perfect form."""
    try:
        table = csv.read_csv(
            pa.py_buffer(chunk.encode()),
            csv.ReadOptions(column_names=["user", "song", "count"], use_threads=False),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(
                column_types={"song": pa.string(), "count": pa.uint32()},
                include_columns=["song", "count"],
                null_values=[],
            ),
        )
    except pa.ArrowInvalid:
        return None
    songs = table["song"]
    if not compute.all(compute.ascii_is_alnum(songs)).as_py():
        return None
    return compute.ascii_upper(songs), table["count"].to_numpy()


def _parse_by_line(chunk: str, path: Path, first_line: int) -> tuple[Any, np.ndarray]:
    songs, counts = [], []
    for number, line in enumerate(chunk.split("\n"), first_line):
        if line.strip():
            match = re.fullmatch(r"[^\t]*\t *(\w+) *\t *(\d{1,10})\s*", line, re.ASCII)
            if match is None:
                raise _malformed(path, number, "a user, a song and a count, between tabs", line)
            songs.append(match[1].upper())
            counts.append(int(match[2]))
    return pa.array(songs, pa.string()), np.array(counts, np.int64)


@contextlib.contextmanager
def _open(path: Path) -> Iterator[tuple[IO[str], int]]:
    """The text of a plain or zipped file, with any line ends or byte-order mark; and its size."""
    try:
        with contextlib.ExitStack() as stack:
            raw: Any
            if path.suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                member = max(archive.infolist(), key=lambda info: info.file_size, default=None)
                if member is None:
                    raise zipfile.BadZipFile("it is empty")
                raw, size = stack.enter_context(archive.open(member)), member.file_size
            else:
                raw, size = stack.enter_context(path.open("rb")), path.stat().st_size
            wide = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            # Only titles can be outside ASCII, and they are not used.
            yield io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig", "replace"), size
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} is a damaged zip file ({error}). Download it again.") from None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with _open(path) as (text, _):
        for number, line in enumerate(text, 1):
            if line.strip() and not line.startswith("#"):
                yield number, line.strip()


def _plain(genre: str) -> str:
    return " ".join(genre.replace("_", " ").casefold().split())


def _malformed(path: Path | None, number: int, expected: str, line: str) -> ValueError:
    return ValueError(f"{path}, line {number}: expected {expected}. Found: {line[:120]!r}.")
