"""Sharing NumPy and Arrow work between the processor's cores."""

import contextvars
import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")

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


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, the next being made in another thread while the caller works on the last."""
    context = contextvars.copy_context()

    def following() -> Item | None:
        return context.run(lambda: next(items, None))

    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(following)
        while (item := pending.result()) is not None:
            pending = pool.submit(following)
            yield item
