"""What the scripts share: outside data, commands, intervals, and printing Markdown."""

import itertools
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats


def data_folder(name: str) -> Path:
    folder = Path(os.environ.get("KERAS_COSTSENS_DATA", "."), name)
    if not folder.is_dir():
        sys.exit(f"Set KERAS_COSTSENS_DATA to a folder that holds {name}; see datasets/README.md.")
    return folder


def command_json(*arguments: object) -> Any:
    """What a keras-costsens command prints under `--json`."""
    command = [sys.executable, "-m", "keras_costsens", *map(str, arguments), "--json", "--quiet"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def print_markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for cells in itertools.chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(cells) + " |", flush=True)
    print(flush=True)


def paired_interval(differences: np.ndarray) -> tuple[float, float]:
    """Their mean, and the half width of its 95% t interval."""
    margin = stats.sem(differences) * stats.t.ppf(0.975, len(differences) - 1)
    return float(differences.mean()), float(margin)
