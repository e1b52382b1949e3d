"""A collection's methods that correct cameras' clocks."""

from datetime import datetime, timedelta

from rarefind.catalog import clocks
from rarefind.catalog.clocks import ClockCorrection
from rarefind.catalog.lookup import ImageName
from rarefind.catalog.stations import all_folders
from rarefind.collection.base import CollectionBase
from rarefind.media.sources import PathLike


class ClockMethods(CollectionBase):
    def clocks(self) -> list[ClockCorrection]:
        """The corrections in force."""
        return clocks.corrections(self._store)

    def all_folders(self) -> list[str]:
        """The indexed folders and those inside them, each of which can have a correction."""
        return all_folders(self._store)

    def by_date(self, folder: PathLike) -> list[str]:
        """The ids of a folder's dated images, oldest first."""
        return self._store.images.ids(clocks.dated_rows(self._store, folder))

    def shift_clock(self, folder: PathLike, by: timedelta) -> ClockCorrection:
        """Add to the camera's time of every picture in a folder, now and later. No file changes.

        It takes the place of the folder's earlier correction, and of that of a folder around it.
        """
        with self._changing():
            return clocks.shift_clock(self._store, folder, by)

    def set_clock(
        self, image: ImageName, taken: datetime, folder: PathLike | None = None
    ) -> ClockCorrection:
        """`shift_clock`, from when one picture was really taken. The default folder is its own."""
        with self._changing():
            return clocks.set_clock(self._store, folder, image, taken)

    def reset_clock(self, folder: PathLike) -> None:
        """Remove a folder's correction."""
        with self._changing():
            clocks.reset_clock(self._store, folder)
