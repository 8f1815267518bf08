"""`kc.allocate` against SciPy's HiGHS on the whole linear program, with a count and a budget.

Run from training/ as `python -m benchmarks.allocation`.
"""

import time
from collections.abc import Sequence

import numpy as np
from reporting import print_markdown
from scipy import optimize, sparse, special

import keras_costsens as kc

APPROVE, REVIEW, DECLINE = range(3)


def loans(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray, list[kc.Limit]]:
    """Staff to review 2% of them, and money for 40% of what is asked."""
    random = np.random.default_rng(seed)
    risk, amount = special.expit(random.normal(-2.5, 1.2, rows)), random.lognormal(8, 0.8, rows)
    costs = np.zeros((rows, 3, 2))
    costs[:, APPROVE] = np.outer(amount, [-0.15, 0.7])
    costs[:, REVIEW] = 40 + np.outer(amount, [-0.12, 0.1])
    limits = [kc.Limit(REVIEW, rows // 50), kc.Limit(APPROVE, 0.4 * amount.sum(), usage=amount)]
    return risk, costs, limits


def whole_program(expected: np.ndarray, limits: Sequence[kc.Limit]) -> float:
    rows, decisions = expected.shape
    usage = np.zeros((len(limits), rows, decisions))
    for own, limit in zip(usage, limits, strict=True):
        own[:, limit.decision] = limit.usage
    return optimize.linprog(
        expected.ravel(),
        A_ub=sparse.csr_matrix(usage.reshape(len(limits), -1)),
        b_ub=[limit.at_most for limit in limits],
        A_eq=sparse.kron(sparse.eye(rows), np.ones((1, decisions))),
        b_eq=np.ones(rows),
        method="highs",
    ).fun


def seconds(rows: int, seed: int) -> float:
    problem, start = loans(rows, seed), time.perf_counter()
    kc.allocate(*problem)
    return time.perf_counter() - start


def main() -> None:
    risk, costs, limits = loans(100_000)
    plan = kc.allocate(risk, costs, limits)
    small, large = np.transpose([(seconds(100_000, k), seconds(1_000_000, k)) for k in range(5)])
    start = time.perf_counter()
    best = whole_program(kc.expected_cost(risk, costs), limits)
    peer = time.perf_counter() - start
    lines = [
        ["Above the linear program's value", f"{(plan.expected_cost - best) / abs(best):.1e}"],
        ["`bound` below it", f"{(best - plan.bound) / abs(best):.1e}"],
        ["Time", f"{small[0]:.2f} s against {peer:.0f} s: {peer / small[0]:.0f} times as fast"],
        ["Ten times the rows", f"{np.median(large / small):.1f} times as long"],
        ["The slowest of five problems", f"{small.max():.2f} s, and {large.max():.2f} s"],
    ]
    print_markdown(["100,000 rows", ""], lines)


if __name__ == "__main__":
    main()
