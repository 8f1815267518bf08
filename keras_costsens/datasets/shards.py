"""Writing examples straight into the files of a TFDS split.

TFDS would write each one to a scratch file first, to shuffle them. Ours come shuffled.
"""

import itertools
from collections.abc import Iterable
from typing import Any

import tensorflow_datasets as tfds

_EXAMPLES_IN_A_SHARD = 2500


def write_split(
    builder: tfds.core.DatasetBuilder, split: str, examples: Iterable[tuple[str, dict[str, Any]]]
) -> tfds.core.SplitInfo:
    info, folder = builder.info, builder.data_path
    adapter = tfds.core.file_adapters.ADAPTER_FOR_FORMAT[info.file_format]
    sizes: list[int] = []

    def serialized(key: str, example: dict[str, Any]) -> tuple[str, bytes]:
        record = info.features.serialize_example(example)
        sizes.append(len(record))
        return key, record

    records = itertools.starmap(serialized, examples)
    lengths: list[int] = []
    for first in records:
        shard = itertools.chain([first], itertools.islice(records, _EXAMPLES_IN_A_SHARD - 1))
        adapter.write_examples(folder / f"{split}.{len(lengths)}", shard)
        lengths.append(len(sizes) - sum(lengths))
    # A shard's name says how many there are, which is known only now.
    template = tfds.core.ShardedFileTemplate(
        data_dir=folder, dataset_name=builder.name, split=split, filetype_suffix=adapter.FILE_SUFFIX
    )
    for index in range(len(lengths)):
        name = template.sharded_filepath(shard_index=index, num_shards=len(lengths))
        (folder / f"{split}.{index}").rename(name)
    return tfds.core.SplitInfo(split, lengths, sum(sizes), template)
