"""From the pictures that a source names to the collection's images."""

import re
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import parse_qs, unquote, urlsplit

from rarefind.errors import NotFoundError
from rarefind.exchange.formats.annotations import Annotation, NamedPicture, Position
from rarefind.exchange.formats.questions import Choice, ImportQuestionError
from rarefind.exchange.formats.source import Source
from rarefind.exchange.imports.references import ImageFinder
from rarefind.media.place import LONGEST_GAP_SECONDS
from rarefind.media.sources import File, stamp_of
from rarefind.store import Store
from rarefind.store.images import Place

_UNKNOWN_SHOWN = 3
_NEAR_SECONDS = 1
# Label Studio keeps uploads in a folder of its own, each under eight hex digits and its name.
_UPLOAD = re.compile(r"(?:.*[/\\])?(?:upload[/\\]+\d+|images)[/\\]+([0-9a-f]{8}(?:-|__)([^/\\]+))")
_CAMERA_NAME = re.compile(
    r"([^\W\d]{0,5}[_ -]?\d{3,}|(img|image|dsc|pic)[_ -]?\d+|\d+)(\.\w+)?", re.I
)

Images = dict[NamedPicture, list[int]]
"""The row of each known picture; several for a whole clip or document, the first one first."""


def places_of(annotations: Sequence[Annotation]) -> dict[NamedPicture, Position]:
    """Where each picture is first named."""
    places: dict[NamedPicture, Position] = {}
    for annotation in annotations:
        places.setdefault(annotation.picture, annotation.place)
    return places


def find_pictures(
    store: Store, source: Source, places: Mapping[NamedPicture, Position], skip_unknown: bool
) -> Images:
    """Stops at pictures that the collection lacks, unless they are to be skipped."""
    finder = ImageFinder(store, source.path.parent)
    rows = _first_found(finder, {picture: picture.names for picture in places})
    if waiting := [picture for picture in places if picture not in rows]:
        rows |= _copies(store, [picture for picture in waiting if picture.is_file])
        named = [picture for picture in waiting if not picture.is_file]
        rows |= _first_found(finder, {picture: _own_names(picture.name) for picture in named})
        rows |= _by_name_alone(finder, source, [p for p in named if p not in rows], bool(rows))

    unknown: dict[str, Position] = {}
    for picture in (picture for picture in waiting if picture not in rows):
        if reason := next(filter(None, map(finder.skipped.get, picture.names)), None):
            source.leave_out(places[picture], f"{picture.name!r} is not indexed: {reason}.")
        else:
            unknown.setdefault(picture.name, places[picture])
    if unknown and not (skip_unknown and rows):
        raise _unknown_error(source, finder, unknown, any_known=bool(rows))
    for name, place in unknown.items():
        if name in finder.ambiguous:
            source.leave_out(place, finder.ambiguous[name])
        else:
            source.unknown.append(name)
    return _within_files(store, source, rows, places)


def _first_found(
    finder: ImageFinder, names: dict[NamedPicture, tuple[str, ...]]
) -> dict[NamedPicture, int]:
    rows: dict[NamedPicture, int] = {}
    for turn in range(max(map(len, names.values()), default=0)):
        asked = [p for p, own in names.items() if len(own) > turn and p not in rows]
        found = finder.rows([names[picture][turn] for picture in asked])
        rows.update((p, row) for p, row in zip(asked, found, strict=True) if row is not None)
    return rows


def _own_names(reference: str) -> tuple[str, ...]:
    """What a picture may have been called before a labelling tool took it in."""
    if "local-files" in reference:
        return tuple(parse_qs(urlsplit(reference).query).get("d", ()))
    if reference.startswith(("http://", "https://")):
        reference = unquote(reference.partition("?")[0])
    return upload.groups() if (upload := _UPLOAD.fullmatch(reference)) else ()


def _by_name_alone(
    finder: ImageFinder, source: Source, pictures: list[NamedPicture], any_known: bool
) -> dict[NamedPicture, int]:
    """For paths whose folders mean nothing here. Cameras reuse names, so it may take a question."""
    match = source.options.get("match")
    if match == "paths" or (any_known and match is None):
        return {}
    owners: dict[str, set[str]] = {}
    names = {
        picture: re.split(r"[/\\]", picture.name.partition("?")[0])[-1] for picture in pictures
    }
    for picture, name in names.items():
        owners.setdefault(name, set()).add(picture.name)
    rows = _first_found(finder, {p: (name,) for p, name in names.items() if len(owners[name]) == 1})
    is_certain = len(rows) == len(pictures) and not any(map(_CAMERA_NAME.fullmatch, owners))
    if rows and not is_certain and match is None:
        raise ImportQuestionError(
            f"No path in {source.path.name} fits an indexed folder, but the names of {len(rows):,} "
            f"fit indexed files, such as {next(iter(rows)).name!r}. Are they the same pictures?",
            [
                Choice("match", "names", "Yes, go by their names"),
                Choice("match", "paths", "No, they are from another camera or folder"),
            ],
        )
    if rows:
        source.notes.append(f"Pictures found by their names alone: {len(rows):,}.")
    return rows


def _copies(store: Store, pictures: Iterable[NamedPicture]) -> dict[NamedPicture, int]:
    """The images that files hold, going by their content."""
    files = {p: File(p.name, stamp) for p in pictures if (stamp := stamp_of(p.name))}
    if not files:
        return {}
    from rarefind.indexing.jobs import identify_files

    ids = dict(zip(files, identify_files(list(files.values())), strict=True))
    rows = store.images.rows_of(each for each in ids.values() if isinstance(each, str))
    return {p: rows[each] for p, each in ids.items() if isinstance(each, str) and each in rows}


def _within_files(
    store: Store,
    source: Source,
    rows: dict[NamedPicture, int],
    places: Mapping[NamedPicture, Position],
) -> Images:
    images = {picture: [row] for picture, row in rows.items()}
    several = store.images.places_within(list(set(rows.values())))
    ids = dict(zip(several, store.images.ids(list(several)), strict=True))
    for picture, row in rows.items() if several else ():
        if row in several and ids[row] not in picture.names:
            images[picture] = _meant(picture, several[row])
            if not images[picture]:
                source.leave_out(places[picture], f"{picture.name!r} has no such page or moment.")
                del images[picture]
    return images


def _meant(picture: NamedPicture, places: dict[int, Place]) -> list[int]:
    last_page, last_time = places[next(reversed(places))]
    if picture.page is not None and last_page is not None:
        return [row for row, (page, _) in places.items() if (page or 1) == picture.page]
    if picture.seconds is not None and last_time is not None:
        leads = {row: picture.seconds - (time or 0) for row, (_, time) in places.items()}
        if abs(leads[nearest := min(leads, key=lambda row: abs(leads[row]))]) <= _NEAR_SECONDS:
            return [nearest]
        # Frames that repeat are not indexed, so the last one before stands for them.
        return [row for row, lead in leads.items() if 0 <= lead <= LONGEST_GAP_SECONDS][-1:]
    return list(places)


def _unknown_error(
    source: Source, finder: ImageFinder, unknown: dict[str, Position], any_known: bool
) -> NotFoundError:
    if name := next((name for name in unknown if name in finder.ambiguous), None):
        place = source.describe(unknown[name])
        return NotFoundError(
            f"Nothing was imported: {source.path}, {place}: {finder.ambiguous[name]}"
        )
    shown = ", ".join(
        repr(name[:200]) + (f" ({source.describe(place)})" if isinstance(place, int) else "")
        for name, place in list(unknown.items())[:_UNKNOWN_SHOWN]
    )
    if len(unknown) > _UNKNOWN_SHOWN:
        shown += f" and {len(unknown) - _UNKNOWN_SHOWN:,} more"
    return NotFoundError(
        f"Nothing was imported: {source.path} names unknown images: {shown}. "
        + (
            "Index them first, or import the others with --skip-unknown."
            if any_known
            else "Index their folder first, and name each by its id or its path in that folder."
        )
    )
