"""The one cache on disk. Any of it may be deleted, and none of it need be writable."""

import io
import shutil
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rarefind.common.atomic import drafting

Arrays = dict[str, Any]


@dataclass(frozen=True)
class Cache:
    """Each file of arrays bears a stamp of what it was made from, and counts while that holds."""

    folder: Path
    stamp: str = ""

    def stamped(self, *details: object) -> Cache:
        return Cache(self.folder, "/".join(map(str, (self.stamp, *details))))

    def load(self, name: str) -> Arrays | None:
        with (
            suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile),
            (self.folder / f"{name}.npz").open("rb") as file,
        ):
            saved = np.load(file, allow_pickle=False)
            if str(saved["stamp"]) == self.stamp:
                return {key: saved[key] for key in saved if key != "stamp"}
        return None

    def save(self, name: str, arrays: Arrays) -> None:
        np.savez(content := io.BytesIO(), allow_pickle=False, stamp=self.stamp, **arrays)
        self._write(f"{name}.npz", content.getvalue())

    def arrays(self, name: str, make: Callable[[], Arrays]) -> Arrays:
        if (arrays := self.load(name)) is None:
            self.save(name, arrays := make())
        return arrays

    def content(self, name: str, make: Callable[[], bytes]) -> bytes:
        """A file without a stamp, for what follows from an image's own bytes alone."""
        with suppress(OSError):
            if content := (self.folder / name).read_bytes():
                return content
        self._write(name, content := make())
        return content

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _write(self, name: str, content: bytes) -> None:
        with suppress(OSError), drafting(self.folder / name) as draft:
            draft.write_bytes(content)
