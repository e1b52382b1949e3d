"""Find the picture files in a folder, a directory at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rarefind.media.formats import IMAGE_SUFFIXES, UNSUPPORTED
from rarefind.media.sources import is_url, reason, remote, remote_stamp

_LISTED_SUFFIXES = frozenset(suffix.encode() for suffix in IMAGE_SUFFIXES | UNSUPPORTED.keys())
# Trash, snapshots and thumbnails of Windows, macOS and network storage. Most others are hidden.
_SYSTEM_FOLDERS = frozenset(
    {b"$recycle.bin", b"recycler", b"system volume information", b"__macosx", b"lost+found"}
    | {b"@eadir", b"#recycle", b"#snapshot", b"@recycle", b"@recently-snapshot"}
)


@dataclass
class Listing:
    """One directory. Names stay bytes, as the catalog has them, so that comparing is quick."""

    directory: str
    files: set[tuple[Any, ...]] = field(default_factory=set)
    """The name of each picture, video and RAW file, followed by its stamp."""
    problems: dict[bytes, str] = field(default_factory=dict)
    """Why a name cannot be read. The empty name is the directory itself."""
    subdirectories: list[bytes] = field(default_factory=list)
    links: list[bytes] = field(default_factory=list)
    """Links to directories."""


def walk(folder: str, is_unwanted: Callable[[str], bool]) -> Iterator[Listing]:
    """List `folder` and each directory below it once, without entering unwanted ones."""
    separator = "/" if is_url(folder) else os.sep
    waiting, visited = deque([folder]), set()
    while waiting:
        directory = waiting.pop()
        if not is_url(directory):
            real = os.path.join(os.path.realpath(directory), "")
            if real in visited or (directory != folder and folder.startswith(real)):
                continue  # A link to somewhere already seen, or back up above the folder.
            visited.add(real)
        if is_unwanted(directory):
            continue
        listing = list_directory(directory)
        yield listing
        # Links wait until last, so that a picture is found under its real path if it has one.
        for names, add in (
            (listing.subdirectories, waiting.append),
            (listing.links, waiting.appendleft),
        ):
            for name in sorted(names, reverse=True):
                if name.lower() not in _SYSTEM_FOLDERS:
                    add(directory + os.fsdecode(name) + separator)


def list_directory(directory: str) -> Listing:
    """A directory that is gone is empty. One that cannot be read has a problem instead."""
    try:
        return _list_remote(directory) if is_url(directory) else _list_local(directory)
    except (FileNotFoundError, NotADirectoryError):
        return Listing(directory)
    except OSError as error:
        return Listing(directory, problems={b"": reason(error)})


def _list_local(directory: str) -> Listing:
    listing = Listing(directory)
    with os.scandir(os.fsencode(directory)) as entries:
        for entry in entries:
            name = entry.name
            if name[:1] == b".":
                continue
            is_listed = name[name.rfind(b".") :].lower() in _LISTED_SUFFIXES
            try:
                if is_listed and entry.is_file():
                    status = entry.stat()
                    listing.files.add(
                        (name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                    )
                elif entry.is_dir():
                    (listing.links if entry.is_symlink() else listing.subdirectories).append(name)
                elif is_listed:
                    is_dangling = not os.path.exists(entry.path)
                    listing.problems[name] = (
                        "a broken link" if is_dangling else "not a regular file"
                    )
            except OSError as error:
                if is_listed:
                    listing.problems[name] = reason(error)
    return listing


def _list_remote(directory: str) -> Listing:
    listing = Listing(directory)
    with remote(directory) as file_system:
        entries = file_system.ls(directory, detail=True)
    for details in entries:
        # A key that ends in a slash, and so has no name, is a folder's own placeholder.
        name = os.fsencode(details["name"].rpartition("/")[2])
        if name[:1] in (b".", b""):
            continue
        if details["type"] == "directory":
            listing.subdirectories.append(name)
        elif name[name.rfind(b".") :].lower() in _LISTED_SUFFIXES:
            listing.files.add((name, *remote_stamp(details)))
    return listing
