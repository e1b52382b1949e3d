"""The server's own folders and files, for its owner to choose from."""

import os
from dataclasses import dataclass
from pathlib import Path

import psutil

from rarefind.errors import InvalidInputError
from rarefind.media.formats import IMAGE_SUFFIXES
from rarefind.media.sources import is_hidden, reason

MOST_ENTRIES = 5000


@dataclass(frozen=True)
class Entry:
    name: str
    path: str


@dataclass(frozen=True)
class Directory:
    path: str
    parent: str | None
    folders: list[Entry]
    files: list[Entry]
    """Those that are not pictures."""
    pictures: int
    places: list[Entry]
    """The home folder and the drives."""


def read_directory(path: Path) -> Directory:
    folders: list[Entry] = []
    files: list[Entry] = []
    pictures = 0
    try:
        with os.scandir(path) as found:
            for each in sorted(found, key=lambda each: each.name.casefold()):
                if each.name.startswith((".", "$")):  # Hidden, or Windows' own.
                    continue
                if os.path.splitext(each.name)[1].lower() in IMAGE_SUFFIXES:
                    pictures += 1
                elif not is_hidden(each.stat(follow_symlinks=False)):
                    (folders if os.path.isdir(each) else files).append(Entry(each.name, each.path))
    except OSError as error:
        raise InvalidInputError(f"{path} {reason(error)}.") from None
    parent = None if path.parent == path else str(path.parent)
    return Directory(
        str(path), parent, folders[:MOST_ENTRIES], files[:MOST_ENTRIES], pictures, _places()
    )


def _places() -> list[Entry]:
    """Of the mounts of Linux and macOS, only those where people's drives are."""
    mounts = {each.mountpoint for each in psutil.disk_partitions(all=True)}
    usual = ("/Volumes/", "/media/", "/run/media/", "/mnt/")
    drives = sorted(m for m in mounts if m == Path(m).anchor or m.startswith(usual))
    return [Entry("Home", str(Path.home())), *(Entry(Path(d).name or d, d) for d in drives)]
