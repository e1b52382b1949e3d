"""A collection on disk: the SQLite catalog, the vector files and what is derived from them."""

import shutil
from contextlib import suppress
from pathlib import Path

from rarefind.errors import NotFoundError, StorageError, UnwritableError
from rarefind.store.cache import Cache
from rarefind.store.clocks import Clocks
from rarefind.store.database import Database, storage_error
from rarefind.store.disk import refuse_network_drive
from rarefind.store.draws import Draws
from rarefind.store.files import FileRecord, Files
from rarefind.store.folders import Folders
from rarefind.store.images import Box, ImageRecord, Images, Snapshot
from rarefind.store.imports import Imports
from rarefind.store.marks import Mark, Marks, Origin
from rarefind.store.metadata import Metadata
from rarefind.store.migrations import migrate
from rarefind.store.models import Models
from rarefind.store.read_only import ReadOnlyDatabase
from rarefind.store.searches import Example, Searches, SearchRecord
from rarefind.store.settings import Settings
from rarefind.store.sketches import GreySketches
from rarefind.store.sortings import Sortings
from rarefind.store.vectors import Vectors, unmap_vectors
from rarefind.store.views import Views

__all__ = [
    "CATALOG_NAME",
    "Box",
    "Example",
    "FileRecord",
    "ImageRecord",
    "Mark",
    "Origin",
    "SearchRecord",
    "Snapshot",
    "Store",
    "Vectors",
]

CATALOG_NAME = "rarefind.sqlite"


class Store:
    """The tables and files of one collection. Any thread or process may use it."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        refuse_network_drive(folder)
        if not (folder / CATALOG_NAME).exists():
            if not create:
                raise NotFoundError(
                    f"There is no collection at {folder}. Make one with: rarefind index FOLDER"
                )
            _claim(folder)
        self.folder = folder
        self.database = Database(folder / CATALOG_NAME)
        try:
            migrate(self.database)
        except UnwritableError as cause:
            self.database.close()
            self.database = ReadOnlyDatabase(folder / CATALOG_NAME, cause)
        self.settings = Settings(self.database)
        self.images = Images(self.database, self.settings)
        self.views = Views(self.database, self.settings)
        self.files = Files(self.database, self.settings)
        self.folders = Folders(self.database)
        self.clocks = Clocks(self.settings)
        self.metadata = Metadata(self.database, self.settings)
        self.searches = Searches(self.database)
        self.sortings = Sortings(self.settings, self.searches)
        self.marks = Marks(self.database)
        self.draws = Draws(self.database)
        self.imports = Imports(self.database, self.settings, self.marks, self.metadata)
        self.models = Models(self.database, self.settings)
        self.cache = Cache(folder / "cache")
        self.sketches = GreySketches(folder)

    def close(self) -> None:
        self.sketches.close()
        self.database.close()
        unmap_vectors(self.folder)

    def discard_if_empty(self) -> None:
        """Delete a collection that holds no image and no search."""
        with self.database.exclusive():
            if not self.database.value(
                "SELECT 1 FROM images UNION ALL SELECT 1 FROM searches LIMIT 1"
            ):
                self.database.close()
                self.sketches.clear()
                for name in ("images", "regions", "views", "cache"):
                    shutil.rmtree(self.folder / name, ignore_errors=True)
                for path in self.folder.glob(f"{CATALOG_NAME}*"):
                    path.unlink()
        with suppress(OSError):
            self.database.lock_path.unlink(missing_ok=True)
            self.folder.rmdir()


def _claim(folder: Path) -> None:
    """Start a collection in a new or empty folder, never among someone's files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
        if names - {"lost+found"} and CATALOG_NAME not in names:
            raise StorageError(
                f"{folder} holds other files and is not a collection. "
                "Name a new or empty folder for the collection."
            )
        if CATALOG_NAME not in names:
            (folder / CATALOG_NAME).touch()
    except OSError as error:
        raise storage_error(folder, error) from error
