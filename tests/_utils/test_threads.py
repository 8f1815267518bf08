import os
import threading

import pytest
from threadpoolctl import ThreadpoolController

from keras_costsens._utils import threads
from keras_costsens._utils.threads import one_ahead, stop_if_abandoned


def test_items_and_errors_arrive_in_order():
    items = one_ahead(6 // number for number in (1, 2, 0))
    assert [next(items), next(items)] == [6, 3]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_long_work_ends_when_the_caller_gives_up():
    def slow():
        yield "first"
        for _ in range(6000):
            stop_if_abandoned()
            threading.Event().wait(0.01)
        finished.append(True)

    finished, items = [], one_ahead(slow())
    assert next(items) == "first"
    items.close()
    assert not finished


def test_without_a_known_blas_all_cores_are_used(monkeypatch):
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(os, "cpu_count", lambda: 6)
    assert threads.thread_limit() == 6
