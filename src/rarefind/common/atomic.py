"""Files and folders that appear whole or not at all."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_HELD_ERRORS = (5, 32, 33)
"""Windows' access denied, sharing violation and lock violation."""
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1, 2)


@contextmanager
def drafting(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Where to make a file or folder that takes the place of `path` if the block succeeds.

    A `durable` one is on the disk before it has its name, so a power cut cannot leave it hollow.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        yield draft
        for part in filter(Path.is_file, (draft, *draft.rglob("*")) if durable else ()):
            with part.open("r+b") as file:
                os.fsync(file.fileno())
        rename(draft, path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            with suppress(OSError):  # It must not hide why the draft failed.
                draft.unlink()


def rename(source: Path, target: Path) -> None:
    """On Windows, a virus scanner holds each new file for a moment, and that bars a rename."""
    for pause in _PAUSES:
        try:
            return os.replace(source, target)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _HELD_ERRORS:
                raise
        time.sleep(pause)
    return os.replace(source, target)
