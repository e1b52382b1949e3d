"""Put pictures into a folder or a zip archive, and never in the place of another file."""

import os
import shutil
import time
import zipfile
import zlib
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.cells import folded
from rarefind.exchange.formats.folders import safe_name
from rarefind.exchange.formats.writing import new_file, writing
from rarefind.media.sources import File, is_url, open_file

_BLOCK_BYTES = 1 << 20


class ExportedFile(NamedTuple):
    file: File
    folder: PurePosixPath
    """Where it goes within the export."""


def _names_for(path: str) -> Iterator[str]:
    """A file's own name, then others that depend on its path, so a second export finds them."""
    stem, suffix = os.path.splitext(os.path.basename(path))
    stem, suffix = safe_name(stem), suffix and "." + safe_name(suffix[1:9])
    yield stem + suffix
    tag = f"{zlib.crc32(os.fsencode(path)):08x}"
    yield f"{stem}-{tag}{suffix}"
    yield from (f"{stem}-{tag}-{number}{suffix}" for number in count(2))


def copy_in(folder: Path, path: str) -> Path | None:
    """A file in `folder` with a name that `place` would give to the picture at `path`."""
    targets = (folder / name for name in islice(_names_for(path), 2))
    return next(filter(os.path.lexists, targets), None)


def place(picture: ExportedFile, folder: Path, *, link: bool) -> bool:
    """Copy or link a picture into an export's folder. False if it is there already."""
    source = picture.file
    if link and is_url(source.path):
        raise InvalidInputError(f"{source.path} is not on this machine. Export copies instead.")
    with writing(folder):
        targets = (folder / picture.folder / name for name in _names_for(source.path))
        target = next(t for t in targets if not os.path.lexists(t) or _holds(t, source))
        if os.path.lexists(target):
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        if link:
            _link(source.path, target)
            return True
        with open_file(source.path) as original, new_file(target) as copy:
            shutil.copyfileobj(original, copy, _BLOCK_BYTES)
        if not is_url(source.path):
            os.utime(target, ns=(source.stamp[1], source.stamp[1]))
    return True


def _link(source: str, target: Path) -> None:
    """Windows lets few users make a symbolic link, and anyone a hard one within a drive."""
    try:
        os.symlink(source, target)
    except OSError:
        try:
            os.link(source, target)
        except OSError as error:
            raise InvalidInputError(
                f"Cannot link to {source} from {target.parent}: {error.strerror}. Export copies, "
                "or choose a folder on the pictures' own drive."
            ) from error


def _holds(target: Path, source: File) -> bool:
    if not target.is_file() or target.stat().st_size != source.stamp[0]:
        return False
    if not is_url(source.path) and target.samefile(source.path):
        return True
    with target.open("rb") as first, open_file(source.path) as second:
        while block := first.read(_BLOCK_BYTES):
            if block != second.read(_BLOCK_BYTES):
                return False
    return True


def zip_entry(name: str, modified: float | None = None) -> zipfile.ZipInfo:
    """A zip file knows the years from 1980 to 2107."""
    seconds = time.time() if modified is None else min(max(modified, 315_700_000), 4_354_000_000)
    entry = zipfile.ZipInfo(name, time.localtime(seconds)[:6])
    entry.external_attr = 0o644 << 16
    return entry


class PictureArchive:
    """Adds pictures to a zip archive under names that differ on every system."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._taken: set[str] = set()

    def add(self, picture: ExportedFile) -> None:
        source = picture.file
        names = (str(picture.folder / name) for name in _names_for(source.path))
        name = next(name for name in names if folded(name) not in self._taken)
        self._taken.add(folded(name))
        entry = zip_entry(name, None if is_url(source.path) else source.stamp[1] / 1e9)
        entry.file_size = source.stamp[0]  # from which zipfile knows whether it needs 64 bits
        with open_file(source.path) as original, self._archive.open(entry, "w") as member:
            shutil.copyfileobj(original, member, _BLOCK_BYTES)
