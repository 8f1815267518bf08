"""How the command line's time and memory grow with the rows, on a made-up loan book.

Run from training/ as `python -m benchmarks.table_scaling`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def run(*arguments: object) -> str:
    start = time.perf_counter()
    command = [sys.executable, "-m", "keras_costsens", *map(str, arguments), "--quiet"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return f"{time.perf_counter() - start:.0f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    costs = "--label=status", "--positive=default", "--cost-fn=amount", "--cost-fp=0.1*amount"
    with tempfile.TemporaryDirectory() as scratch:
        files = {n: write_loans(Path(scratch, f"{n}.csv"), n) for n in (50_000, 500_000, 5_000_000)}
        model, out = Path(scratch, "model"), Path(scratch, "out.csv")
        for rows in (50_000, 500_000):
            result = run("fit", files[rows], *costs, "--out", model, "--overwrite")
            print(f"fit, {rows:,} rows: {result}", flush=True)
        for rows in (500_000, 5_000_000):
            result = run("decide", model, files[rows], "--out", out, "--overwrite")
            print(f"decide, {rows:,} rows: {result}", flush=True)


if __name__ == "__main__":
    main()
