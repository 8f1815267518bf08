"""What a data frame from `kc.read_table` remembers of its file."""

import dataclasses
import functools
import json
from collections.abc import Sequence

import pandas as pd

from keras_costsens._utils.json_text import from_plain, to_json
from keras_costsens.tabular.io.typed_table import Column

_KEY = "keras_costsens"


@dataclasses.dataclass(frozen=True)
class FileOrigin:
    """With this, the frame gives the same model and the same report as the file.

    Attributes:
        decimal, date_order, delimiter: As `ColumnReader` takes them, for the columns left as text.
        columns: By name, those that were converted, with the unit and style that they had.
        assumed: Those of them whose cells did not show their decimal mark or date order.
        respelled: Those whose cells now print otherwise, as 250.10 does. They make no categories.
    """

    name: str | None = None
    notes: Sequence[str] = ()
    decimal: str | None = None
    date_order: str | None = None
    delimiter: str | None = None
    columns: dict[str, Column] = dataclasses.field(default_factory=dict)
    assumed: Sequence[str] = ()
    respelled: Sequence[str] = ()

    def attach_to(self, frame: pd.DataFrame) -> None:
        """As text, since pandas copies `attrs` at every step, and writes them to Parquet."""
        frame.attrs[_KEY] = to_json(self)


def origin_of(frame: pd.DataFrame) -> FileOrigin:
    return _parsed(frame.attrs.get(_KEY, "{}"))


@functools.lru_cache(maxsize=8)
def _parsed(text: str) -> FileOrigin:
    return from_plain(FileOrigin, json.loads(text), "attrs")
