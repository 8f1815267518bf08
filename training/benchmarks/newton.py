"""GEV-canonical regression at a fixed xi, against scikit-learn and statsmodels, and at scale."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression

import keras_costsens as kc

ROWS, COLUMNS, TOL = 500_000, 50, 1e-8


def fill(X: np.ndarray) -> np.ndarray:
    """Fills X with features, and returns labels of which about 5% are positive."""
    random = np.random.default_rng(0)
    slopes = random.normal(size=COLUMNS) / COLUMNS**0.5
    random.standard_normal(out=X)
    return (random.random(len(X)) < kc.links.Logit().inverse(X @ slopes - 3.3)).astype(np.int8)


def seconds(work, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    X = np.empty((ROWS, COLUMNS))
    y, model = fill(X), kc.linear.GEVCanonicalRegression(xi=0.1, alpha=1, tol=TOL)
    ours = seconds(lambda: model.fit(X, y))
    logistic = seconds(lambda: LogisticRegression(solver="newton-cholesky", tol=TOL).fit(X, y))
    family = sm.families.Binomial(sm.families.links.CLogLog())
    glm = seconds(lambda: sm.GLM(y, sm.add_constant(X), family).fit(tol=TOL), 1)
    print(f"{ours:.2f} s: {ours / logistic:.2f} times scikit-learn's time ({logistic:.2f} s),")
    print(f"and {glm / ours:.1f} times as fast as statsmodels ({glm:.1f} s)")
    for rows in (ROWS, 10 * ROWS):
        with tempfile.TemporaryDirectory() as folder:
            mapped = np.memmap(Path(folder, "X"), np.float64, "w+", shape=(rows, COLUMNS))
            labels = fill(mapped)
            mapped.flush()
            taken = seconds(lambda X=mapped, y=labels: model.fit(X, y), 2)
            tracemalloc.start()
            model.fit(mapped, labels)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            print(f"{rows:,} memory-mapped rows: {taken:.2f} s, {peak:.1f} MB beyond the data")


if __name__ == "__main__":
    main()
