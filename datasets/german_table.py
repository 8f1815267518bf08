"""Print the German credit data as a CSV table with a header, to try the command line on."""

import csv
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RAW = ROOT / "keras_costsens/datasets/costsens_german_credit/german.data"
HEADER = (
    "checking account,months,credit history,purpose,amount,savings account,employed since,"
    "instalment rate,personal status,guarantors,resident since,property,age,other plans,housing,"
    "existing credits,job,dependants,telephone,foreign worker,status"
)

if __name__ == "__main__":
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(HEADER.split(","))
    for *fields, label in map(str.split, RAW.read_text().splitlines()):
        writer.writerow([*fields, {"1": "good", "2": "bad"}[label]])
