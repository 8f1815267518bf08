"""What calibration saves on the scores of five real networks, beside two simpler ways to do it."""

from collections.abc import Callable

import numpy as np
from reporting import data_folder, print_markdown
from scipy import optimize, special
from sklearn.calibration import _TemperatureScaling  # the public wrapper wants a classifier

import keras_costsens as kc

SEEDS, REVIEW_SHARE = range(10), 0.15
Predict = Callable[[np.ndarray], np.ndarray]


def temperature(logits: np.ndarray, labels: np.ndarray, costs: np.ndarray) -> Predict:
    return _TemperatureScaling().fit(logits, labels).predict


def temperature_and_offsets(logits: np.ndarray, labels: np.ndarray, costs: np.ndarray) -> Predict:
    """By the likelihood, with a standard normal prior on each offset."""
    hits = np.eye(logits.shape[1])[labels]

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(values[0] * logits + values[1:], axis=1)
        errors = np.exp(logs) - hits
        loss = values[1:] @ values[1:] / 2 - np.sum(hits * logs)
        return loss, np.append(np.sum(errors * logits), errors.sum(axis=0) + values[1:])

    start = np.append(1, np.zeros(logits.shape[1]))
    values = optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    return lambda scores: special.softmax(values[0] * scores + values[1:], axis=1)


def calibrator(logits: np.ndarray, labels: np.ndarray, costs: np.ndarray) -> Predict:
    return kc.Calibrator(from_logits=True).fit(logits, labels, costs).predict_proba


METHODS = {
    "Temperature": temperature,
    "And offsets": temperature_and_offsets,
    "`Calibrator`": calibrator,
}


def relative_costs(logits: np.ndarray, labels: np.ndarray, rows: int, seed: int) -> list[float]:
    """Over those of Bayes decisions on the raw scores: without a review, and then with one."""
    random = np.random.default_rng(seed)
    known, judged = np.split(random.permutation(len(labels)), [rows])
    prices = random.lognormal(size=logits.shape[1])
    plain = (1 - np.eye(len(prices))) * prices
    found = []
    for costs in (plain, kc.costs.with_review(plain, REVIEW_SHARE * prices.mean())):
        fitted = [fit(logits[known], labels[known], costs) for fit in METHODS.values()]
        raw, *others = (
            kc.evaluate(labels[judged], kc.decide(predict(logits[judged]), costs), costs).total_cost
            for predict in [lambda scores: special.softmax(scores, axis=1), *fitted]
        )
        found += [cost / raw for cost in others]
    return found


def main() -> None:
    networks = {path.stem: np.load(path) for path in sorted(data_folder("scores").glob("*.npz"))}
    for rows in (2000, 100):
        means = {}
        for name, stored in networks.items():
            logits, labels = stored["logits"].astype(float), stored["labels"]
            means[name] = np.mean([relative_costs(logits, labels, rows, s) for s in SEEDS], axis=0)
        means["Mean"] = np.mean(list(means.values()), axis=0)
        print_markdown(
            [f"{rows:,} rows", *METHODS, *(f"With review: {name}" for name in METHODS)],
            ([name, *(f"{value:.3f}" for value in values)] for name, values in means.items()),
        )


if __name__ == "__main__":
    main()
