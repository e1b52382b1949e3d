"""The caches in memory."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rarefind.common.arrays import Floats


@dataclass
class _Entry:
    stamp: object
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None


class Memo:
    """Keeps the values most recently used. Threads that want the same one compute it once."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: dict[Hashable, _Entry] = {}
        self._lock = threading.Lock()

    def get[Value](
        self, key: Hashable, compute: Callable[[], Value], stamp: object = None
    ) -> Value:
        """The value kept for `key`, unless it was computed under another `stamp`."""
        with self._lock:
            entry = self._entries.pop(key, None)
            if entry is None or entry.stamp != stamp:
                entry = _Entry(stamp)
            self._entries[key] = entry
            if len(self._entries) > self._size:
                del self._entries[next(iter(self._entries))]
        with entry.lock:
            value: Value = compute() if entry.value is None else entry.value
            entry.value = value
        return value


class RowMemo:
    """Keeps the row that a function gave for each of the rows most recently put through it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._rows: dict[bytes, Floats] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type[RowMemo], tuple[int]]:
        return RowMemo, (self._size,)

    def get(self, rows: Floats, compute: Callable[[Floats], Floats]) -> Floats:
        """`compute(rows)`, which is called on the new rows alone."""
        if not 0 < len(rows) <= self._size:
            return compute(rows)
        keys = [row.tobytes() for row in rows]
        with self._lock:
            found = {key: self._rows[key] for key in keys if key in self._rows}
        if new := {key: place for place, key in enumerate(keys) if key not in found}:
            found.update(zip(new, map(np.copy, compute(rows[[*new.values()]])), strict=True))
        with self._lock:
            for key, row in found.items():
                self._rows.pop(key, None)
                self._rows[key] = row
            for key in list(self._rows)[: -self._size]:
                del self._rows[key]
        return np.array([found[key] for key in keys])
