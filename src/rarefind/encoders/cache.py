"""The cache of things built from a checkpoint. Any of it can be deleted and is built again."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs

from rarefind.common.atomic import drafting
from rarefind.errors import EncoderError

# Raise this with any change to what is built, so that older builds are not picked up.
_FORMAT = 2


def cache_folder() -> Path:
    return Path(os.environ.get("RAREFIND_CACHE") or platformdirs.user_cache_dir("rarefind"))


def cached(key: str, build: Callable[[Path], None]) -> Path:
    """Return the folder for `key`, calling `build(empty_folder)` first if there is none.

    The folder appears whole or not at all, however a build ends. Of several processes
    that want it at once, one builds and the others wait. Keys with one parent share a lock,
    so `build` must not ask for another of them.
    """
    folder = cache_folder() / f"encoders-{_FORMAT}" / key
    if folder.is_dir():
        return folder

    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / "build.lock"):
            for abandoned in folder.parent.glob(".*.draft"):  # by a process that was killed
                shutil.rmtree(abandoned, ignore_errors=True)
            if not folder.is_dir():
                with drafting(folder, durable=True) as draft:
                    draft.mkdir()
                    build(draft)
    except OSError as error:
        raise EncoderError(
            f"Cannot prepare the model in {cache_folder()}: {error}. "
            "Make room there, or set RAREFIND_CACHE to another folder."
        ) from error
    return folder
