"""How the time and memory of `fit` grow with the rows, and with the columns.

Run from training/ as `python -m benchmarks.table_scaling`.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.loan_book import fit, write_loans


def write_wide(path: Path, columns: int) -> Path:
    """300 loans, with columns of noise beside theirs; every fifth of those has categories."""
    loans, random = pd.read_csv(write_loans(path, 300)), np.random.default_rng(0)
    noise = {
        f"noise{n}": random.normal(size=300).round(3) if n % 5 else random.choice(list("abc"), 300)
        for n in range(columns - loans.shape[1])
    }
    loans.join(pd.DataFrame(noise)).to_csv(path, index=False)
    return path


def main() -> None:
    cases = [(write_loans, rows, "rows") for rows in (50_000, 500_000)]
    cases += [(write_wide, columns, "columns") for columns in (200, 2000)]
    with tempfile.TemporaryDirectory() as scratch:
        for write, size, unit in cases:
            usage = fit(write(Path(scratch, f"{size}.csv"), size), Path(scratch, f"{size}"))
            print(f"{size:,} {unit}: {usage.seconds:.0f} s, {usage.megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
