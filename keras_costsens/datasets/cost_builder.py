"""What the builders share."""

import contextlib
import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens.fitting.examples import Examples

_FOR_RANDOM_ACCESS = (tfds.core.FileFormat.ARRAY_RECORD, tfds.core.FileFormat.PARQUET)


def _is_informative(record: logging.LogRecord) -> bool:
    """TFDS warns of its own use of `dtype`, and that one of our sets is not prepared yet."""
    text = record.getMessage()
    unprepared = "costsens_" in text and "has no dataset_info.json" in text
    return not unprepared and ".dtype` is deprecated" not in text


@contextlib.contextmanager
def _without_idle_warnings() -> Iterator[None]:
    logger, own = logging.getLogger("absl"), functools.partial(_is_informative)
    logger.addFilter(own)  # a filter of its own, as these blocks may nest
    try:
        yield
    finally:
        logger.removeFilter(own)


class _OfflineInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would ask its cloud bucket about a data set that is not there."""


class CostBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A builder of examples with cost matrices, which never touches the network."""

    progress = True

    @_without_idle_warnings()
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    @_without_idle_warnings()
    def is_prepared(self) -> bool:
        return super().is_prepared()

    def check_inputs(self, manual_dir: StrPath | None) -> None:
        """Raise if the data cannot be prepared from `manual_dir`, or was from other files."""

    def all_examples(self) -> Examples:
        """The prepared examples of both splits."""
        raise NotImplementedError

    @_without_idle_warnings()
    def download_and_prepare(self, *, download_config: Any = None, **kwargs: Any) -> None:
        config = download_config or tfds.download.DownloadConfig()
        config = dataclasses.replace(config, try_download_gcs=False)
        super().download_and_prepare(download_config=config, **kwargs)

    def _describe(
        self, shape: tuple[int, ...], classes: Sequence[str], facts: dict[str, Any], **info: Any
    ) -> tfds.core.DatasetInfo:
        features = {
            "id": tfds.features.Text(),
            # As raw bytes, large arrays are written and parsed several times faster.
            "features": tfds.features.Tensor(shape=shape, dtype=np.float32, encoding="bytes"),
            "label": tfds.features.ClassLabel(names=classes),
            "costs": tfds.features.Tensor(shape=(len(classes), len(classes)), dtype=np.float32),
            "stakes": np.float32,
            **facts,
        }
        return _OfflineInfo(
            builder=self,
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("features", "label"),
            **info,
        )

    @_without_idle_warnings()
    def _stored(self) -> Any:
        """Every example, always in the same order."""
        if self.info.file_format in _FOR_RANDOM_ACCESS:
            return self._stored_for_random_access()
        config = tfds.ReadConfig(try_autocache=False, skip_prefetch=True, interleave_cycle_length=1)
        return self.as_dataset(split="train+test", read_config=config)

    def _stored_for_random_access(self) -> tf.data.Dataset:
        """TFDS makes no `tf.data` set of these files, which users prepare for JAX or PyTorch."""
        sources = [self.as_data_source(split) for split in ("train", "test")]
        return tf.data.Dataset.from_generator(
            lambda: itertools.chain(*sources), output_signature=self.info.features.get_tensor_spec()
        )

    def _columns(self, *names: str) -> dict[str, np.ndarray]:
        """Some fields of every example, in the order in which they are stored."""
        wanted = self._stored().map(lambda example: {name: example[name] for name in names})
        batches = list(wanted.batch(1024).as_numpy_iterator())
        found, expected = (
            sum(len(batch[names[0]]) for batch in batches),
            self.info.splits.total_num_examples,
        )
        if found != expected:  # TFDS 4.9.10 loses examples when it writes Parquet
            raise ValueError(
                f"{self.data_dir} should hold {expected:,} examples, but holds {found:,}. Delete "
                "it, and prepare it again as TFRecord or ArrayRecord."
            )
        return {name: np.concatenate([batch[name] for batch in batches]) for name in names}
