"""What the documents of every format share."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from rarefind.errors import UnreadableImageError
from rarefind.media.failures import decoding
from rarefind.media.picture import MAX_PAGES, Damage, Picture
from rarefind.media.place import Place


def each_page(
    count: int, read: Callable[[int], Picture], start: Place
) -> Iterator[Picture | Damage]:
    """`read` takes an index from 0. A damaged page costs only itself."""
    if count > MAX_PAGES:
        raise UnreadableImageError(f"it has more than the limit of {MAX_PAGES:,} pages; split it")
    for page in range(start.page or 1, count + 1):
        try:
            with decoding():
                picture = read(page - 1)
        except UnreadableImageError as error:
            yield Damage(f"page {page}: {error}")
        else:
            yield replace(picture, place=Place(page))
