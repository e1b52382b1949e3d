"""The cache of things built from a checkpoint. Any of it can be deleted and is built again."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs

from rarefind.errors import EncoderError

# Raise this with any change to what is built, so that older builds are not picked up.
_FORMAT = 1


def cache_folder() -> Path:
    return Path(os.environ.get("RAREFIND_CACHE") or platformdirs.user_cache_dir("rarefind"))


def cached(key: str, build: Callable[[Path], None]) -> Path:
    """Return the folder for `key`, calling `build(empty_folder)` first if there is none.

    The folder appears whole or not at all, however a build ends. Of several processes
    that want it at once, one builds and the others wait.
    """
    folder = cache_folder() / f"encoders-{_FORMAT}" / key
    if folder.is_dir():
        return folder

    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                _build_aside(folder, build)
    except OSError as error:
        raise EncoderError(
            f"Cannot prepare the model in {cache_folder()}: {error}. "
            "Make room there, or set RAREFIND_CACHE to another folder."
        ) from error
    return folder


def _build_aside(folder: Path, build: Callable[[Path], None]) -> None:
    partial = Path(f"{folder}.partial")
    shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
    partial.mkdir()
    try:
        build(partial)
        for path in partial.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
