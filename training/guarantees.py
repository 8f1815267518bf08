"""How often a guarantee fails in simulated samples, and what one costs on five networks' scores.

Run from training/ as `python guarantees.py`.
"""

import argparse
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from reporting import data_folder, print_markdown
from scipy import special

import keras_costsens as kc

POPULATION, REVIEW_SHARE, SEEDS = 50_000, 0.15, range(20)


@dataclasses.dataclass(frozen=True)
class World:
    """A population with its true probabilities, a model's, and costs with a review."""

    truth: np.ndarray
    probabilities: np.ndarray
    costs: np.ndarray

    def costs_of(self, rows: np.ndarray) -> np.ndarray:
        return self.costs if self.costs.ndim == 2 else self.costs[rows]

    def sample(self, size: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        random = np.random.default_rng(seed)
        rows = random.integers(len(self.truth), size=size)
        labels = (np.log(self.truth[rows]) + random.gumbel(size=self.truth[rows].shape)).argmax(1)
        return labels, self.probabilities[rows], self.costs_of(rows)

    def rate(self, limit: Any, decisions: np.ndarray) -> float:
        """In the population. Decision i is the right one for class i, and the last is a review."""
        classes = self.truth.shape[1]
        answered = decisions < classes
        if isinstance(limit, kc.MissLimit):
            missed = answered & (decisions != limit.label)
            return float(np.average(missed, weights=self.truth[:, limit.label]))
        if isinstance(limit, kc.ErrorLimit):
            return float(1 - self.truth[answered, decisions[answered]].mean())
        return float(np.mean(decisions == limit.decision))


def world(
    classes: int, sharpening: float = 1, amounts: bool = False, size: int = POPULATION
) -> World:
    """With `sharpening` above 1 the model is overconfident. `amounts` scale each row's mistakes."""
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, (size, classes)) - np.linspace(0, 2, classes)
    mistakes = 1 - np.eye(classes)
    if amounts:
        mistakes = mistakes * random.lognormal(size=(size, 1, classes))
    noisy = sharpening * (logits + (sharpening > 1) * random.normal(0, 0.5, logits.shape))
    costs = kc.costs.with_review(mistakes, 0.4)
    return World(special.softmax(logits, axis=1), special.softmax(noisy, axis=1), costs)


MISS, ERRORS = kc.MissLimit(1, "5%"), kc.ErrorLimit("4%")
CASES: dict[str, tuple[Callable[..., World], Sequence[Any]]] = {
    "Misses": (lambda **size: world(2, **size), [MISS]),
    "Misses; amounts, overconfident": (lambda **size: world(3, 3, True, **size), [MISS]),
    "Errors": (lambda **size: world(3, **size), [ERRORS]),
    "Errors; amounts, overconfident": (lambda **size: world(2, 3, True, **size), [ERRORS]),
    "Errors; underconfident": (lambda **size: world(2, 0.4, **size), [kc.ErrorLimit("2%")]),
    "Misses of two classes; amounts": (
        lambda **size: world(2, 1, True, **size),
        [MISS, kc.MissLimit(0, "5%")],
    ),
    "Misses and errors": (lambda **size: world(3, **size), [kc.MissLimit(1, "3%"), ERRORS]),
    "Misses, with reviews for 5%; amounts": (
        lambda **size: world(2, 1, True, **size),
        [MISS, kc.Limit(2, "5%")],
    ),
}


def simulate(population: World, limits: Sequence[Any], rows: int, samples: int) -> np.ndarray:
    """Each limit's true rate, for each sample in which prices were found."""
    rates = []
    for seed in range(samples):
        try:
            prices = kc.find_prices(*population.sample(rows, seed), limits)
        except ValueError:
            continue
        decisions = kc.decide(population.probabilities, population.costs + prices)
        rates.append([population.rate(limit, decisions) for limit in limits])
    return np.reshape(rates, (-1, len(limits)))


def failures(rates: np.ndarray, limits: Sequence[Any]) -> int:
    """The samples in which any guarantee is broken. A share is none."""
    most = [np.inf if isinstance(limit, kc.Limit) else limit.at_most for limit in limits]
    return int((rates > most).any(axis=1).sum())


def simulated_lines(samples: int) -> Iterator[list[str]]:
    for name, (make, limits) in CASES.items():
        rates = simulate(make(), limits, 3000, samples)
        means = ", ".join(f"{mean:.1%}" for mean in rates.mean(axis=0))
        yield [name, f"{failures(rates, limits) / samples:.1%}", means, str(samples - len(rates))]


def on_scores(logits: np.ndarray, labels: np.ndarray, seed: int) -> list[float] | None:
    """Reviews, errors and cost on new rows, without the limit and with it."""
    order = np.random.default_rng(seed).permutation(len(labels))
    fitted, tested, judged = np.split(order, [len(labels) // 4, 3 * len(labels) // 4])
    classes = logits.shape[1]
    costs = kc.costs.with_review(1 - np.eye(classes), REVIEW_SHARE)
    calibrator = kc.Calibrator(from_logits=True).fit(logits[fitted], labels[fitted])
    probabilities = calibrator.predict_proba(logits)
    try:
        prices = kc.find_prices(labels[tested], probabilities[tested], costs, kc.ErrorLimit("1%"))
    except ValueError:
        return None
    found = []
    for deciding in (costs, costs + prices):
        decisions = kc.decide(probabilities[judged], deciding)
        answered = decisions < classes
        errors = np.mean(decisions[answered] != labels[judged][answered])
        found += [1 - answered.mean(), errors, costs[decisions, labels[judged]].mean()]
    return found


def score_lines() -> Iterator[list[str]]:
    for path in sorted(data_folder("scores").glob("*.npz")):
        with np.load(path) as stored:
            runs = [on_scores(stored["logits"], stored["labels"], seed) for seed in SEEDS]
            rows = len(stored["labels"])
        found = [run for run in runs if run is not None]
        figures = ["", "", ""]
        if found:
            reviews, errors, cost, more_reviews, fewer_errors, more_cost = np.mean(found, axis=0)
            figures = [
                f"{reviews:.0%} to {more_reviews:.0%}",
                f"{errors:.1%} to {fewer_errors:.1%}",
                f"{more_cost / cost - 1:+.0%}",
            ]
        yield [path.stem, f"{rows // 2:,}", f"{len(found)} of {len(runs)}", *figures]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    samples = parser.parse_args().samples
    print_markdown(["Limits", "Broken", "Mean true rates", "Refused"], simulated_lines(samples))
    header = ["Scores", "Rows tested", "Found", "Reviewed", "Wrong among the rest", "Cost"]
    print_markdown(header, score_lines())
