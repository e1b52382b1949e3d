"""Files and folders that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)
