"""Tables 2 and 3 of Hepburn et al. (2018), ours beside the published ones, and Figure 3.

A table that is killed goes on from its last epoch when the same command is run again.
"""

import argparse
import contextlib
import json
from pathlib import Path

import pandas as pd
from published import GENRES, GENRES_BY_N, print_beside

import keras_costsens as kc
from keras_costsens.core.option_names import LOSSES
from keras_costsens.datasets.studies import Study


def rows_for(args: argparse.Namespace, n: float, losses: tuple[str, ...]) -> pd.DataFrame:
    """Finished comparisons are kept in the output folder, since each can take hours."""
    folders = {"data_dir": args.data_dir, "manual_dir": args.manual_dir}
    study = Study("msd_genre", args.recipe, n=n, epochs=args.epochs, **folders)
    settings = args.recipe, len(study.examples), args.splits, args.epochs, n, *losses
    path = args.out / f"msd_{'_'.join(map(str, settings))}.json"
    with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
        return pd.DataFrame(json.loads(path.read_text()), dtype=object)
    rows = study.compare(args.splits, losses=losses)
    path.write_text(json.dumps(rows.to_dict("records")))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("table2", "table3", "figure3"))
    parser.add_argument("--manual-dir")
    parser.add_argument("--data-dir")
    parser.add_argument("--recipe", choices=("paper", "recommended"), default="paper")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--out", type=Path, default=Path("results"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    if args.what == "table2":
        print_beside("Table 2", rows_for(args, 2.15, LOSSES), GENRES)
    elif args.what == "table3":
        rows = pd.concat(
            rows_for(args, n, ("EDBD",)).query("method == 'EDBD'").assign(method=f"n = {n}")
            for n in GENRES_BY_N
        )
        print_beside("Table 3", rows, {f"n = {n}": row for n, row in GENRES_BY_N.items()})
    else:
        builder = kc.datasets.loading.prepare("msd_genre", args.data_dir, args.manual_dir)
        tracks = builder.as_dataset(split="all").as_numpy_iterator()
        songs = {track["song_id"]: track["listens"] for track in tracks}
        kc.plots.listens_histogram(list(songs.values())).savefig(args.out / "figure3.png")


if __name__ == "__main__":
    main()
