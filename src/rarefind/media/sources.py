"""Paths and fsspec URLs alike: their one spelling, their stamp and their bytes."""

import errno
import functools
import io
import os
import re
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

from rarefind.errors import InvalidInputError, RarefindError, import_extra

PathLike = str | os.PathLike[str]

Stamp = tuple[Any, ...]
"""Size, time modified and time changed, or for a URL size, entity tag and 0. A file whose stamp
is the same is not read again. The time changed catches edits that preserve the other two."""

_URL = re.compile(r"[a-z][a-z0-9+.-]+://")


class File(NamedTuple):
    path: str
    stamp: Stamp


class FileChangedError(OSError):
    def __init__(self) -> None:
        super().__init__(errno.EAGAIN, "it is still being written; index again later")


def is_url(path: str) -> bool:
    return _URL.match(path) is not None


def folder_path(folder: PathLike) -> str:
    """The spelling under which a folder is stored: absolute, resolved, and ending in a slash."""
    folder = _checked(folder)
    if is_url(folder):
        return folder.rstrip("/") + "/"
    return os.path.join(os.path.realpath(os.path.expanduser(folder)), "")


def file_path(file: PathLike) -> str:
    """The spelling under which a file is stored. A link keeps its own name."""
    return next(file_paths([file]))


def file_paths(files: Iterable[PathLike]) -> Iterator[str]:
    """`file_path` of many files, resolving each directory once."""
    resolve = functools.cache(folder_path)
    for file in map(_checked, files):
        directory, name = os.path.split(os.path.expanduser(file))
        yield file if is_url(file) else resolve(directory or os.curdir) + name


def spellings(path: PathLike) -> Iterator[str]:
    """How a path that someone typed may have been stored, likeliest first."""
    path = _checked(path)
    if is_url(path):
        yield path
        return
    absolute = os.path.abspath(os.path.expanduser(path))
    yield absolute
    for resolved in (file_path(path), os.path.realpath(absolute), absolute):
        yield resolved
        yield unicodedata.normalize("NFC", resolved)
        yield unicodedata.normalize("NFD", resolved)


def _checked(path: PathLike) -> str:
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise InvalidInputError(f"{text!r} is not a path.")
    return text


def local_stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def remote_stamp(details: dict[str, Any]) -> Stamp:
    versions = (details.get(key) for key in ("ETag", "etag", "mtime", "updated", "created"))
    return details["size"], str(next(filter(None, versions), "")), 0


def stamp_of(path: str) -> Stamp | None:
    """The stamp of a regular file, or None if there is none to be seen at `path`."""
    try:
        if is_url(path):
            with remote(path) as file_system:
                details = file_system.info(path)
            return remote_stamp(details) if details["type"] == "file" else None
        status = os.stat(path)
    except OSError:
        return None
    return local_stamp(status) if stat.S_ISREG(status.st_mode) else None


def is_folder(path: str) -> bool:
    if not is_url(path):
        return os.path.isdir(path)
    with remote(path) as file_system:
        try:
            return bool(file_system.info(path)["type"] == "directory")
        except FileNotFoundError:
            return False
        except OSError as error:
            raise RarefindError(f"Cannot reach {path}: {error}") from error


@contextmanager
def open_file(path: str, expected: Stamp | None = None) -> Iterator[BinaryIO]:
    """Open a file. Raises `FileChangedError` unless it had the `expected` stamp throughout."""
    if is_url(path):
        with remote(path) as file_system, file_system.open(path, cache_type="none") as download:
            details = getattr(download, "details", None) or file_system.info(path)
            if expected and remote_stamp(details) != expected:
                raise FileChangedError
            content = download.read()
        yield io.BytesIO(content)
        return
    if not stat.S_ISREG(os.stat(path).st_mode):  # Opening a named pipe would wait for ever.
        raise OSError(errno.EINVAL, "not a regular file")
    with open(path, "rb") as file:
        try:
            yield file
        finally:
            if expected and local_stamp(os.stat(path)) != expected:
                raise FileChangedError


@contextmanager
def remote(url: str) -> Iterator[Any]:
    """The file system of `url`. A failure that is not about one file ends the whole job."""
    scheme = url.partition("://")[0]
    if scheme == "s3":
        import_extra("s3fs", "s3")
    fsspec = import_extra("fsspec", "s3")
    try:
        yield fsspec.filesystem(scheme, use_listings_cache=False)
    except (OSError, RarefindError):
        raise
    except Exception as error:  # Each backend has its own errors for connections and credentials.
        raise RarefindError(f"Cannot reach {url}: {error}") from error


def reason(error: OSError) -> str:
    return f"cannot be read: {error.strerror or error}"
