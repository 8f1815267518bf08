"""A made-up loan book of 11 columns, and the time and memory of a whole process."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


def write_loans(path: Path, rows: int) -> Path:
    random = np.random.default_rng(rows)
    for start in range(0, rows, 50_000):
        size = min(50_000, rows - start)
        table = pd.DataFrame(random.normal(size=(size, 8)).round(4)).add_prefix("x")
        table["amount"] = random.lognormal(8, 1, size).round(2)
        table["region"] = random.choice(list("ABCDEFGH"), size)
        score = table["x0"] * table["x1"] + table["x2"].abs() + (table["region"] == "A") - 4
        table["status"] = np.where(random.logistic(size=size) < score, "default", "paid")
        table.to_csv(path, mode="a", header=not start, index=False)
    return path


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def run(*arguments: object) -> Usage:
    """Run Python with these arguments."""
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 1024)


def fit(source: Path, out: Path) -> Usage:
    costs = "--label=status", "--positive=default", "--cost-fn=amount", "--cost-fp=0.1*amount"
    return run("-m", "keras_costsens", "fit", source, *costs, "--out", out, "--quiet")
