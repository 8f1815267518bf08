"""Two tables with many classes and real stakes: a shop's products, and songs.

The classes, their tree and the stakes are the data's own. The costs are our assumption: the stakes,
times 0.5 for a mistake within a branch of the tree and 1 for one across branches.
"""

import dataclasses
import functools

import numpy as np
import pandas as pd
from reporting import data_folder
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GroupShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import keras_costsens as kc


@dataclasses.dataclass(frozen=True)
class Columns:
    label: str
    branch: str
    stakes: str
    group: str  # rows that share its value stay on one side of every split


TABLES = {
    "products": Columns("sub_category", "category", "price", "product"),
    "songs": Columns("subgenre", "genre", "popularity", "artist"),
}


@dataclasses.dataclass(frozen=True)
class Part:
    features: np.ndarray
    labels: np.ndarray
    stakes: np.ndarray
    class_costs: np.ndarray

    @functools.cached_property
    def costs(self) -> np.ndarray:
        return (self.stakes[:, None, None] * self.class_costs).astype("float32")

    @functools.cached_property
    def targets(self) -> np.ndarray:
        return kc.pack(self.labels, self.costs)


def read(name: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The table, its labels, and the costs for a stake of 1."""
    columns = TABLES[name]
    table = pd.read_csv(data_folder("stakes") / f"{name}.csv.gz")
    classes, labels = np.unique(table[columns.label], return_inverse=True)
    branches = table.groupby(columns.label)[columns.branch].first()
    tree = [list(members.index) for _, members in branches.groupby(branches)]
    return table, labels, kc.costs.from_tree(tree, list(classes))


def split_rows(name: str, table: pd.DataFrame, split: int) -> dict[str, np.ndarray]:
    """Three fifths for training, and a fifth each for validation and test."""
    groups = table[TABLES[name].group].to_numpy()
    rest, test = _hold_out(np.arange(len(table)), groups, 1 / 5, split)
    training, validation = _hold_out(rest, groups, 1 / 4, split)
    return {"training": training, "validation": validation, "test": test}


@functools.lru_cache(maxsize=1)
def load(name: str, split: int) -> dict[str, Part]:
    table, labels, class_costs = read(name)
    parts = split_rows(name, table, split)
    encoder = _encoder(name, table).fit(table.iloc[parts["training"]])
    features = encoder.transform(table).astype("float32")
    stakes = table[TABLES[name].stakes].to_numpy(float)
    return {
        part: Part(features[rows], labels[rows], stakes[rows], class_costs)
        for part, rows in parts.items()
    }


def _hold_out(
    rows: np.ndarray, groups: np.ndarray, share: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    splitter = GroupShuffleSplit(1, test_size=share, random_state=seed)
    kept, held = next(splitter.split(rows, groups=groups[rows]))
    return rows[kept], rows[held]


def _encoder(name: str, table: pd.DataFrame) -> Pipeline:
    """The stakes are among the features, so that the costs say nothing more about the label."""
    if name == "products":
        words = make_pipeline(TfidfVectorizer(), TruncatedSVD(128, random_state=0))
        encoders = [(words, "product"), (FunctionTransformer(np.log), ["price"])]
    else:
        encoders = [("passthrough", list(table.columns.drop(["artist", "genre", "subgenre"])))]
    return make_pipeline(make_column_transformer(*encoders), StandardScaler())
