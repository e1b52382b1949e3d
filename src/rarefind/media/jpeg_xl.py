"""JPEG XL. Its package's plug-in fails with Pillow 13, so this calls the decoder beneath it."""

import io
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import BinaryIO

from PIL import Image
from pillow_jxl import Decoder

from rarefind.media.decode import decode, reduce
from rarefind.media.isolation import large_picture
from rarefind.media.picture import Picture, Size, check_size, upright
from rarefind.media.place import Place
from rarefind.media.tags import read_tags

_LARGE_BYTES = 8 << 20  # The decoder does not tell a picture's size beforehand.


def jpeg_xl_pictures(file: BinaryIO, size: Size, start: Place) -> Iterator[Picture]:
    content = file.read()
    with large_picture() if len(content) > _LARGE_BYTES else nullcontext():
        is_jpeg, header, data, profile, boxes = Decoder()(content)
    if is_jpeg:  # It was packed from one, and comes back byte for byte.
        yield decode(io.BytesIO(data), size.side, preview=size.preview)
        return
    full_size = header.width, header.height
    check_size(*full_size)
    image = Image.frombytes("F" if header.mode == "F;16" else header.mode, full_size, data)
    contents = {bytes(box.box_type): bytes(box.data) for box in boxes}
    if exif := contents.get(b"Exif"):  # After four bytes that say how many more to skip.
        image.info["exif"] = exif[4 + int.from_bytes(exif[:4]) :]
    image.info["xmp"] = contents.get(b"xml ", b"")
    tags = replace(read_tags(image), orientation=1)  # The decoder has turned it.
    yield upright(reduce(image, size.factor(*full_size)), full_size, tags, bytes(profile or b""))
