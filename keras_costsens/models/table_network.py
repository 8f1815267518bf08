"""A network that reads a data frame."""

from collections.abc import Sequence
from typing import Any

import keras

from keras_costsens._utils.notes import Notes
from keras_costsens.core import checks


def tabular(
    frame: Any,
    num_classes: int = 2,
    *,
    members: int = 5,
    hidden: Sequence[int] = (64, 64),
    dropout: float = 0.1,
    l2: float = 0.0,
    seed: int | None = None,
) -> keras.Model:
    """An average of small MLPs on encoded columns: numbers, categories, dates and gaps.

    Args:
        frame: The training rows. Column types, bins and categories are learnt from them.
        num_classes: Columns of the output.
        members: How many MLPs.
        hidden: Units in each hidden layer.
        dropout: After each hidden layer.
        l2: Multiplies the squared norm (not half of it) of a member's kernels.
        seed: Fixes the initial weights and the dropout.

    Returns:
        An uncompiled model with probabilities `(N, num_classes)`. Its `fit`, `evaluate` and
        `predict` take data frames, and match columns by name. For anything else, such as
        `tf.data`, `model.encode(frame)` gives the array that it runs on.

    Example:
        >>> import pandas as pd
        >>> import keras_costsens as kc
        >>> loans = pd.DataFrame({"amount": [500, 900, 700], "region": ["north", "south", None]})
        >>> kc.models.tabular(loans, seed=0).predict(loans, verbose=0).shape
        (3, 2)
    """
    # The table side builds on this package, and so is imported on call.
    from keras_costsens.tabular.encoding.bin_learning import learn_encoding
    from keras_costsens.tabular.io.cells.column_reader import ColumnReader
    from keras_costsens.tabular.io.data_frames import as_frame
    from keras_costsens.tabular.runtime.members.network import Architecture, Style
    from keras_costsens.tabular.serving.blended_model import BlendedModel

    if not 0 <= dropout < 1:
        raise ValueError(f"`dropout` must be from 0 to below 1. Received: dropout={dropout}.")
    architecture = Architecture(
        num_classes=checks.check_count(num_classes, "num_classes", 2),
        styles=[Style()] * checks.check_count(members, "members"),
        hidden=[checks.check_count(units, "hidden") for units in hidden],
        dropout=float(dropout),
        l2=checks.check_number(l2, "l2", at_least=0),
        seed=None if seed is None else int(seed),
    )
    reader = ColumnReader()
    encoding = learn_encoding(reader.learn(as_frame(frame, "frame")))
    Notes(reader.warnings).show_as_warnings(stacklevel=2)
    return BlendedModel(encoding, [architecture], [1.0], name="tabular")


class _OnDemand:
    """Stands in Keras's registry for a class of the table side, until a file names that class."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def from_config(self, config: dict[str, Any]) -> keras.Model:
        from keras_costsens.tabular.serving import blended_model

        return getattr(blended_model, self.__name__).from_config(config)


for _name in ("BlendedModel", "TabularModel"):
    keras.saving.get_custom_objects().setdefault(f"keras_costsens>{_name}", _OnDemand(_name))
