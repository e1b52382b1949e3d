"""Spreading a few milliseconds of array work over the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from threadpoolctl import ThreadpoolController


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    return os.process_cpu_count() or 1


_HELPERS = ThreadPoolExecutor(max(usable_cores() - 1, 1), "rarefind-helper")
_limiting = threading.Lock()


@cache
def _spinning_libraries() -> ThreadpoolController:
    return ThreadpoolController().select(threading_layer="pthreads")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """OpenBLAS's threads spin for some 30 ms after a product, on the cores that ours need.

    The limit is the whole process's, so one thread at a time sets it and lifts it.
    """
    with ExitStack() as stack:
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            stack.enter_context(_spinning_libraries().limit(limits=1))
        yield


def in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """`map`, with the helpers starting from one end and this thread from the other.

    So it never waits for a helper that is busy or has no core, and calls may be nested.
    """
    if len(items) < 2:
        return [*map(function, items)]
    tasks: list[Future[Result]] = []
    with one_blas_thread():
        try:
            with suppress(RuntimeError):  # Pools close as the main thread ends; others may go on.
                tasks.extend(_HELPERS.submit(function, item) for item in items[:-1])
            own = deque(map(function, items[len(tasks) :]))
            while tasks and tasks[-1].cancel():
                tasks.pop()
                own.appendleft(function(items[len(tasks)]))
            return [*(task.result() for task in tasks), *own]
        finally:
            for task in tasks:  # After an error or Ctrl-C, nothing is left queued.
                task.cancel()
