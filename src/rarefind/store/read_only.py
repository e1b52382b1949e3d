"""Reading a catalog that cannot be written, as on a full disk or a locked drive."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rarefind.errors import UnwritableError
from rarefind.store.database import Database
from rarefind.store.migrations import migrate

_WITHOUT_LOCKS = "win32-none" if os.name == "nt" else "unix-none"


class ReadOnlyDatabase(Database):
    """A copy in memory, since even reading a WAL in place needs a file of shared memory.

    The copy can be migrated, and stays whole if the original is written to after all.
    """

    def __init__(self, path: Path, cause: UnwritableError) -> None:
        super().__init__(path)
        self._address = f"file:{secrets.token_hex(8)}?mode=memory&cache=shared"
        self._refusal: str | None = None
        self._copy = sqlite3.connect(self._address, uri=True, check_same_thread=False)
        # `immutable` would pass over the log that a killed process left, and the marks in it.
        # With exclusive locking, the log's index is kept in this process's own memory.
        has_log = path.with_name(f"{path.name}-wal").exists()
        address = f"{path.as_uri()}?mode=ro&{f'vfs={_WITHOUT_LOCKS}' if has_log else 'immutable=1'}"
        with self._explained(), closing(sqlite3.connect(address, uri=True)) as original:
            original.execute("PRAGMA locking_mode = EXCLUSIVE")
            original.backup(self._copy)
        migrate(self)
        self._refusal = str(cause)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        if self._refusal:
            raise UnwritableError(f"{self._refusal} It is open for reading only until reopened.")
        yield

    def close(self) -> None:
        super().close()
        self._copy.close()
