"""Find the images that another tool's file names, by id or by a path in any system's spelling."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from rarefind.catalog.folders import picture_roots
from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.cells import composed, folded
from rarefind.exchange.formats.table import (
    FOLDER_COLUMNS,
    IMAGE_COLUMNS,
    KEY_COLUMNS,
    PATH_COLUMNS,
    Table,
    read_table,
    some,
)
from rarefind.store import Store

Parts = tuple[str, ...]
"""A directory's names, outermost first, folded."""


class _Reading(NamedTuple):
    """Indexed directories that a written one may mean."""

    directories: list[str]
    shared: int = 0
    """How many names end both; 0 if the written one was found as it stands."""


class AmbiguousReferenceError(InvalidInputError):
    """A path fits the files of several images."""

    def __init__(self, reference: str, paths: Sequence[str]) -> None:
        super().__init__(f"{reference!r} could be {some(paths, 2)}. Give more of its path.")
        self.reference = reference


class ImageFinder:
    """Resolves references to image rows.

    A reference is an id, or else a path: absolute, relative to `base`, the end of an indexed
    path, or one from another machine that ends in the path below an indexed folder. Cameras
    reuse file names, so a file name alone never counts for a path whose folder is another.
    """

    def __init__(self, store: Store, base: Path) -> None:
        self._store = store
        self._base = base.absolute()

    def rows(self, references: Sequence[str]) -> list[int | None]:
        """The row of each reference; None for an unknown or empty one."""
        distinct = dict.fromkeys(filter(None, references))
        found = self._store.images.rows_of(distinct)
        by_directory: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for reference in distinct:
            if reference not in found:
                path = unquote(reference[7:]) if reference.startswith("file://") else reference
                directory, slash, name = path.replace("\\", "/").rpartition("/")
                by_directory[directory + slash].append((reference, name))
        for directory, choices in self._directories_meant(list(by_directory)).items():
            for directories in choices:
                if waiting := [pair for pair in by_directory[directory] if pair[0] not in found]:
                    found.update(self._files_named(waiting, directories))
        return [found.get(reference) for reference in references]

    def _directories_meant(self, written: list[str]) -> dict[str, list[list[str]]]:
        """For each directory as written, groups of indexed directories to try in turn."""
        parts = {directory: _parts(directory) for directory in written}
        has_folders = any(parts.values())
        readings = {directory: self._readings(directory, has_folders) for directory in written}

        def claim(directory: str, known: str, shared: int) -> tuple[int, Parts]:
            """How well a directory fits, and what it takes the indexed folder to have been."""
            depth = self._depth(known)
            return shared - depth, parts[directory][: max(0, len(parts[directory]) - depth)]

        # An indexed folder may have been elsewhere, but only in one place: the one that fits best.
        claims: dict[str, set[tuple[int, Parts]]] = defaultdict(set)
        for directory in written:
            for directories, shared in readings[directory]:
                for known in directories if shared else ():
                    claims[self._root(known)].add(claim(directory, known, shared))

        def is_meant(directory: str, known: str, shared: int) -> bool:
            if shared in (0, len(parts[directory])):
                return True
            own = claim(directory, known, shared)
            return all(rival == own or rival[0] < own[0] for rival in claims[self._root(known)])

        return {
            directory: [
                [known for known in directories if is_meant(directory, known, shared)]
                for directories, shared in readings[directory]
            ]
            for directory in written
        }

    def _readings(self, directory: str, has_folders: bool) -> list[_Reading]:
        parts = _parts(directory)
        beside = _Reading(self._at(os.path.abspath(self._base / directory)))
        if not parts:  # among paths, a bare name lies at the top; among names, anywhere
            anywhere = _Reading(self._ending_in.get((), []))
            return [beside, _Reading(self._roots if has_folders else []), anywhere]
        if os.path.isabs(directory) and os.path.isdir(directory):  # so it is no other machine's
            return [beside, _Reading(self._at(os.path.realpath(directory)))]
        endings = (parts[cut:] for cut in range(len(parts)))
        ending = next((ending for ending in endings if ending in self._ending_in), None)
        if ending is None or beside.directories:
            return [beside]
        alike, shared = self._ending_in[ending], len(ending)
        from_root = _Reading([known for known in alike if self._depth(known) == shared], shared)
        if ending == parts:
            return [from_root, _Reading(alike, shared)]
        return [_Reading([k for k in alike if self._depth(k) < shared], shared), from_root]

    def _files_named(self, wanted: list[tuple[str, str]], directories: list[str]) -> dict[str, int]:
        """Match names exactly, or else in any letter case, or else without their suffix."""
        files = [
            (file.path[len(directory) :], file.path, file.image)
            for directory in directories
            for file in self._store.files.in_directory(directory)
            if file.image is not None
        ]
        found: dict[str, int] = {}
        for spelling, file_spelling in ((composed, composed), (folded, folded), (folded, _stem)):
            wanted = [pair for pair in wanted if pair[0] not in found]
            if not wanted:
                break
            images: dict[str, int] = {}
            clashing = set()
            for name, _, image in files:
                if images.setdefault(key := file_spelling(name), image) != image:
                    clashing.add(key)
            for reference, name in wanted:
                if (key := spelling(name)) in clashing:
                    paths = [path for name, path, _ in files if file_spelling(name) == key]
                    raise AmbiguousReferenceError(reference, paths)
                if key in images:
                    found[reference] = images[key]
        return found

    @cached_property
    def _directories(self) -> list[str]:
        tops = (self._base.anchor, *self._store.folders.all("indexed"))
        return sorted({known for top in tops for known in self._store.files.directories(top)})

    @cached_property
    def _roots(self) -> list[str]:
        return picture_roots(self._store, self._directories)

    @cached_property
    def _ending_in(self) -> dict[Parts, list[str]]:
        """The indexed directories under each ending that they have, the empty one too."""
        endings: dict[Parts, list[str]] = defaultdict(list)
        for directory in self._directories:
            parts = _parts(directory)
            for cut in range(len(parts) + 1):
                endings[parts[cut:]].append(directory)
        return dict(endings)

    def _at(self, directory: str) -> list[str]:
        """The indexed directories that spell this absolute one, in its own case if there is one."""
        parts = _parts(directory)
        alike = [known for known in self._ending_in.get(parts, []) if _parts(known) == parts]
        return [known for known in alike if Path(known) == Path(directory)] or alike

    def _root(self, directory: str) -> str:
        return next((root for root in self._roots if directory.startswith(root)), directory)

    def _depth(self, directory: str) -> int:
        return len(_parts(directory[len(self._root(directory)) :]))


def _parts(directory: str) -> Parts:
    names = folded(directory).replace("\\", "/").split("/")
    return tuple(name for name in names if name not in ("", ".", ".."))


def _stem(name: str) -> str:
    return folded(name.rpartition(".")[0])


def read_image_table(
    path: Path, image_column: str | None, other_columns: Collection[str]
) -> tuple[Table, list[int]]:
    """A table whose rows are about images, and the columns that name those, the best first."""
    table = read_table(path, [image_column] if image_column else KEY_COLUMNS, other_columns)
    return table, [table.require(image_column)] if image_column else _key_columns(table)


def _key_columns(table: Table) -> list[int]:
    columns = table.find(*IMAGE_COLUMNS, "id"), table.find(*PATH_COLUMNS, "relativepath")
    return [column for column in columns if column is not None] or [table.require("image")]


def find_images(
    store: Store, table: Table, columns: list[int], wanted: Iterable[int]
) -> tuple[list[int | None], dict[str, int | None]]:
    """The image of each `wanted` row of a table, and each unknown reference with its first line."""
    finder = ImageFinder(store, table.path.parent)
    images: list[int | None] = [None] * len(table.rows)
    waiting = sorted(wanted)
    written: dict[int, str] = {}
    for column in columns:
        if not waiting:
            break
        texts = _references(table, column, columns)
        try:
            found = finder.rows([texts[index] for index in waiting])
        except AmbiguousReferenceError as error:
            raise table.problem(texts.index(error.reference), str(error)) from None
        for index, image in zip(waiting, found, strict=True):
            images[index] = image
        waiting = [index for index in waiting if images[index] is None]
        written.update((index, texts[index]) for index in waiting if texts[index])
    unknown: dict[str, int | None] = {}
    for index in waiting:
        unknown.setdefault(written.get(index, ""), table.line(index))
    return images, unknown


def _references(table: Table, column: int, keys: list[int]) -> list[str]:
    texts = table.texts(column)
    if column == table.find("id") and len(keys) > 1 and all(map(str.isdigit, texts)):
        # Beside a path, plain numbers may just count the rows.
        return [
            "" if path else text for text, path in zip(texts, table.texts(keys[1]), strict=True)
        ]
    folder = table.find(*FOLDER_COLUMNS)  # where some tools, such as Timelapse, keep the rest
    if folder in (None, column) or column != table.find("file", "filename"):
        return texts
    return [
        f"{directory}/{name}"
        if directory and name and "/" not in name and "\\" not in name
        else name
        for directory, name in zip(table.texts(folder), texts, strict=True)
    ]
