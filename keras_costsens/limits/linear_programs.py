"""Linear and integer programs over a few rows, with the other rows' decisions held fixed."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse

from keras_costsens.limits.constraints import Constraint, Prices
from keras_costsens.limits.solver_output import without_solver_output

# Where several prices fit, a little extra room picks the lowest: what one more unit is worth.
_EXTRA_ROOM = 1e-5
_MANY_KINDS = 5000
_MOST_NODES = 200  # not a time limit, so that the result does not depend on the machine


class Program:
    """Its variables count the rows of each kind that get each decision.

    Identical rows are of one kind. They tie in bulk, which would otherwise slow the solver.
    """

    def __init__(
        self,
        costs: np.ndarray,
        constraints: Sequence[Constraint],
        choices: np.ndarray,
        rows: np.ndarray,
    ) -> None:
        self._choices, self._decisions = choices, costs.shape[1]
        traits = [part[rows] for each in constraints for part in (each.usage, each.groups)]
        _, first, kinds, self._counts = np.unique(
            np.column_stack([costs[rows], *traits]),
            axis=0,
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        self._rows, examples = rows[np.argsort(kinds.ravel(), kind="stable")], rows[first]
        self._costs = costs[examples].ravel()
        self._each_kind = sparse.kron(sparse.eye(len(first)), np.ones((1, self._decisions)), "csr")
        fixed = choices.copy()
        fixed[rows] = -1
        self._rooms = [np.maximum(each.capacity - each.used(fixed), 0) for each in constraints]
        self._usage = sparse.vstack([self._block(each.take(examples)) for each in constraints])

    def relaxed(self) -> tuple[np.ndarray, Prices] | None:
        """The linear program's plan, rounded without regard to the limits; and its prices."""
        rooms = np.concatenate(self._rooms) + _EXTRA_ROOM
        # The simplex method takes time that grows with the square of the rows.
        method = "highs-ipm" if len(self._counts) > _MANY_KINDS else "highs-ds"
        found = optimize.linprog(
            self._costs, self._usage, rooms, self._each_kind, self._counts, method=method
        )
        if not found.success:
            return None
        ends = np.cumsum([len(room) for room in self._rooms])[:-1]
        return self._plan(found.x), np.split(np.maximum(-found.ineqlin.marginals, 0), ends)

    def whole(self) -> tuple[np.ndarray, bool] | None:
        """The best plan that a short search finds, and whether none is better."""
        with without_solver_output():
            found = optimize.milp(
                self._costs,
                integrality=np.ones(len(self._costs)),
                constraints=[
                    optimize.LinearConstraint(self._usage, ub=np.concatenate(self._rooms)),
                    optimize.LinearConstraint(self._each_kind, self._counts, self._counts),
                ],
                options={"node_limit": _MOST_NODES, "mip_rel_gap": 1e-9, "presolve": False},
            )
        return None if found.x is None else (self._plan(found.x), found.success)

    def _block(self, limit: Constraint) -> sparse.csr_matrix:
        columns = np.arange(len(limit.usage)) * self._decisions + limit.decision
        shape = len(limit.capacity), len(self._costs)
        return sparse.csr_matrix((limit.usage, (limit.groups, columns)), shape)

    def _plan(self, values: np.ndarray) -> np.ndarray:
        # Rounding the running sums keeps the number of rows of each kind.
        ends = np.round(np.cumsum(np.maximum(values, 0).reshape(-1, self._decisions), axis=1))
        counts = np.diff(ends, axis=1, prepend=0).astype(int)
        choices = self._choices.copy()
        choices[self._rows] = np.tile(np.arange(self._decisions), len(counts)).repeat(
            counts.ravel()
        )
        return choices
