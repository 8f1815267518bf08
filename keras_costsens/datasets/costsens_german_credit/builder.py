"""The `costsens_german_credit` builder. Its files ship with the package."""

import dataclasses
import hashlib
from collections.abc import Iterator
from importlib import resources
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from keras_costsens import costs
from keras_costsens.core.packed_targets import pack_arrays
from keras_costsens.core.splits import held_out
from keras_costsens.datasets.cost_builder import CostBuilder
from keras_costsens.fitting.examples import Examples

CLASSES = ("good", "bad")
# UCI's matrix. The paper prints it the other way round.
CLASS_COSTS = costs.binary(fp=1, fn=5)

_FILES = resources.files(__package__)
_SHA256 = {
    "german.data": "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871",
    "german.data-numeric": "2752b044394958ab6dd193a0b56ca0f0b3a2d8bc7cb8c008e35a5e84bbec02f8",
}


@dataclasses.dataclass
class InterestConfig(tfds.core.BuilderConfig):
    """The paper charges 5% a period, and does not say how long a period is."""

    months_per_period: int = 12


class CostsensGermanCredit(CostBuilder):
    """1,000 loans. Accepting a bad one loses its amount, and refusing a good one its interest."""

    VERSION = tfds.core.Version("1.0.0")
    BUILDER_CONFIGS: ClassVar = [
        InterestConfig(name="annual", description="5% interest a year.", months_per_period=12),
        InterestConfig(name="monthly", description="5% interest a month.", months_per_period=1),
    ]

    def _info(self) -> tfds.core.DatasetInfo:
        return self._describe(
            (24,),
            CLASSES,
            {"amount": np.int64, "months": np.int64},
            description=self.__doc__,
            homepage="https://archive.ics.uci.edu/ml/datasets/statlog+(german+credit+data)",
            citation=(_FILES / "CITATIONS.bib").read_text(),
            license="CC BY 4.0",
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        numeric = np.loadtxt(_lines("german.data-numeric"))
        months, amount = np.loadtxt(_lines("german.data"), np.int64, usecols=(1, 4), unpack=True)
        matrices = costs.loan(amount, months / self.builder_config.months_per_period)
        columns = {
            "features": numeric[:, :-1].astype(np.float32),
            "label": (numeric[:, -1] == 2).astype(np.int64),
            "costs": (matrices / matrices.max()).astype(np.float32),
            "stakes": amount.astype(np.float32),
            "amount": amount,
            "months": months,
        }
        test = held_out(columns["label"], columns["stakes"], seed=0)
        return {
            "train": self._generate_examples(columns, ~test),
            "test": self._generate_examples(columns, test),
        }

    def _generate_examples(self, columns: dict[str, np.ndarray], mask: np.ndarray) -> Iterator[Any]:
        for row in np.flatnonzero(mask):
            key = f"{row:04d}"
            yield key, {"id": key, **{name: column[row] for name, column in columns.items()}}

    def all_examples(self) -> Examples:
        stored = self._columns("id", "features", "label", "costs", "stakes")
        targets = pack_arrays(stored["label"], stored["costs"])
        examples = Examples(stored["features"], targets, stored["stakes"])
        return examples.subset(stored["id"].argsort())


def _lines(name: str) -> list[str]:
    content = (_FILES / name).read_bytes()
    if hashlib.sha256(content).hexdigest() != _SHA256[name]:
        raise OSError(f"The package's copy of {name} is damaged. Install keras-costsens again.")
    return content.decode("ascii").splitlines()
