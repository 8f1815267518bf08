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


def small_groups(groups: int, size: int) -> list[str]:
    """A budget in each group, against HiGHS's exact solution of one group after another."""
    risk, costs, _ = loans(groups * size)
    costs, amount = costs[:, [APPROVE, DECLINE]], costs[:, APPROVE, 1] / 0.7
    budget, start = 1000 * size, time.perf_counter()
    limit = kc.Limit(APPROVE, budget, usage=amount, per=np.arange(groups).repeat(size))
    plan = kc.allocate(risk, costs, limit)
    ours, start = time.perf_counter() - start, time.perf_counter()
    expected = kc.expected_cost(risk, costs)[:, APPROVE]
    best = sum(
        optimize.milp(
            expected[rows],
            integrality=np.ones(size),
            bounds=optimize.Bounds(0, 1),
            constraints=optimize.LinearConstraint(amount[rows], ub=budget),
            options={"mip_rel_gap": 0},
        ).fun
        for rows in np.arange(len(risk)).reshape(groups, size)
    )
    peer = time.perf_counter() - start
    lost = round(1 - plan.expected_cost / best, 9) + 0
    return [f"{groups:,} of {size}", f"{lost:.4%}", f"{ours:.2f} s", f"{peer:.1f} s"]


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
    lines = [small_groups(*shape) for shape in ((1000, 8), (1000, 30), (100, 200))]
    print_markdown(["Groups", "Profit lost", "Time", "HiGHS"], lines)


if __name__ == "__main__":
    main()
