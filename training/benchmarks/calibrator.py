"""`kc.Calibrator` on 50,000 rows of 1,000 classes, against scikit-learn's temperature scaling."""

import time

import numpy as np
from scipy import special
from sklearn.calibration import _TemperatureScaling  # the public wrapper only adds time

import keras_costsens as kc

ROWS, CLASSES = 50_000, 1000


def main() -> None:
    random = np.random.default_rng(0)
    truth = random.standard_normal((ROWS, CLASSES), np.float32)
    truth[np.arange(ROWS), random.integers(CLASSES, size=ROWS)] += random.normal(9, 2, ROWS)
    labels = (truth + random.gumbel(size=truth.shape)).argmax(axis=1)
    slopes, offsets = random.lognormal(0, 0.3, CLASSES), random.normal(size=CLASSES)
    faults = {
        "Overconfident": lambda: 2 * truth,
        "With offsets and slopes too": lambda: (2 * truth * slopes + offsets).astype(np.float32),
        "As probabilities": lambda: special.softmax(2 * truth + offsets.astype(np.float32), axis=1),
    }
    for title, make in faults.items():
        scores, times = make(), []
        ours = kc.Calibrator(from_logits=scores.min() < 0)
        for method in (ours, _TemperatureScaling()):
            start = time.perf_counter()
            method.fit(scores, labels)
            times.append(time.perf_counter() - start)
        print(
            f"{title}: {times[0]:.1f} s against {times[1]:.1f} s, {times[0] / times[1]:.2f} times; "
            f"it chose {ours.method_}",
            flush=True,
        )


if __name__ == "__main__":
    main()
