"""A file or folder to import: its content in the forms that readers want, and their remarks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats import records
from rarefind.exchange.formats.annotations import Position
from rarefind.exchange.formats.questions import ImportOptions, check_options
from rarefind.media.sources import PathLike, folder_path
from rarefind.media.walk import Listing, walk
from rarefind.store import CATALOG_NAME

Purpose = Literal["labels", "boxes", "metadata", "log"]
DEFAULT_CONFIDENCE = 0.2  # MegaDetector 5's own advice
LEAST_FOR_SPECIES = 0.5  # A classifier always has a best guess. From here on it is the likelier.
_ARCHIVES = (".zip", ".gz", ".tgz", ".tar", ".7z", ".rar")


class Source:
    def __init__(self, path: PathLike, purpose: Purpose, options: ImportOptions) -> None:
        check_options(options)
        self.path = Path(path).expanduser()
        if self.path.suffix.lower() in _ARCHIVES and self.path.is_file():
            raise InvalidInputError(f"{self.path} is an archive. Unpack it, and import that.")
        self.purpose, self.options = purpose, options
        self.threshold = DEFAULT_CONFIDENCE
        """The least confidence that the source's detector recommends."""
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.unknown: list[str] = []
        self.ignored_columns: list[str] = []

    def describe(self, place: Position) -> str:
        return place if isinstance(place, str) else f"{records.position_word(self.path)} {place}"

    def leave_out(self, place: Position, reason: str) -> None:
        self.problems.append(f"{self.describe(place)}: {reason}")

    @contextmanager
    def entry(self, place: Position, needs: str) -> Iterator[None]:
        """Read one entry. If it is not as its format says, it is left out and the rest go on."""
        try:
            yield
        except OSError as error:
            self.leave_out(place, f"cannot be read: {error.strerror or error}.")
        except LookupError, TypeError, ValueError, AttributeError, ArithmeticError, SyntaxError:
            self.leave_out(place, f"needs {needs}.")

    @cached_property
    def document(self) -> Any:
        """Its content, if it is a file of one JSON document."""
        is_json = self.path.suffix.lower() == ".json" and not self.path.is_dir()
        return records.json_document(self.path) if is_json else None

    @cached_property
    def pictures(self) -> list[Path]:
        """The pictures and clips in and below it, if it is a folder."""
        return sorted(
            Path(listing.directory, os.fsdecode(name))
            for listing in self._listings
            for name, *_ in listing.files
        )

    def files(self, *suffixes: str) -> list[Path]:
        """The files of some types in and below it, or else itself if it is of one."""
        paths = self._paths if self.path.is_dir() else [self.root]
        return [path for path in paths if path.suffix.lower() in suffixes]

    @cached_property
    def root(self) -> Path:
        """Its path, as those of `pictures` and `files` start."""
        return Path(folder_path(self.path)) if self.path.is_dir() else self.path.absolute()

    def relative(self, path: Path) -> str:
        return path.name if path == self.root else path.relative_to(self.root).as_posix()

    @cached_property
    def _paths(self) -> list[Path]:
        return sorted(
            Path(listing.directory, name)
            for listing in self._listings
            for name in os.listdir(listing.directory)
            if not name.startswith(".")
        )

    @cached_property
    def _listings(self) -> list[Listing]:
        if not self.path.is_dir():
            return []
        folder = folder_path(self.path)
        listings = list(walk(folder, lambda directory: os.path.exists(directory + CATALOG_NAME)))
        for listing in listings:
            if problem := listing.problems.get(b""):
                raise InvalidInputError(f"Nothing was imported: {listing.directory} {problem}.")
        return listings
