"""Made-up loans to approve, review or decline: their costs as flags, and as arrays."""

import numpy as np

from tests.helpers import loan_table

CELLS = [
    ("approve", "default", "lgd * amount"),
    ("review", "*", "100"),
    ("decline", "paid", "0.3 * amount"),
]
COSTS = ["--label", "status", "--set", "lgd=0.8", *(w for c in CELLS for w in ("--cost", *c))]
DECISIONS = ["approve", "review", "decline"]


def book(rows, seed):
    table = loan_table(rows, seed)
    risk = 1 / (1 + np.exp(7 - 35 * table["rate"] - 2 * (table["région"] == "Süd")))
    when = [f"2024-05-{row % 5 + 1:02} {row % 24:02}:00" for row in range(rows)]
    amount = table["amount"].round(-2).clip(100)  # odd sums would make a budget a hard knapsack
    return table.assign(amount=amount, risk=risk, when=when)


def matrices(table, lgd=0.8):
    costs = np.zeros((len(table), 3, 2))
    costs[:, 0, 1], costs[:, 1], costs[:, 2, 0] = lgd * table["amount"], 100, 0.3 * table["amount"]
    return costs


def outcomes(table, **numbers):
    return matrices(table, **numbers)[np.arange(len(table)), :, (table["status"] == "default") * 1]
