"""Arrays that ranking derives from the vectors, kept on disk so that a new process starts fast."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from rarefind.errors import StorageError
from rarefind.store.disk import Shelf

T = TypeVar("T")


@dataclass(frozen=True)
class Cache:
    """Each file bears a stamp of what it was made from, and counts only while that holds."""

    shelf: Shelf
    stamp: str

    def stamped(self, detail: str) -> "Cache":
        return Cache(self.shelf, f"{self.stamp}/{detail}")

    def load(self, name: str) -> dict[str, Any] | None:
        arrays = self.shelf.load_arrays(f"ranking/{name}")
        return arrays if arrays and str(arrays.pop("stamp")) == self.stamp else None

    def save(self, name: str, arrays: dict[str, Any]) -> None:
        with suppress(StorageError):  # A full or read-only disk can still be searched.
            self.shelf.save_arrays(f"ranking/{name}", {**arrays, "stamp": self.stamp})

    def fetch(self, name: str, kind: Callable[..., T], make: Callable[[], T]) -> T:
        """A dataclass of arrays: the saved one, or else a new one, which is saved."""
        if arrays := self.load(name):
            return kind(**arrays)
        made = make()
        self.save(name, vars(made))
        return made
