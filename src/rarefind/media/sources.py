"""Paths and fsspec URLs alike: their one spelling, their stamp and their bytes."""

import errno
import functools
import io
import os
import re
import stat
import sys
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
_PASSWORD = re.compile(_URL.pattern + r"[^/@:]*:[^/]*@")
_VERSION_KEYS = ("ETag", "etag", "Last-Modified", "mtime", "modify", "updated", "created")
_WHOLE_DOWNLOAD_BYTES = 64 << 20
_WINDOWS_PLACEHOLDER = 0x400000 | 0x40000 | 0x1000  # Recall on access or on opening; offline.
_MACOS_DATALESS = 0x40000000


class File(NamedTuple):
    path: str
    stamp: Stamp = ()
    """Empty for a file that is to be read as it is."""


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
    yield path  # In a collection that came from another system.


def _checked(path: PathLike) -> str:
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise InvalidInputError(f"{text!r} is not a path.")
    if _PASSWORD.match(text):
        raise InvalidInputError(
            "A password in a URL would be stored, shown and exported with every path. "
            "Put it in fsspec's configuration instead."
        )
    return text


def local_stamp(status: os.stat_result) -> Stamp:
    # On Windows st_ctime is the time created, which a listing may also give as 0.
    changed = 0 if sys.platform == "win32" else _in_64_bits(status.st_ctime_ns)
    return status.st_size, _in_64_bits(status.st_mtime_ns), changed


def _in_64_bits(nanoseconds: int) -> int:
    """Times outside 1678 to 2262 wrap round, so that the catalog can hold them."""
    return (nanoseconds + 2**63) % 2**64 - 2**63


def is_hidden(status: os.stat_result) -> bool:
    """By the flag of Windows or of macOS."""
    attributes, flags = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN or flags & stat.UF_HIDDEN)


def is_placeholder(status: os.stat_result) -> bool:
    """Whether reading this file would fetch it from OneDrive, iCloud or the like."""
    attributes, flags = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(attributes & _WINDOWS_PLACEHOLDER or flags & _MACOS_DATALESS)


def remote_stamp(details: dict[str, Any]) -> Stamp:
    versions = (details.get(key) for key in _VERSION_KEYS)
    return details["size"] or 0, str(next(filter(None, versions), "")), 0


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


def is_web(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def is_folder(path: str) -> bool:
    if not is_url(path):
        return os.path.isdir(path)
    with remote(path) as file_system:
        try:
            details = file_system.info(path)
            is_page = is_web(path) and details.get("mimetype") == "text/html"  # A list of links.
            return bool(is_page or details["type"] == "directory")
        except FileNotFoundError as error:
            if is_web(path) and isinstance(cause := error.__cause__, OSError):  # No answer.
                raise RarefindError(f"Cannot reach {path}: {cause}") from error
            return False
        except OSError as error:
            raise RarefindError(f"Cannot reach {path}: {error}") from error


@contextmanager
def open_file(path: str, expected: Stamp | None = None) -> Iterator[BinaryIO]:
    """Open a file. Raises `FileChangedError` unless it had the `expected` stamp throughout."""
    if is_url(path):
        with _open_remote(path, expected) as download:
            yield download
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
def _open_remote(url: str, expected: Stamp | None) -> Iterator[BinaryIO]:
    """A small file is downloaded whole, and a large one in the parts that are read."""
    with remote(url) as file_system, file_system.open(url, cache_type="none") as download:
        own = None if is_web(url) else getattr(download, "details", None)
        stamp = remote_stamp(own or file_system.info(url))
        if expected and stamp != expected:
            raise FileChangedError
        content = download.read() if stamp[0] <= _WHOLE_DOWNLOAD_BYTES else None
    if content is not None:
        yield io.BytesIO(content)
        return
    with remote(url) as file_system, file_system.open(url, block_size=4 << 20) as download:
        yield download


@contextmanager
def remote(url: str) -> Iterator[Any]:
    """The file system of `url`. A failure that is not about one file ends the whole job."""
    import fsspec

    options: dict[str, object] = {"use_listings_cache": False}
    if url.startswith("s3://"):
        import_extra("s3fs", "s3")
    elif is_web(url):
        import_extra("aiohttp", "s3")
    try:
        if url.startswith("s3://") and not fsspec.config.conf.get("s3") and not _has_aws_keys():
            options["anon"] = True  # Enough for a public bucket.
        yield fsspec.core.url_to_fs(url, **options)[0]
    except OSError, RarefindError:
        raise
    except Exception as error:  # Each backend has its own errors for connections and credentials.
        raise RarefindError(f"Cannot reach {url}: {error}") from error


@functools.cache
def _has_aws_keys() -> bool:
    return import_extra("botocore.session", "s3").get_session().get_credentials() is not None


def reason(error: OSError) -> str:
    return f"cannot be read: {error.strerror or error}"
