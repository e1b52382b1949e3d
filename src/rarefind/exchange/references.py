"""Find the images that another tool's file names, by id or by a path in any system's spelling."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from rarefind.errors import InvalidInputError
from rarefind.exchange.cells import composed, folded
from rarefind.exchange.table import (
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
    origin: Parts | None = None
    """What their indexed folder must have been called, if not its present name."""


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
        readings = {directory: self._readings(directory) for directory in written}
        origins: dict[str, set[Parts | None]] = defaultdict(set)
        for reading in chain.from_iterable(readings.values()):
            for directory in reading.directories:
                origins[self._root(directory)].add(reading.origin)
        # An indexed folder may have had another name elsewhere, but only one.
        return {
            directory: [
                [d for d in known if origin is None or origins[self._root(d)] == {origin}]
                for known, origin in readings[directory]
            ]
            for directory in written
        }

    def _readings(self, directory: str) -> list[_Reading]:
        parts = _parts(directory)
        beside = _Reading(self._at(os.path.abspath(self._base / directory)))
        if not parts:
            return [beside, _Reading(self._ending_in.get((), []))]
        if os.path.isabs(directory) and os.path.isdir(directory):  # so it is no other machine's
            return [beside, _Reading(self._at(os.path.realpath(directory)))]
        endings = (parts[cut:] for cut in range(len(parts)))
        shared = next((ending for ending in endings if ending in self._ending_in), None)
        if shared is None or beside.directories:
            return [beside]
        alike = self._ending_in[shared]
        from_root = [known for known in alike if self._depth(known) == len(shared)]
        if shared == parts:
            return [_Reading(from_root), _Reading(alike)]
        with_root = [known for known in alike if self._depth(known) < len(shared)]
        return [_Reading(with_root), _Reading(from_root, origin=parts[: -len(shared)])]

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
    def _roots(self) -> list[str]:
        return self._store.folders.all("indexed")

    @cached_property
    def _ending_in(self) -> dict[Parts, list[str]]:
        """The indexed directories under each ending that they have, the empty one too."""
        tops = (self._base.anchor, *self._roots)
        endings: dict[Parts, list[str]] = defaultdict(list)
        for directory in sorted({d for top in tops for d in self._store.files.directories(top)}):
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
    image, path = table.find(*IMAGE_COLUMNS), table.find(*PATH_COLUMNS, "relativepath")
    columns = [image, path]
    if image is None and (number := table.find("id")) is not None:
        # Beside a path, a column of plain numbers may just count the rows.
        counts_rows = all(text.isdigit() for text in table.texts(number))
        columns = [path, number] if counts_rows else [number, path]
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
        texts = _references(table, column)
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


def _references(table: Table, column: int) -> list[str]:
    """A column's references. Some tools, such as Timelapse, keep the folder in another column."""
    texts = table.texts(column)
    folder = table.find(*FOLDER_COLUMNS)
    if folder in (None, column) or column != table.find("file", "filename"):
        return texts
    return [
        f"{directory}/{name}"
        if directory and name and "/" not in name and "\\" not in name
        else name
        for directory, name in zip(table.texts(folder), texts, strict=True)
    ]
