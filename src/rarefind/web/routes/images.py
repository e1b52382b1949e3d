"""The images themselves, by id only. An id may hold slashes, so it is a query parameter."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from rarefind.catalog.records import ImageInfo
from rarefind.web import schemas
from rarefind.web.routes.common import Photos, Server, attachment

router = APIRouter(prefix="/images", tags=["Images"])

Id = Annotated[str, Query(description="The image's id.")]
_CHUNK_BYTES = 1 << 20
_DECODERS = CapacityLimiter(8)
"""Threads of their own, so that a flood of pictures neither fills memory nor holds up marks."""


class Size(StrEnum):
    SMALL = "small"
    LARGE = "large"
    FULL = "full"


_SIDES = {Size.SMALL: 480, Size.LARGE: 2048, Size.FULL: 6144}


@dataclass(frozen=True)
class Part:
    position: int
    """From 0, among the file's pages or indexed frames."""
    count: int
    image: ImageInfo


class Jpeg(Response):
    media_type = "image/jpeg"


class Download(StreamingResponse):
    media_type = "application/octet-stream"


@router.post("/browse")
def browse(photos: Photos, wanted: schemas.BrowseRequest) -> list[ImageInfo]:
    """Images that pass some filters, in the order in which they were indexed."""
    return photos.browser.images(wanted.start, wanted.count, wanted.filters.checked(photos))


@router.post("/count")
def count(photos: Photos, filters: schemas.Filters) -> int:
    """How many images pass some filters."""
    return photos.browser.count(filters.checked(photos))


@router.get("/part")
def get_part(
    photos: Photos,
    id: Id,
    position: Annotated[int | None, Query(ge=0, description="By default, the image's own.")] = None,
) -> Part:
    """A page or frame of the same file as an image. A position past the end gives the last."""
    photos.browser.require_ids([id])
    ids = photos.parts(id)
    position = ids.index(id) if position is None else min(position, len(ids) - 1)
    return Part(position, len(ids), *photos.describe(ids[position]))


@router.get("/picture", response_class=Jpeg)
async def get_picture(server: Server, id: Id, size: Size = Size.SMALL) -> Response:
    """An upright JPEG of at most 480, 2,048 or 6,144 pixels a side, whatever the file's format."""

    def picture() -> bytes:
        server.photos.browser.require_ids([id])
        return server.photos.thumbnail(id, _SIDES[size])

    jpeg = await to_thread.run_sync(picture, limiter=_DECODERS)
    return Jpeg(jpeg, headers={"Cache-Control": "private, max-age=86400"})


@router.get("/file", response_class=Download)
def get_file(server: Server, id: Id) -> Response:
    """The original file, as a download."""
    photos = server.photos
    photos.browser.require_ids([id])
    # An imported table can give any path. Only a file that is a picture may leave.
    photos.thumbnail(id)

    def chunks() -> Iterator[bytes]:
        with photos.open(id) as file:
            yield b""
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    content = chunks()
    next(content)  # Opens the file now, while an error can still be the reply.
    (image,) = photos.describe(id)
    return Download(content, headers=attachment(os.path.basename(image.paths[0])))
