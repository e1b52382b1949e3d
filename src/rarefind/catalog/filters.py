"""Limit a search to some of the images."""

import calendar
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from rarefind.catalog.lookup import ImageName, require_rows
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.media.sources import PathLike, folder_path
from rarefind.store import Snapshot, Store


class Filters(TypedDict, total=False):
    """An image must pass all of these. None sets no limit."""

    folder: PathLike | None
    taken_from: date | str | None
    """A date, a time, or ISO text as short as "2021". Images with no date are left out."""
    taken_to: date | str | None
    """Likewise, and included: "2021-05" runs to the end of May."""
    camera: str | None
    where: Mapping[str, str | Iterable[str]] | None
    """For each metadata column, the value or values to keep."""
    without: Iterable[ImageName] | None
    without_concepts: Iterable[str] | None
    """Leave out the matches of these concepts."""


def checked_filters(store: Store, filters: Filters) -> dict[str, Any]:
    """The filters in one spelling, as JSON values that are themselves valid filters."""
    if unknown := filters.keys() - Filters.__optional_keys__:
        raise TypeError(f"There is no filter named {min(unknown)!r}.")
    checked: dict[str, Any] = {}
    if folder := filters.get("folder"):
        checked["folder"] = indexed_folder(store, folder)
    if start := filters.get("taken_from"):
        checked["taken_from"] = _period(start)[0].isoformat()
    if end := filters.get("taken_to"):
        checked["taken_to"] = _period(end)[1].isoformat()
    if start and end and checked["taken_from"] > checked["taken_to"]:
        raise InvalidInputError(f"The dates are the wrong way round: {start} is after {end}.")
    if camera := filters.get("camera"):
        checked["camera"] = _one_of(store.images.cameras(), camera, "camera")
    if where := filters.get("where"):
        columns = store.metadata.columns()
        checked["where"] = {
            _one_of(columns, column, "metadata column"): _texts(values)
            for column, values in where.items()
        }
    if (without := filters.get("without")) is not None and (rows := require_rows(store, without)):
        checked["without"] = store.images.ids(rows)
    if concepts := _texts(filters.get("without_concepts") or []):
        checked["without_concepts"] = [store.searches.require(name).key for name in concepts]
    return checked


def passing_rows(store: Store, snapshot: Snapshot, filters: dict[str, Any]) -> NDArray[np.bool_]:
    """Which rows are present and pass checked filters, apart from `without_concepts`."""
    if not filters:
        return snapshot.present
    return snapshot.derived(json.dumps(filters), lambda _: _passing_rows(store, snapshot, filters))


def _passing_rows(store: Store, snapshot: Snapshot, filters: dict[str, Any]) -> NDArray[np.bool_]:
    def among(rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        mask = np.zeros(len(snapshot.present), dtype=bool)
        mask[rows[rows < len(mask)]] = True
        return mask

    passing = snapshot.present.copy()
    if "folder" in filters:
        passing &= among(store.files.images_in(filters["folder"]))
    if "taken_from" in filters or "taken_to" in filters:
        passing &= among(store.images.taken(filters.get("taken_from"), filters.get("taken_to")))
    if "camera" in filters:
        passing &= among(store.images.taken_with(filters["camera"]))
    for column, values in filters.get("where", {}).items():
        passing &= among(store.metadata.images_with(column, values))
    if "without" in filters:
        passing &= ~among(np.fromiter(store.images.rows_of(filters["without"]).values(), np.int64))
    passing.flags.writeable = False
    return passing


def _texts(values: object) -> list[str]:
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    return [str(value) for value in values] if is_several else [str(values)]  # type: ignore[attr-defined]


def indexed_folder(store: Store, folder: PathLike) -> str:
    # As typed comes first, since a directory reached through a link is stored under the link.
    for spelling in (os.path.join(os.path.abspath(folder), ""), folder_path(folder)):
        for form in (spelling, *(unicodedata.normalize(f, spelling) for f in ("NFC", "NFD"))):
            if store.files.has_files_in(form):
                return form
    raise NotFoundError(f"No indexed file is in the folder {folder}.")


def _one_of(known: list[str], wanted: str, kind: str) -> str:
    alike = [name for name in known if name.casefold() == wanted.strip().casefold()]
    if wanted in known or len(alike) == 1:
        return wanted if wanted in known else alike[0]
    choices = f"There are: {', '.join(known[:20])}." if known else "There are none."
    raise NotFoundError(f"There is no {kind} named {wanted!r}. {choices}")


def _period(moment: date | str) -> tuple[datetime, datetime]:
    """The first and last second of a year, month, day or moment."""
    text = moment.strip() if isinstance(moment, str) else moment.isoformat()
    try:
        if not (match := re.fullmatch(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?", text)):
            if len(text) == 8:  # Such as 20210503.
                return _period(date.fromisoformat(text))
            exact = datetime.fromisoformat(text).replace(tzinfo=None, microsecond=0)
            return exact, exact
        year, month, day = int(match[1]), match[2], match[3]
        last_month = int(month or 12)
        last = date(year, last_month, int(day or calendar.monthrange(year, last_month)[1]))
        first = datetime(year, int(month or 1), int(day or 1))
        return first, datetime.combine(last, time(23, 59, 59))
    except ValueError:
        raise InvalidInputError(
            f"{text!r} is not a date. Write it as 2021-05-03, 2021-05 or 2021-05-03T14:30."
        ) from None
