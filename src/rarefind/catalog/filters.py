"""Limit a search to some of the images."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any, TypedDict, cast

from rarefind.catalog.folders import indexed_folder
from rarefind.catalog.lookup import ImageName, as_list, whole_files
from rarefind.common.arrays import Mask, mask_of
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.media.sources import PathLike
from rarefind.store import Snapshot, Store

_YEAR_THEN_MONTH = re.compile(r"\d{4}(?!\D(1[3-9]|[2-9]\d))")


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
        checked["taken_from"] = _moment(start, datetime.min).isoformat()
    if end := filters.get("taken_to"):
        checked["taken_to"] = _moment(end, datetime.max).isoformat()
    if start and end and checked["taken_from"] > checked["taken_to"]:
        raise InvalidInputError(f"The dates are the wrong way round: {start} is after {end}.")
    if camera := filters.get("camera"):
        checked["camera"] = _one_of(store.images.cameras(), camera, "camera")
    if where := filters.get("where"):
        columns = store.metadata.columns()
        checked["where"] = {
            _one_of(columns, column, "metadata column"): list(map(str, as_list(values)))
            for column, values in where.items()
        }
    if (without := filters.get("without")) is not None and (rows := whole_files(store, without)):
        checked["without"] = store.images.ids(rows)
    if concepts := as_list(filters.get("without_concepts") or []):
        checked["without_concepts"] = [store.searches.require(name).key for name in concepts]
    return checked


def rechecked_filters(store: Store, filters: Filters, stored: Mapping[str, Any]) -> dict[str, Any]:
    """`checked_filters`, but those that a search has stored hold even if their folder has gone."""
    kept = {name: value for name, value in stored.items() if filters.get(name) == value}
    others = {name: value for name, value in filters.items() if name not in kept}
    return kept | checked_filters(store, cast(Filters, others))


def passing_rows(store: Store, snapshot: Snapshot, filters: dict[str, Any]) -> Mask:
    """Which rows are present and pass checked filters, apart from `without_concepts`."""
    kept = [store.metadata.images_with(*column) for column in filters.get("where", {}).items()]
    if "folder" in filters:
        kept.append(store.files.images_in(filters["folder"]))
    if "taken_from" in filters or "taken_to" in filters:
        kept.append(store.images.taken(filters.get("taken_from"), filters.get("taken_to")))
    if "camera" in filters:
        kept.append(store.images.taken_with(filters["camera"]))
    left_out = store.images.rows_of(filters.get("without", ())).values()
    passing = snapshot.present & ~mask_of(list(left_out), len(snapshot.present))
    for rows in kept:
        passing &= mask_of(rows, len(passing))
    return passing


def _one_of(known: list[str], wanted: str, kind: str) -> str:
    alike = [name for name in known if name.casefold() == wanted.strip().casefold()]
    if wanted in known or len(alike) == 1:
        return wanted if wanted in known else alike[0]
    choices = f"There are: {', '.join(known[:20])}." if known else "There are none."
    raise NotFoundError(f"There is no {kind} named {wanted!r}. {choices}")


def _moment(given: date | str, missing: datetime) -> datetime:
    """A year, month, day or moment, with the parts that it leaves out taken from `missing`."""
    from dateutil import parser

    text = given.strip() if isinstance(given, str) else given.isoformat()
    try:
        if not _YEAR_THEN_MONTH.match(text):  # The parser would guess at any other order.
            raise ValueError(text)
        if len(text) > len("2021-05-03"):
            missing = datetime.min  # 14:30 is a moment, not a minute.
        return parser.parse(text, default=missing, ignoretz=True).replace(microsecond=0)
    except ValueError, OverflowError:
        raise InvalidInputError(
            f"{text!r} is not a date. Write it as 2021-05-03, 2021-05 or 2021-05-03T14:30."
        ) from None
