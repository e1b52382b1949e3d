"""Run batches of work ahead of the one thread that writes, in order and in bounded memory."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from rarefind.common.threads import usable_cores
from rarefind.encoders import Encoder
from rarefind.media.sources import File, is_url

COMMIT_SECONDS = 0.5
_BATCHES_A_SECOND = 20
_LARGEST_BATCH = 512
_DOWNLOAD_THREADS = 6


class Workers(Protocol):
    """Maps a batch function over jobs, and yields each job with its result, in order."""

    def read[Job, Result](
        self,
        function: Callable[[Sequence[Job]], list[Result]],
        jobs: Iterable[Job],
        *,
        alone: bool = False,
    ) -> Iterator[tuple[Job, Result]]: ...

    def encode[Job, Result](
        self,
        function: Callable[[Encoder, Sequence[Job]], list[Result]],
        jobs: Iterable[Job],
        *,
        alone: bool = False,
    ) -> Iterator[tuple[Job, Result]]:
        """With `alone`, one job is work enough to make a batch."""

    def map[Job, Result](
        self, function: Callable[[Job], Result], shards: Sequence[Job]
    ) -> Iterator[Result]:
        """Run `function` on each shard of the collection's vectors."""


class Threads:
    """This machine's cores. Each thread decodes and then encodes, so the two overlap."""

    def __init__(self, encoder: Callable[[], Encoder]) -> None:
        self._encoder = encoder

    def map[Job, Result](
        self, function: Callable[[Job], Result], shards: Sequence[Job]
    ) -> Iterator[Result]:
        return map(function, shards)

    def read[Job, Result](
        self,
        function: Callable[[Sequence[Job]], list[Result]],
        jobs: Iterable[Job],
        *,
        alone: bool = False,
    ) -> Iterator[tuple[Job, Result]]:
        return _in_threads(function, jobs, lambda: (usable_cores(), 1 if alone else 8))

    def encode[Job, Result](
        self,
        function: Callable[[Encoder, Sequence[Job]], list[Result]],
        jobs: Iterable[Job],
        *,
        alone: bool = False,
    ) -> Iterator[tuple[Job, Result]]:
        def prepare() -> tuple[int, int]:
            (encoder := self._encoder()).load()
            return encoder.workers, 1 if alone else encoder.batch_size

        return _in_threads(lambda batch: function(self._encoder(), batch), jobs, prepare)


def in_commits[Result](results: Iterable[Result]) -> Iterator[list[Result]]:
    """Gather results into batches, so that the catalog is written only now and then."""
    batch, started = [], time.monotonic()
    for result in results:
        batch.append(result)
        if time.monotonic() - started > COMMIT_SECONDS:
            yield batch
            batch, started = [], time.monotonic()
    if batch:
        yield batch


def file_of(job: Any) -> File:
    return job if isinstance(job, File) else job.file


def _in_threads[Job, Result](
    function: Callable[[Sequence[Job]], list[Result]],
    jobs: Iterable[Job],
    prepare: Callable[[], tuple[int, int]],
) -> Iterator[tuple[Job, Result]]:
    """`prepare` gives the threads and the smallest batch. With no job, it is never called."""
    jobs = iter(jobs)
    if (first := next(jobs, None)) is None:
        return
    threads, smallest_batch = prepare()
    if is_url(file_of(first).path):
        threads += _DOWNLOAD_THREADS
    pool = ThreadPoolExecutor(threads, "rarefind-index")
    try:
        yield from run_ahead(
            itertools.chain([first], jobs),
            lambda batch: pool.submit(function, batch).result,
            lambda: threads,
            smallest_batch,
        )
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def run_ahead[Job](
    jobs: Iterable[Job],
    submit: Callable[[list[Job]], Callable[[], list[Any]]],
    count_workers: Callable[[], int],
    smallest_batch: int,
) -> Iterator[tuple[Job, Any]]:
    """Keep three batches in flight for each worker. `submit` returns how to wait for a batch.

    Batches grow with the pace, so that a thousand workers cost this thread no more than a few.
    """
    jobs = iter(jobs)
    in_flight: deque[tuple[list[Job], Callable[[], list[Any]]]] = deque()
    started, done = time.monotonic(), 0
    while True:
        pace = done / max(time.monotonic() - started, 1e-3)
        multiple = min(pace / _BATCHES_A_SECOND, _LARGEST_BATCH) // smallest_batch
        size = smallest_batch * max(1, int(multiple))
        while len(in_flight) < 3 * count_workers() and (batch := [*itertools.islice(jobs, size)]):
            in_flight.append((batch, submit(batch)))
        if not in_flight:
            return
        batch, wait = in_flight.popleft()
        yield from zip(batch, wait(), strict=True)
        done += len(batch)
