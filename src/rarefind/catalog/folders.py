"""The folders that the catalog knows, and how they are spelled there."""

import os
import re
import unicodedata
from collections.abc import Iterable

from rarefind.errors import NotFoundError
from rarefind.media.sources import PathLike, folder_path
from rarefind.store import Store

SEPARATORS = re.escape("/" + os.sep)
_FIRST_NAME = re.compile(f"[^{SEPARATORS}]*[{SEPARATORS}]+")


def directory_of(path: str) -> str:
    """A path or URL up to its last separator."""
    return path[: max(path.rfind("/"), path.rfind(os.sep)) + 1]


def indexed_folder(store: Store, folder: PathLike) -> str:
    # As typed comes first, since a directory reached through a link is stored under the link.
    # The last is for a collection that came to Windows from another system.
    typed, foreign = os.path.join(os.path.abspath(folder), ""), f"{folder}".rstrip("/") + "/"
    for spelling in typed, folder_path(folder), foreign:
        for form in (spelling, *(unicodedata.normalize(f, spelling) for f in ("NFC", "NFD"))):
            if store.files.has_files_in(form):
                return form
    raise NotFoundError(f"No indexed file is in the folder {folder}.")


def require_folder(store: Store, folder: str) -> None:
    """Accept only the catalog's own spelling of a folder, without looking at the disk."""
    try:
        is_known = folder.endswith(("/", os.sep)) and store.files.has_files_in(folder)
    except UnicodeError:
        is_known = False
    if not is_known:
        raise NotFoundError(f"No indexed file is in the folder {folder!r:.200}.")


def subfolders(store: Store, folder: str | None) -> list[str]:
    """The folders just inside one, or else the outermost that tell the pictures apart."""
    directories = store.files.directories(folder)
    folder = _shared_folder(directories) if folder is None else folder
    names = (_FIRST_NAME.match(directory, len(folder)) for directory in directories)
    return sorted({folder + name[0] for name in names if name})


def picture_roots(store: Store, paths: Iterable[str]) -> list[str]:
    """The indexed folders, and the one around any of `paths` that came singly or with vectors."""
    roots = store.folders.all("indexed")
    loose = [path for path in paths if not path.startswith(tuple(roots))]
    return [*roots, _shared_folder(loose)] if loose else roots


def _shared_folder(paths: list[str]) -> str:
    return directory_of(os.path.commonprefix(paths))  # noqa: RUF071 (commonpath would spoil URLs)
