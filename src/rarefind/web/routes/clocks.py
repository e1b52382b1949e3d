"""Corrections of cameras' clocks."""

from datetime import timedelta
from typing import Annotated, Self

from fastapi import APIRouter
from pydantic import Field, NaiveDatetime, model_validator

from rarefind.catalog.clocks import ClockCorrection
from rarefind.catalog.records import ImageInfo
from rarefind.errors import NotFoundError
from rarefind.exchange.formats.cells import printable
from rarefind.web import schemas
from rarefind.web.routes.common import Photos

router = APIRouter(prefix="/clocks", tags=["Collection"])


class CorrectedFolder(schemas.Request):
    folder: str
    """Just as /folders spells it."""


class Correction(CorrectedFolder):
    seconds: Annotated[int, Field(ge=-(10**10), le=10**10)] | None = None
    """What to add to the camera's times."""
    image: schemas.Id | None = None
    taken: NaiveDatetime | None = None
    """In place of `seconds`: when `image` was really taken."""

    @model_validator(mode="after")
    def _has_one_measure(self) -> Self:
        if not (self.seconds is not None) == (self.image is None) == (self.taken is None):
            raise ValueError("give either seconds, or an image and when it was taken")
        return self


@router.get("")
def list_clocks(photos: Photos) -> list[ClockCorrection]:
    """The corrections in force."""
    return photos.clocks()


@router.get("/folders")
def list_clock_folders(photos: Photos) -> list[str]:
    """Every folder that can have a correction, each before those inside it."""
    return list(map(printable, photos.all_folders()))


@router.get("/picture")
def dated_picture(photos: Photos, folder: str, position: int = 0) -> ImageInfo | None:
    """One of a folder's pictures by date, if any has one: 0 is the first, and -1 the last."""
    photos.browser.require_folder(folder)
    ids = photos.by_date(folder)
    return photos.describe(ids[position % len(ids)])[0] if ids else None


@router.put("")
def correct_clock(photos: Photos, wanted: Correction) -> ClockCorrection:
    """Correct the dates in a folder, in place of any earlier correction. No file is changed."""
    photos.browser.require_folder(wanted.folder)
    if wanted.image is None or wanted.taken is None:
        correction = photos.shift_clock(wanted.folder, timedelta(seconds=wanted.seconds or 0))
    else:
        photos.browser.require_ids([wanted.image])
        correction = photos.set_clock(wanted.image, wanted.taken, wanted.folder)
    photos.catch_up()
    return correction


@router.post("/reset", status_code=204)
def reset_clock(photos: Photos, wanted: CorrectedFolder) -> None:
    """Remove a folder's correction."""
    if wanted.folder not in (each.folder for each in photos.clocks()):
        raise NotFoundError(f"The clock of {wanted.folder!r:.200} has no correction of its own.")
    photos.reset_clock(wanted.folder)
    photos.catch_up()
