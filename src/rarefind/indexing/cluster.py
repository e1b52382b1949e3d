"""Run indexing's batch functions on a Dask cluster. Workers read files; they never write."""

import pickle
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from rarefind.common.version import __version__
from rarefind.encoders import Encoder, EncoderIdentity, load_encoder
from rarefind.errors import ClusterError, StorageError, import_extra
from rarefind.indexing.jobs import Failure
from rarefind.indexing.workers import file_of, run_ahead
from rarefind.media.sources import File, open_file

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_SECONDS = 10.0
NO_WORKER_SECONDS = 30.0
_POLL_SECONDS = 1.0

_loading = threading.Lock()


@contextmanager
def connect(address: str) -> Iterator[Client]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client


class Cluster:
    def __init__(self, client: Client, identity: EncoderIdentity) -> None:
        self._client, self._identity = client, identity
        self._threads, self._counted_at = 0, -_POLL_SECONDS
        self._alive_at = time.monotonic()

    def read[Job, Result](
        self,
        function: Callable[[Sequence[Job]], list[Result]],
        jobs: Iterable[Job],
        *,
        alone: bool = False,
    ) -> Iterator[tuple[Job, Result]]:
        return self._map_files(function, jobs, 1 if alone else 32)

    def encode[Job, Result](
        self,
        function: Callable[[Encoder, Sequence[Job]], list[Result]],
        jobs: Iterable[Job],
        *,
        alone: bool = False,
    ) -> Iterator[tuple[Job, Result]]:
        return self._map_files(
            partial(_with_encoder, self._identity, function), jobs, 1 if alone else 4
        )

    def map[Job, Result](
        self, function: Callable[[Job], Result], shards: Sequence[Job]
    ) -> Iterator[Result]:
        """Run `function` on each shard of vectors, which workers read from the collection."""
        with _explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As a task's result, the models travel once, and again only if a worker is lost.
            shared = self._client.submit(partial(_itself, function), pure=False)

        def submit(batch: list[Job]) -> Callable[[], list[Result]]:
            return self._submit(_on_shards, batch, shared, about="a shard of vectors")

        return (result for _, result in run_ahead(shards, submit, self._count_threads, 1))

    def _map_files[Job, Result](
        self,
        function: Callable[[Sequence[Job]], list[Result]],
        jobs: Iterable[Job],
        smallest_batch: int,
    ) -> Iterator[tuple[Job, Result]]:
        def submit(batch: list[Job]) -> Callable[[], list[Result]]:
            about = f"the batch that starts at {file_of(batch[0]).path}"
            return self._submit(function, batch, about=about)

        for job, result in run_ahead(jobs, submit, self._count_threads, smallest_batch):
            if isinstance(result, Failure) and not result.lasting:
                _blame_worker_if_readable(file_of(job), result.reason)
            yield job, result

    def _submit[Job, Result](
        self,
        function: Callable[..., list[Result]],
        batch: list[Job],
        *inputs: Future[Any],
        about: str,
    ) -> Callable[[], list[Result]]:
        from distributed import KilledWorker

        with _explained():
            # Batches and results travel as bytes, which Dask does not pick apart item by item.
            bound = partial(_on_worker, __version__, function, pickle.dumps(batch))
            future = self._client.submit(bound, *inputs, pure=False)

        def wait() -> list[Result]:
            while True:
                try:
                    with _explained():
                        return list(pickle.loads(future.result(timeout=_POLL_SECONDS)))
                except TimeoutError:
                    self._count_threads()
                except KilledWorker as error:
                    raise ClusterError(
                        f"Several workers died on {about}. They may need more memory."
                    ) from error

        return wait

    def _count_threads(self) -> int:
        """The cluster's threads, at least 1, as workers come and go."""
        if (now := time.monotonic()) - self._counted_at > _POLL_SECONDS:
            with _explained():
                threads = self._client.nthreads()  # type: ignore[no-untyped-call]
            self._threads, self._counted_at = sum(threads.values()), now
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
    except RuntimeError as error:
        if "deserialization of the task graph" not in str(error):
            raise
        raise ClusterError("The scheduler needs the same version of rarefind installed.") from error
    except (OSError, FutureCancelledError, ClosedClientError) as error:
        raise ClusterError(
            "The connection to the Dask scheduler was lost. Index again to resume."
        ) from error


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
    version: str, function: Callable[..., object], batch: bytes, *inputs: object
) -> bytes:
    if version != __version__:
        raise ClusterError(f"A worker has rarefind {__version__}, but this is {version}.")
    return pickle.dumps(function(pickle.loads(batch), *inputs))


def _itself[Result](value: Result) -> Result:
    return value


def _on_shards[Job, Result](
    shards: Sequence[Job], function: Callable[[Job], Result]
) -> list[Result]:
    try:
        return [function(shard) for shard in shards]
    except StorageError as error:
        raise ClusterError(
            "A worker cannot read the collection's vectors. Share the collection's folder with "
            "the workers, read-only and at the same path."
        ) from error


def _with_encoder[Job, Result](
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
