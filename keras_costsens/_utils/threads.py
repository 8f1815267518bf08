"""Sharing NumPy work between the processor's cores."""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import ThreadpoolController

_FEWEST_BLOCKS = 16  # fewer are done before the threads have started
_ONE_POOL = threading.Lock()  # the limit on BLAS holds for the whole process


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def map_blocks(work: Callable[[slice], None], rows: int, size: int) -> None:
    """Call `work` on each block of rows, in as many threads as BLAS may use.

    BLAS alone would share out the products, and leave all else to one core.
    """
    blocks = [slice(start, start + size) for start in range(0, rows, size)]
    if len(blocks) < _FEWEST_BLOCKS:
        for block in blocks:
            work(block)
        return
    with _ONE_POOL:
        threads = max((library["num_threads"] for library in _blas().info()), default=1)
        with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, blocks))
