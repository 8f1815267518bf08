"""Preparing a data set, and splitting it afresh for any seed."""

import contextlib
import io
import os
from collections.abc import Iterator

import tensorflow as tf
import tensorflow_datasets as tfds
import tqdm

from keras_costsens._utils.atomic_files import StrPath
from keras_costsens._utils.signals import unwind_on_termination
from keras_costsens.core import checks
from keras_costsens.datasets.cost_builder import CostBuilder
from keras_costsens.datasets.costsens_german_credit.builder import CostsensGermanCredit
from keras_costsens.datasets.costsens_msd_genre.builder import CostsensMsdGenre

_BUILDERS = {"german_credit": CostsensGermanCredit, "msd_genre": CostsensMsdGenre}


def load(
    name: str,
    split_seed: int = 0,
    *,
    data_dir: StrPath | None = None,
    manual_dir: StrPath | None = None,
    batch_size: int | None = None,
    standardize: bool = False,
) -> tuple[tf.data.Dataset, tf.data.Dataset]:
    """Train and test sets of `(features, packed target)`, split 3:1. Prepares the data if need be.

    Args:
        name: `german_credit`, `german_credit/annual`, `german_credit/monthly` or `msd_genre`.
        split_seed: Picks the split, stratified by label and stakes. 0 gives the builder's own.
        data_dir: Where TFDS keeps prepared data; by default `~/tensorflow_datasets`.
        manual_dir: The folder of files that you downloaded, for `msd_genre`.
        batch_size: By default the sets are not batched. They are never shuffled.
        standardize: Scale the features to mean 0 and variance 1 on the training set. A model that
            is trained so cannot serve raw features; give `adapt=` to its factory instead.

    Returns:
        The training and the test set, each a `tf.data.Dataset`.

    Example:
        >>> import tempfile
        >>> import keras_costsens as kc
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     train, test = kc.datasets.load("german_credit", data_dir=folder)
        >>> len(train), len(test)
        (750, 250)
    """
    checks.check_count(split_seed, "split_seed", 0)
    train, test = prepare(name, data_dir, manual_dir).all_examples().split(split_seed)
    sets = [train.dataset(), test.dataset()]
    if standardize:
        scale, offset = train.scaling()
        sets = [part.map(lambda x, target: (x * scale + offset, target)) for part in sets]
    if batch_size is not None:
        sets = [part.batch(checks.check_count(batch_size, "batch_size")) for part in sets]
    return sets[0], sets[1]


def parse_name(name: str) -> tuple[str, str | None]:
    """The data set and the config that `name` stands for."""
    base, _, config = name.removeprefix("costsens_").partition("/")
    checks.check_choice(base, "name", _BUILDERS)
    if config:
        configs = [known.name for known in _BUILDERS[base].BUILDER_CONFIGS]
        if config not in configs:
            raise ValueError(f"{base} has no config {config!r}. It has: {configs or 'none'}.")
    return base, config or None


def prepare(
    name: str,
    data_dir: StrPath | None = None,
    manual_dir: StrPath | None = None,
    progress: bool = True,
) -> CostBuilder:
    """The builder for `name`, with its data on disk."""
    base, config = parse_name(name)
    data_dir = os.path.expanduser(data_dir) if data_dir else None
    manual_dir = os.path.expanduser(manual_dir) if manual_dir else None
    if data_dir is not None and os.path.isfile(data_dir):
        raise NotADirectoryError(f"Cannot prepare {name} in {data_dir}: it is a file.")
    try:
        builder = _BUILDERS[base](data_dir=data_dir, config=config)
        builder.progress = progress
        builder.check_inputs(manual_dir)
        if not builder.is_prepared():
            with unwind_on_termination(), _without_tfds_chatter():
                builder.download_and_prepare(
                    download_config=tfds.download.DownloadConfig(manual_dir=manual_dir)
                )
    except tf.errors.OpError as error:
        raise OSError(f"Cannot prepare {name}: {error.message}") from error
    return builder


@contextlib.contextmanager
def _without_tfds_chatter() -> Iterator[None]:
    """TFDS announces downloads that do not happen, on standard output. Builders have own bars."""
    probe = tfds.core.utils.tqdm([], disable=True)  # TFDS has no getter for this setting
    were_on = isinstance(probe, tqdm.tqdm)
    tfds.disable_progress_bar()
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        tfds.display_progress_bar(were_on)
