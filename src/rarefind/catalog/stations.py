"""Short names for folders, and the station at which each picture was taken."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from rarefind.catalog.folders import SEPARATORS, directory_of, picture_roots
from rarefind.catalog.records import ImageInfo
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.store import Store

STATION_COLUMN = "station"

_LEVEL = re.compile(f"[^{SEPARATORS}]+")


def levels(path: str) -> list[str]:
    """The names in a path or URL, its drive or scheme first."""
    return _LEVEL.findall(path)


def short_names(folders: Iterable[str]) -> dict[str, list[str]]:
    """For each folder, as many of its last levels as tell it from the others."""
    whole = {folder: levels(folder) for folder in folders}
    ends = Counter(tuple(names[at:]) for names in whole.values() for at in range(len(names)))

    def shortest(names: list[str]) -> list[str]:
        tails = (names[at:] for at in reversed(range(len(names))))
        return next((tail for tail in tails if ends[tuple(tail)] == 1), names)

    return {folder: shortest(names) for folder, names in whole.items()}


def outermost(roots: Iterable[str], path: str) -> str:
    return min((root for root in roots if path.startswith(root)), key=len, default="")


def all_roots(store: Store) -> list[str]:
    return picture_roots(store, store.files.directories(None))


def all_folders(store: Store) -> list[str]:
    """The indexed folders, and those inside them that lead to a file."""
    roots = all_roots(store)
    chains = (_chain(outermost(roots, each), each) for each in store.files.directories(None))
    return sorted({folder for chain in chains for folder in chain if folder}, key=levels)


def _chain(root: str, directory: str) -> list[str]:
    """The folders from `root` down to `directory`."""
    return [root, *(directory[: at.end() + 1] for at in _LEVEL.finditer(directory, len(root)))]


class Stations:
    """`rule` is a metadata column, or how many levels below the indexed folder a station is.

    The default is the column `station`, and for an image without a value there the first level.
    """

    def __init__(self, store: Store, rule: str | int | None = None) -> None:
        if isinstance(rule, int) and rule < 0:
            raise InvalidInputError(f"A station's folder level counts from 0, not {rule}.")
        self._store = store
        self._column = None if isinstance(rule, int) else _column(store, rule)
        depth, roots = rule if isinstance(rule, int) else 1, all_roots(store)
        self._folders = {
            directory: _chain(outermost(roots, directory), directory)[: depth + 1][-1]
            for directory in store.files.directories(None)
        }
        held = {folder for folder in set(self._folders.values()) if len(self._rows_in(folder))}
        self._names = {folder: "/".join(name) for folder, name in short_names(held).items()}

    def of(self, images: Sequence[ImageInfo]) -> list[tuple[str | None, str | None]]:
        """Each image's station, and the path of its file there."""
        folders = [{self._folder_of(path): path for path in each.paths[::-1]} for each in images]
        originals = self._originals({name for own in folders if len(own) > 1 for name in own})
        found = []
        for image, paths in zip(images, folders, strict=True):
            folder = max(sorted(paths), key=originals.__getitem__, default="")
            given = image.metadata.get(self._column or "")
            found.append((given or self._names.get(folder) or None, paths.get(folder)))
        return found

    def _folder_of(self, path: str) -> str:
        return self._folders.get(directory_of(path), "")

    def _rows_in(self, folder: str) -> np.ndarray:
        return np.unique(self._store.files.images_in(folder) if folder else np.empty(0, int))

    def _originals(self, folders: Collection[str]) -> Counter[str]:
        """How many images each folder alone holds: many at a station, none among favourites."""
        rows = {folder: self._rows_in(folder) for folder in folders}
        holders = np.bincount(np.concatenate([np.empty(0, int), *rows.values()]))
        return Counter({folder: int((holders[own] == 1).sum()) for folder, own in rows.items()})


def _column(store: Store, name: str | None) -> str | None:
    columns = {column.casefold(): column for column in store.metadata.columns()}
    if name is not None and name.casefold() not in columns:
        raise NotFoundError(
            f"There is no metadata column named {name!r}. Name one that was imported, "
            "or give the stations' folder level as a number."
        )
    return columns.get((name or STATION_COLUMN).casefold())
