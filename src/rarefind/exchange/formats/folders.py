"""Put pictures into a folder or a zip archive, and never in the place of another file."""

import os
import re
import shutil
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.cells import NEGATIVE_PREFIX, folded, printable
from rarefind.exchange.formats.writing import new_file, writing
from rarefind.media.sources import File, is_url, open_file

_BLOCK_BYTES = 1 << 20
_NAME_BYTES = 200  # most file systems allow 255, and a name may still get a tag and a suffix
_UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MISREAD_IN_CLASS = re.compile(
    rf"{_UNSAFE_IN_NAME.pattern}|^{_WINDOWS_DEVICE.pattern}|%(?=[0-9a-f]{{2}})|(?<=^not)_",
    re.IGNORECASE,
)


def safe_name(name: str) -> str:
    """A text as one visible file or folder name that every system accepts."""
    name = printable(name).encode()[:_NAME_BYTES].decode(errors="ignore")
    name = _UNSAFE_IN_NAME.sub("_", name)
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def class_folders(concepts: Sequence[str]) -> list[str]:
    """A folder name for each concept, which `class_of` reads back.

    What a system would refuse or confuse, or what would read as a no, is escaped as in a URL.
    """
    alike = Counter(map(folded, concepts))
    return [_class_folder(name, has_twin=alike[folded(name)] > 1) for name in concepts]


def class_of(folder: str) -> tuple[str, bool]:
    """The concept that a class folder is of, and whether it holds its yes marks."""
    name = folder.removeprefix(NEGATIVE_PREFIX) or folder
    is_ours = name in (_class_folder(unquote(name), has_twin=twin) for twin in (False, True))
    return unquote(name) if is_ours else name, name == folder


def _class_folder(name: str, *, has_twin: bool) -> str:
    risky = {match.start() for match in _MISREAD_IN_CLASS.finditer(name)}
    risky |= {at for at, letter in enumerate(name) if has_twin and folded(letter) != letter}
    folder = "".join(
        "".join(f"%{byte:02X}" for byte in letter.encode()) if at in risky else letter
        for at, letter in enumerate(name)
    )
    short = safe_name(folder)
    return short if short == folder else f"{short}-{zlib.crc32(name.encode()):08x}"


def _names_for(path: str) -> Iterator[str]:
    """A file's own name, then others that depend on its path, so a second export finds them."""
    stem, suffix = os.path.splitext(os.path.basename(path))
    stem, suffix = safe_name(stem), suffix and "." + safe_name(suffix[1:9])
    yield stem + suffix
    tag = f"{zlib.crc32(os.fsencode(path)):08x}"
    yield f"{stem}-{tag}{suffix}"
    yield from (f"{stem}-{tag}-{number}{suffix}" for number in count(2))


def place(source: File, folder: Path, *, link: bool) -> bool:
    """Copy or link a picture into `folder`. False if it is there already."""
    if link and is_url(source.path):
        raise InvalidInputError(f"{source.path} is not on this machine. Export copies instead.")
    with writing(folder):
        targets = (folder / name for name in _names_for(source.path))
        target = next(t for t in targets if not os.path.lexists(t) or _holds(t, source))
        if os.path.lexists(target):
            return False
        if link:
            target.symlink_to(source.path)
            return True
        with open_file(source.path) as picture, new_file(target) as copy:
            shutil.copyfileobj(picture, copy, _BLOCK_BYTES)
        if not is_url(source.path):
            os.utime(target, ns=(source.stamp[1], source.stamp[1]))
    return True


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
    entry = zipfile.ZipInfo(name, max(time.localtime(modified)[:6], (1980, 1, 1, 0, 0, 0)))
    entry.external_attr = 0o644 << 16
    return entry


class PictureArchive:
    """Adds pictures to a zip archive under names that differ on every system."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._taken: set[str] = set()

    def add(self, source: File, folder: str) -> None:
        names = (f"{folder}/{name}" for name in _names_for(source.path))
        name = next(name for name in names if folded(name) not in self._taken)
        self._taken.add(folded(name))
        entry = zip_entry(name, None if is_url(source.path) else source.stamp[1] / 1e9)
        entry.file_size = source.stamp[0]  # from which zipfile knows whether it needs 64 bits
        with open_file(source.path) as picture, self._archive.open(entry, "w") as member:
            shutil.copyfileobj(picture, member, _BLOCK_BYTES)
