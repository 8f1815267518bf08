"""How the time and memory of `fit` grow with the rows.

Run from training/ as `python -m benchmarks.table_scaling`.
"""

import tempfile
from pathlib import Path

from benchmarks.loan_book import fit, write_loans


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for rows in (50_000, 500_000):
            usage = fit(write_loans(Path(scratch, f"{rows}.csv"), rows), Path(scratch, f"{rows}"))
            print(
                f"fit, {rows:,} rows: {usage.seconds:.0f} s, {usage.megabytes:.0f} MB", flush=True
            )


if __name__ == "__main__":
    main()
