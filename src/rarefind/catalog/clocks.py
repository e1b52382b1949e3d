"""Correct a camera's wrong clock for a folder, without touching its files."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from rarefind.catalog.folders import directory_of, indexed_folder
from rarefind.catalog.lookup import ImageName, name_of, require_rows
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.media.sources import PathLike, folder_path
from rarefind.store import Store

MOST_YEARS = 200


@dataclass(frozen=True)
class ClockCorrection:
    folder: str
    seconds: int
    """What is added to the camera's times."""
    images: int
    """How many the folder holds."""


def corrections(store: Store) -> list[ClockCorrection]:
    return [_described(store, *each) for each in sorted(store.clocks.shifts().items())]


def dated_rows(store: Store, folder: PathLike) -> list[int]:
    """The images in a folder that have a date, oldest first."""
    rows = store.files.images_in(indexed_folder(store, folder)).tolist()
    dated = zip(store.images.records(rows), rows, strict=True)
    return [row for *_, row in sorted({(i.taken, i.id, row) for i, row in dated if i.taken})]


def shift_clock(store: Store, folder: PathLike, by: timedelta) -> ClockCorrection:
    """This takes the place of the folder's earlier correction, so repeating it changes nothing."""
    if abs(by).days > 365 * MOST_YEARS:
        raise InvalidInputError(f"A clock cannot be moved by more than {MOST_YEARS} years.")
    folder, seconds = indexed_folder(store, folder), round(by.total_seconds())
    with store.database.writing():
        store.clocks.set(store.clocks.shifts() | {folder: seconds})
    return _described(store, folder, seconds)


def set_clock(
    store: Store, folder: PathLike | None, image: ImageName, taken: datetime
) -> ClockCorrection:
    """Shift a folder, by default the image's own, so that the image has the date `taken`."""
    (row,), taken = require_rows(store, [image]), taken.replace(microsecond=0, tzinfo=None)
    within = None if folder is None else indexed_folder(store, folder)
    path = store.files.paths([row], within)[0]
    if path is None or not path.startswith(within or ""):
        raise InvalidInputError(f"{name_of(store, row)} is not in {within or 'a folder'}.")
    within = within or directory_of(path)

    def date() -> datetime:
        if text := store.images.records([row])[0].taken:
            return datetime.fromisoformat(text)
        raise InvalidInputError(f"{path} has no date, so it cannot show how wrong a clock was.")

    with store.database.writing():
        shift_clock(store, within, timedelta())
        correction = shift_clock(store, within, taken - date())
        if date() != taken:
            raise InvalidInputError(
                f"{path} has its date from the correction of another folder. Remove that first."
            )
    return correction


def reset_clock(store: Store, folder: PathLike) -> None:
    with store.database.writing():
        kept = store.clocks.shifts()
        # A folder that has left the collection can be named only as it is listed.
        listed = (name for name in (str(folder), folder_path(folder)) if name in kept)
        if kept.pop(next(listed, None) or indexed_folder(store, folder), None) is None:
            raise NotFoundError(f"The clock of {folder} has no correction of its own.")
        store.clocks.set(kept)


def _described(store: Store, folder: str, seconds: int) -> ClockCorrection:
    return ClockCorrection(folder, seconds, len(store.files.images_in(folder)))
