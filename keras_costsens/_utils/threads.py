"""Sharing NumPy and Arrow work between the processor's cores."""

import contextlib
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")

_FEWEST_BLOCKS = 16  # fewer are done before the threads have started
_ABANDONED: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("abandoned")
_ONE_POOL = threading.Lock()  # the limit on BLAS holds for the whole process


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def thread_limit() -> int:
    """As many as BLAS may use, which is how joblib and users limit a process.

    threadpoolctl does not see every BLAS; Apple's Accelerate is one that it misses.
    """
    return max((library["num_threads"] for library in _blas().info()), default=os.cpu_count() or 1)


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small products, between which BLAS's other threads would only spin."""
    with _ONE_POOL, _blas().limit(limits=1):
        yield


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
        threads = thread_limit()
        with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, blocks))


def one_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """The same items, the next being made in another thread while the caller works on the last."""
    context, abandoned = contextvars.copy_context(), threading.Event()
    context.run(_ABANDONED.set, abandoned)

    def following() -> Item | None:
        return context.run(lambda: next(items, None))

    with ThreadPoolExecutor(1) as pool:
        try:
            pending = pool.submit(following)
            while (item := pending.result()) is not None:
                pending = pool.submit(following)
                yield item
        finally:
            abandoned.set()


def stop_if_abandoned() -> None:
    """For long work under `one_ahead`, so that an interrupt need not wait for its end."""
    abandoned = _ABANDONED.get(None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError
