"""`kc.assess` on two pretrained KerasHub classifiers, against their own `predict`.

Run from training/ as `python -m benchmarks.assessing`. Needs keras-hub, and downloads the models.
"""

import argparse
import functools
import time
from collections.abc import Callable

import keras_hub
import numpy as np
from reporting import print_markdown

import keras_costsens as kc

CLASSES = 10
COSTS = kc.costs.with_review(1 - np.eye(CLASSES), price=0.5)
RANDOM = np.random.default_rng(0)


def text_job(rows: int) -> tuple[keras_hub.models.Task, list[str]]:
    name = "hf://sentence-transformers/all-MiniLM-L6-v2"
    task = keras_hub.models.TextClassifier.from_preset(name, num_classes=CLASSES)
    task.preprocessor.sequence_length = 64
    words = task.preprocessor.tokenizer.get_vocabulary()[2000:12000]
    return task, [" ".join(RANDOM.choice(words, 50)) for _ in range(rows)]


def image_job(rows: int) -> tuple[keras_hub.models.Task, np.ndarray]:
    name = "hf://timm/resnet18.a1_in1k"
    task = keras_hub.models.ImageClassifier.from_preset(name, num_classes=CLASSES)
    return task, RANDOM.integers(256, size=(rows, 96, 96, 3), dtype=np.uint8)


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure(job: Callable[[int], tuple], rows: int, rounds: int) -> list[str]:
    """The two take turns. The first calls trace the model; of the later ones, the median counts."""
    task, features = job(rows)
    data = features, RANDOM.integers(CLASSES, size=rows)
    predict = functools.partial(task.predict, features, verbose=0)
    assess = functools.partial(kc.assess, task, data, COSTS, progress=False)
    first, *later = (np.array([seconds(predict), seconds(assess)]) for _ in range(1 + rounds))
    ratios = np.median([b / a for a, b in later]), first[1] / first[0]
    times = (f"{each:.1f} s" for each in np.median(later, axis=0))
    return [f"{rows:,}", *times, *(f"{ratio:.2f}" for ratio in ratios)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[250, 1000])
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    jobs = {"MiniLM, 64 tokens": text_job, "ResNet-18, 224 x 224 pixels": image_job}
    print_markdown(
        ["Model", "Rows", "`predict`", "`kc.assess`", "Ratio", "In the first calls"],
        ([name, *measure(job, n, args.rounds)] for name, job in jobs.items() for n in args.rows),
    )


if __name__ == "__main__":
    main()
