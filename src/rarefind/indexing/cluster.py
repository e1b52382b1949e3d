"""Run indexing's batch functions on a Dask cluster. Workers read files; they never write."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from rarefind import __version__
from rarefind.encoders import Encoder, EncoderIdentity, load_encoder
from rarefind.errors import ClusterError, import_extra
from rarefind.images.sources import File, open_file
from rarefind.indexing.workers import Job, Result, run_ahead

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_SECONDS = 10.0
NO_WORKER_SECONDS = 30.0
_POLL_SECONDS = 1.0

_loading = threading.Lock()


@contextmanager
def connect(address: str) -> Iterator["Client"]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client


class Cluster:
    def __init__(self, client: "Client", identity: EncoderIdentity) -> None:
        self._client, self._identity = client, identity
        self._threads, self._counted_at = 0, -_POLL_SECONDS
        self._alive_at = time.monotonic()

    def read(
        self, function: Callable[[Sequence[Job]], list[Result]], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        return self._map(function, jobs, smallest_batch=32)

    def encode(
        self,
        function: Callable[[Encoder, Sequence[Job]], list[Result]],
        jobs: Iterable[Job],
        *,
        alone: bool = False,
    ) -> Iterator[tuple[Job, Result]]:
        return self._map(partial(_with_encoder, self._identity, function), jobs, 1 if alone else 8)

    def _map(
        self,
        function: Callable[[Sequence[Job]], list[Result]],
        jobs: Iterable[Job],
        smallest_batch: int,
    ) -> Iterator[tuple[Job, Result]]:
        from rarefind.indexing.batches import Failure

        def submit(batch: list[Job]) -> Callable[[], list[Result]]:
            # Bound in a partial, or Dask would search every job for other tasks' keys.
            task = partial(_on_worker, __version__, function, batch)
            with _explained():
                return partial(self._wait, self._client.submit(task, pure=False), batch)

        for job, result in run_ahead(jobs, submit, self._count_threads, smallest_batch):
            if isinstance(result, Failure) and not result.lasting:
                _blame_worker_if_readable(_file_of(job), result.reason)
            yield job, result

    def _wait(self, future: "Future", batch: Sequence[object]) -> list[Any]:
        from distributed import KilledWorker

        while True:
            try:
                with _explained():
                    return list(future.result(timeout=_POLL_SECONDS))
            except TimeoutError:
                self._count_threads()
            except KilledWorker as error:
                raise ClusterError(
                    f"Several workers died on the batch that starts at {_file_of(batch[0]).path}. "
                    "See their logs; they may need more memory."
                ) from error

    def _count_threads(self) -> int:
        """The cluster's threads, at least 1, as workers come and go."""
        if (now := time.monotonic()) - self._counted_at > _POLL_SECONDS:
            with _explained():
                self._threads, self._counted_at = sum(self._client.nthreads().values()), now
            if self._threads:
                self._alive_at = now
            elif now - self._alive_at > NO_WORKER_SECONDS:
                raise ClusterError(
                    f"The scheduler has had no worker for {NO_WORKER_SECONDS:.0f} seconds. "
                    "Start some with: dask worker ADDRESS"
                )
        return max(self._threads, 1)


@contextmanager
def _explained() -> Iterator[None]:
    from distributed.client import ClosedClientError, FutureCancelledError

    try:
        yield
    except TimeoutError:
        raise
    except ImportError as error:
        raise ClusterError(f"A worker lacks part of rarefind: {error}") from error
    except (OSError, FutureCancelledError, ClosedClientError) as error:
        raise ClusterError(
            "The connection to the Dask scheduler was lost. Index again to resume."
        ) from error


def _file_of(job: Any) -> File:
    return job if isinstance(job, File) else job.file  # type: ignore[no-any-return]


def _blame_worker_if_readable(file: File, reason: str) -> None:
    try:
        with open_file(*file):
            pass
    except OSError:
        return
    raise ClusterError(
        f"{file.path} can be read here but not on a worker ({reason}). "
        "Every worker must see the same files at the same paths."
    )


def _on_worker(
    version: str, function: Callable[[Sequence[Job]], list[Result]], jobs: Sequence[Job]
) -> list[Result]:
    if version != __version__:
        raise ClusterError(f"A worker has rarefind {__version__}, but this is {version}.")
    return function(jobs)


def _with_encoder(
    identity: EncoderIdentity,
    function: Callable[[Encoder, Sequence[Job]], list[Result]],
    jobs: Sequence[Job],
) -> list[Result]:
    with _loading:
        encoder = _worker_encoder(identity)
    return function(encoder, jobs)


@cache
def _worker_encoder(identity: EncoderIdentity) -> Encoder:
    encoder = load_encoder(identity.name, identity.revision)
    if encoder.identity != identity:
        raise ClusterError(
            f"A worker has revision {encoder.identity.revision} of the encoder {identity.name}, "
            f"but the collection was made with revision {identity.revision}."
        )
    encoder.load()
    return encoder
