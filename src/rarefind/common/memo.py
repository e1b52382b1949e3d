"""The one cache in memory."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any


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
