"""Find the picture files in a folder, a directory at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rarefind.media.formats import IMAGE_SUFFIXES, SIDECAR_SUFFIX, UNSUPPORTED
from rarefind.media.sources import (
    is_hidden,
    is_placeholder,
    is_url,
    is_web,
    local_stamp,
    reason,
    remote,
    remote_stamp,
)

_SIDECAR = SIDECAR_SUFFIX.encode()
_LISTED_SUFFIXES = {suffix.encode() for suffix in IMAGE_SUFFIXES | UNSUPPORTED.keys()} | {_SIDECAR}
_ICLOUD_STUB = b".icloud"
# The libraries of Photos, iPhoto, Aperture and Lightroom, with how deep their originals lie.
_LIBRARIES = {".photoslibrary": 0, ".photolibrary": 0, ".aplibrary": 0, ".lrlibrary": 1}
_ORIGINALS = {"originals", "masters"}
_PREVIEWS = ".lrdata"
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
    """The name of each picture, clip and document, followed by its stamp."""
    sidecars: set[tuple[Any, ...]] = field(default_factory=set)
    """Likewise."""
    placeholders: set[bytes] = field(default_factory=set)
    """The names of those, of either kind, whose content is only in the cloud."""
    problems: dict[bytes, str] = field(default_factory=dict)
    """Why a name cannot be read. The empty name is the directory itself."""
    subdirectories: list[bytes] = field(default_factory=list)
    links: list[bytes] = field(default_factory=list)
    """Links to directories."""

    def add(self, name: bytes, stamp: tuple[Any, ...]) -> None:
        (self.sidecars if _suffix(name) == _SIDECAR else self.files).add((name, *stamp))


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
        if is_unwanted(directory) or _is_among_originals(folder, directory) is False:
            continue
        listing = list_directory(directory)
        if _is_among_originals(folder, directory) is None:
            listing.files.clear()
        yield listing
        # Links wait until last, so that a picture is found under its real path if it has one.
        for names, add in (
            (listing.subdirectories, waiting.append),
            (listing.links, waiting.appendleft),
        ):
            for name in sorted(names, reverse=True):
                if name.lower() not in _SYSTEM_FOLDERS:
                    add(directory + os.fsdecode(name) + separator)


def is_walked(folder: str, path: str, is_unwanted: Callable[[str], bool]) -> bool:
    """Whether `walk` would come to a local file or directory, judged without listing any."""
    *directories, file = path.removeprefix(folder).split(os.sep)
    place = folder
    for name in directories:
        place += name + os.sep
        if name.startswith(".") or os.fsencode(name).lower() in _SYSTEM_FOLDERS:
            return False
        if is_unwanted(place) or _is_flagged(place, is_hidden):
            return False
    if not file:
        return _is_among_originals(folder, place) is not False
    is_listed = not file.startswith(".") and _suffix(os.fsencode(file)) in _LISTED_SUFFIXES
    return (
        is_listed
        and bool(_is_among_originals(folder, place))
        and not _is_flagged(path, is_hidden, is_placeholder)
    )


def _is_flagged(path: str, *tests: Callable[[os.stat_result], bool]) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    return any(test(status) for test in tests)


def _is_among_originals(folder: str, directory: str) -> bool | None:
    """False for a photo library's previews, and None on the way down to its originals."""
    above = os.path.dirname(folder[:-1])  # The folder may be a library itself.
    names = directory[len(above) : -1].replace(os.sep, "/").lower().split("/")
    for number, name in enumerate(names):
        suffix, below = os.path.splitext(name)[1], names[number + 1 :]
        if suffix == _PREVIEWS:
            return False
        if (depth := _LIBRARIES.get(suffix)) is not None:
            return not _ORIGINALS.isdisjoint(below) or (None if len(below) <= depth else False)
    return True


def list_directory(directory: str) -> Listing:
    """A directory that is gone is empty. One that cannot be read has a problem instead."""
    try:
        return _list_remote(directory) if is_url(directory) else _list_local(directory)
    except FileNotFoundError, NotADirectoryError:
        return Listing(directory)
    except OSError as error:
        return Listing(directory, problems={b"": reason(error)})


def _suffix(name: bytes) -> bytes:
    return name[name.rfind(b".") :].lower()


def _list_local(directory: str) -> Listing:
    listing = Listing(directory)
    with os.scandir(os.fsencode(directory)) as entries:
        for entry in entries:
            name = entry.name
            if name[:1] != b".":
                try:
                    _add_entry(listing, entry)
                except OSError as error:
                    _add_problem(listing, name, reason(error))
            elif name.endswith(_ICLOUD_STUB):  # A placeholder, before macOS 14.
                original = name[1:].removesuffix(_ICLOUD_STUB)
                if _suffix(original) in _LISTED_SUFFIXES:
                    listing.placeholders.add(original)
    return listing


def _add_entry(listing: Listing, entry: os.DirEntry[bytes]) -> None:
    name = entry.name
    is_listed = _suffix(name) in _LISTED_SUFFIXES
    if is_listed and entry.is_file():
        if is_hidden(status := entry.stat()):
            return
        if is_placeholder(status):
            listing.placeholders.add(name)
        else:
            listing.add(name, local_stamp(status))
    elif entry.is_dir():
        if not is_hidden(entry.stat(follow_symlinks=False)):
            is_link = entry.is_symlink() or entry.is_junction()
            (listing.links if is_link else listing.subdirectories).append(name)
    elif is_listed:
        is_dangling = not os.path.exists(entry.path)
        _add_problem(listing, name, "a broken link" if is_dangling else "not a regular file")


def _add_problem(listing: Listing, name: bytes, problem: str) -> None:
    if _suffix(name) in _LISTED_SUFFIXES and _suffix(name) != _SIDECAR:
        listing.problems[name] = problem


def _list_remote(directory: str) -> Listing:
    listing = Listing(directory)
    with remote(directory) as file_system:
        for details in file_system.ls(directory, detail=True):
            path = details["name"]
            if is_web(directory):  # A page's links lead anywhere, and say nothing of their files.
                path = path.removeprefix(directory).removesuffix("/")
                if not set(path).isdisjoint("/?#"):
                    continue
            # A key that ends in a slash, and so has no name, is a folder's own placeholder.
            name = os.fsencode(path.rpartition("/")[2])
            if name[:1] in (b".", b""):
                continue
            if details["type"] == "directory":
                listing.subdirectories.append(name)
            elif _suffix(name) in _LISTED_SUFFIXES:
                try:
                    own = file_system.info(directory + path) if is_web(directory) else details
                    listing.add(name, remote_stamp(own))
                except OSError as error:
                    _add_problem(listing, name, reason(error))
    return listing
