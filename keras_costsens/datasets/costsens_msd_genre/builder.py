"""The `costsens_msd_genre` builder."""

import collections
import hashlib
import itertools
import sys
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow_datasets as tfds

from keras_costsens import costs
from keras_costsens._utils.atomic_files import StrPath, user_path
from keras_costsens._utils.progress import progress_bar
from keras_costsens.core.packed_targets import pack_arrays
from keras_costsens.core.splits import held_out
from keras_costsens.datasets.cost_builder import CostBuilder
from keras_costsens.datasets.costsens_msd_genre import lists, tracks
from keras_costsens.datasets.costsens_msd_genre.genres import CLASS_COSTS, GENRES
from keras_costsens.datasets.costsens_msd_genre.stored_tracks import StoredTracks
from keras_costsens.datasets.shards import write_split


class _Track(NamedTuple):
    id: str
    song: str
    label: int
    path: str


class CostsensMsdGenre(CostBuilder):
    """Pitch and timbre of tracks in 13 genres. A mistake costs popularity times genre distance."""

    VERSION = tfds.core.Version("1.0.0")
    MAX_PER_GENRE = 4000
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    Put into the manual directory: the .h5 track files and train_triplets.txt (or its zip), from
    millionsongdataset.com; msd-topMAGD-genreAssignment.cls, from the MSD benchmark pages of
    TU Wien; and, if you like, sid_mismatches.txt.
    """

    def _info(self) -> tfds.core.DatasetInfo:
        return self._describe(
            tracks.SHAPE,
            GENRES,
            {"listens": np.int64, "song_id": tfds.features.Text()},
            description=self.__doc__,
            homepage="http://millionsongdataset.com",
            citation=(resources.files(__package__) / "CITATIONS.bib").read_text(),
            metadata=tfds.core.MetadataDict(),
        )

    def check_inputs(self, manual_dir: StrPath | None) -> None:
        folder = user_path(manual_dir or Path(self.data_dir_root, "downloads", "manual"))
        if not self.is_prepared():
            if not folder.is_dir():
                raise FileNotFoundError(
                    f"msd_genre is built from files that you download, and {folder} is not a "
                    "folder. Name one with `manual_dir`. "
                    + " ".join(self.MANUAL_DOWNLOAD_INSTRUCTIONS.split())
                )
            return
        try:
            sizes = lists.Inputs.find(folder).sizes() if manual_dir else None
        except FileNotFoundError:  # the downloads may be deleted once the data is prepared
            return
        if sizes not in (None, self.info.metadata["input_sizes"]):
            raise ValueError(
                f"{self.data_dir} was prepared from other files than those in {folder}. Delete it, "
                "or choose another `data_dir`."
            )

    def _download_and_prepare(self, dl_manager: Any, download_config: Any) -> None:
        most = download_config.max_examples_per_split
        splits = [
            write_split(self, name, itertools.islice(examples, most))
            for name, examples in self._split_generators(dl_manager).items()
        ]
        self.info.set_splits(tfds.core.SplitDict(splits))

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        folder = Path(dl_manager.manual_dir)
        inputs = lists.Inputs.find(folder)
        labels = lists.read_labels(inputs.labels)
        doubtful = lists.read_mismatches(inputs.mismatches)
        chosen, skipped = self._choose(folder, labels)
        report = "; ".join(f"{reason}: {count:,}" for reason, count in skipped.items() if count)
        songs = [track.song for track in chosen]
        if len(set(songs)) < 4:
            raise ValueError(f"{folder} has too few usable songs to split. Skipped: {report}.")
        listens = lists.sum_listens(inputs.plays, songs, self.progress)
        disbelieved = np.array([track.id in doubtful for track in chosen])
        listens[disbelieved] = 0
        stakes = costs.popularity(listens).astype(np.float32)
        genres = np.array([track.label for track in chosen])
        test = held_out(genres, stakes, seed=0, groups=np.array(songs))

        counts = np.bincount(genres, minlength=len(GENRES)).tolist()
        self.info.metadata.update(
            skipped={reason: count for reason, count in skipped.items() if count},
            mismatched=int(disbelieved.sum()),
            tracks_per_genre=dict(zip(GENRES, counts, strict=True)),
            input_sizes=inputs.sizes(),
        )
        print(
            f"Kept {len(chosen):,} tracks, {min(counts):,} to {max(counts):,} a genre; play counts "
            f"not believed for {disbelieved.sum():,}. Skipped: {report or 'none'}.",
            file=sys.stderr,
        )
        if not listens.any():
            print(f"No track is played in {inputs.plays}, so every cost is 0.", file=sys.stderr)
        return {
            name: self._generate_examples(name, np.flatnonzero(mask), chosen, listens, stakes)
            for name, mask in (("train", ~test), ("test", test))
        }

    def _choose(
        self, folder: Path, labels: dict[str, int]
    ) -> tuple[list[_Track], collections.Counter[str]]:
        """Open tracks in a fixed random order, until each genre has enough usable ones.

        Popularity and the split need all tracks first. So the chosen ones are opened once more for
        their features, which is quicker than keeping those on disk.
        """
        with progress_bar("Finding tracks", None, self.progress):
            paths, unlabelled = tracks.find_tracks(folder, labels)
        if not paths and not unlabelled:
            raise FileNotFoundError(
                f"{folder} lacks the .h5 track files (from millionsongdataset.com)."
            )
        skipped = collections.Counter(
            {"no genre label": unlabelled, "labelled but no file": len(labels) - len(paths)}
        )
        available = collections.Counter(labels[track] for track in paths)
        total = sum(min(count, self.MAX_PER_GENRE) for count in available.values())
        chosen, taken = [], [0] * len(GENRES)
        with progress_bar("Reading tracks", total, self.progress) as advance:
            for track in sorted(paths, key=lambda name: hashlib.sha256(name.encode()).digest()):
                if taken[labels[track]] == self.MAX_PER_GENRE:
                    skipped["genre already full"] += 1
                    continue
                try:
                    song = tracks.read_song(paths[track], track)
                except tracks.UnusableTrackError as error:
                    skipped[str(error)] += 1
                    continue
                chosen.append(_Track(track, song, labels[track], paths[track]))
                taken[labels[track]] += 1
                advance()
        return chosen, skipped

    def _generate_examples(
        self, split: str, rows: np.ndarray, chosen: list[_Track], listens: Any, stakes: Any
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        with progress_bar(f"Writing {split}", len(rows), self.progress) as advance:
            for row in rows:
                _, features = tracks.read_track(chosen[row].path, chosen[row].id)
                example = {
                    "id": chosen[row].id,
                    "song_id": chosen[row].song,
                    "features": features,
                    "label": chosen[row].label,
                    "listens": listens[row],
                    "stakes": stakes[row],
                    "costs": (stakes[row] * CLASS_COSTS).astype(np.float32),
                }
                yield chosen[row].id, example
                advance()

    def all_examples(self) -> StoredTracks:
        stored = self._columns("id", "song_id", "label", "costs", "stakes")
        targets = pack_arrays(stored["label"], stored["costs"])
        return StoredTracks(
            stored["id"], targets, stored["stakes"], stored["song_id"], self._stored()
        )
