"""What the scripts share: finding outside data, and printing Markdown."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def data_folder(name: str) -> Path:
    folder = Path(os.environ.get("KERAS_COSTSENS_DATA", "."), name)
    if not folder.is_dir():
        sys.exit(f"Set KERAS_COSTSENS_DATA to a folder that holds {name}; see datasets/README.md.")
    return folder


def print_markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cells) + " |")
    print(flush=True)
