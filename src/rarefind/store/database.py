"""The SQLite catalog: a connection for each thread, and one writer at a time."""

import errno
import shutil
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from rarefind.common.arrays import Rows
from rarefind.errors import BusyError, InvalidInputError, StorageError, UnwritableError

WRITER_WAIT_SECONDS = 60.0


class _Connection(sqlite3.Connection):
    """Closes with its thread, and unlike its base class can be weakly referenced."""

    def __del__(self) -> None:
        self.close()


class Database:
    """Runs SQL, and reports the disk's failures as `StorageError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._address = str(path)
        self.lock_path = path.with_name("write.lock")
        self._local = threading.local()
        self._connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
        self._thread_lock = threading.Lock()
        # SQLite has its own lock, but before 3.51.3 a checkpoint that races another
        # connection's commit can damage the WAL. This one covers commit and checkpoint both.
        self._process_lock = FileLock(self.lock_path, thread_local=False)

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        """Run one statement and return all its rows."""
        with self._explained():
            return self._connection().execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def values_of(self, sql: str, parameters: Iterable[Sequence[object]]) -> list[Any]:
        """`value` for each of many sets of parameters."""
        with self._explained():
            execute = self._connection().execute
            return [(execute(sql, each).fetchone() or (None,))[0] for each in parameters]

    def integers(self, sql: str, *parameters: object) -> Rows:
        """The single integer column of a query, without a Python object for each row."""
        text = self.value(
            f"WITH found(n) AS ({sql}) SELECT group_concat(n) FROM found", *parameters
        )
        return np.fromstring(text or "", dtype=np.int64, sep=",")

    def distinct(self, table: str, column: str, start: object, stop: object = None) -> list[Any]:
        """An indexed column's values in a range, hopping from each to the next unlike DISTINCT."""
        found = self.rows(
            f"""WITH RECURSIVE hop(at) AS (
                    SELECT min({column}) FROM {table} WHERE {column} >= ?1
                    UNION ALL
                    SELECT (SELECT min({column}) FROM {table} WHERE {column} > at)
                    FROM hop WHERE coalesce(at < ?2, at IS NOT NULL)
                ) SELECT at FROM hop WHERE coalesce(at < ?2, at IS NOT NULL)""",
            start,
            stop,
        )
        return [value for (value,) in found]

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> int:
        """Run one statement for each of `rows`, and count the rows that changed."""
        with self._explained():
            return self._connection().executemany(sql, rows).rowcount

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Let the queries inside see one state of the catalog."""
        with self._transaction("BEGIN"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Commit the changes inside durably, or none of them. An inner use joins the outer."""
        with self._explained():
            if self._connection().in_transaction:
                yield
                return
            with self.exclusive(), self._transaction("BEGIN IMMEDIATE"):
                yield

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep every other writer out."""
        busy = BusyError(
            f"Another writer has held {self.path.parent} for {WRITER_WAIT_SECONDS:.0f} seconds. "
            "Try again when it has finished."
        )
        if not self._thread_lock.acquire(timeout=WRITER_WAIT_SECONDS):
            raise busy
        try:
            with self._explained():
                try:
                    self._process_lock.acquire(WRITER_WAIT_SECONDS, poll_interval=0.002)
                except Timeout:
                    raise busy from None
            try:
                yield
            finally:
                self._process_lock.release()
        finally:
            self._thread_lock.release()

    def copy_to(self, path: Path) -> None:
        """Write the catalog as it is at one moment, while others go on writing."""
        with self._explained(), closing(sqlite3.connect(path)) as copy:
            self._connection().backup(copy)

    def close(self) -> None:
        for connection in list(self._connections):
            connection.close()
        self._local = threading.local()

    def _connection(self) -> _Connection:
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(
                self._address,
                uri=self._address.startswith("file:"),
                timeout=WRITER_WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                factory=_Connection,
            )
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute("PRAGMA cache_size = -32000")
            self._local.connection = connection
            self._connections.add(connection)
        return connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._explained():
            connection = self._connection()
            if connection.in_transaction:
                yield
                return
            try:
                connection.execute(begin)
                yield
                connection.commit()
            finally:
                connection.rollback()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise InvalidInputError(f"{error.object!r} is not valid Unicode text.") from error
        except sqlite3.IntegrityError, sqlite3.ProgrammingError:
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            raise storage_error(self.path.parent, error) from error


def storage_error(folder: Path, error: Exception) -> StorageError:
    """Say why the collection in `folder` could not be read or written."""
    number, name = getattr(error, "errno", None), getattr(error, "sqlite_errorname", "")
    # With no room for its shared memory or its log, SQLite reports only a vague failure.
    is_vague = name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN"))
    is_full = name == "SQLITE_FULL" or number in (errno.ENOSPC, errno.EDQUOT)
    if is_full or (is_vague and shutil.disk_usage(folder).free < 1 << 20):
        return UnwritableError(
            f"The disk that holds {folder} is full. Nothing saved so far is lost: "
            "free some space and try again."
        )
    is_refused = name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR_SHM"))
    if is_refused or number in (errno.EROFS, errno.EACCES, errno.EPERM):
        return UnwritableError(f"Cannot write to the collection at {folder}, which is read-only.")
    return StorageError(f"Cannot use the collection at {folder}: {error}")
