"""Keep up with the times that the XMP sidecars in a directory give."""

import os
from contextlib import suppress

from rarefind.media.formats import SIDECAR_SUFFIX
from rarefind.media.sources import File
from rarefind.media.walk import Listing
from rarefind.media.xmp import sidecar_time
from rarefind.store import Store


def sidecar_names(name: bytes) -> set[bytes]:
    """As darktable and digiKam name a file's sidecar, and as Lightroom does."""
    return {stem + SIDECAR_SUFFIX.encode() for stem in (name, os.path.splitext(name)[0])}


def read_sidecars(store: Store, listing: Listing, only: set[bytes] | None) -> None:
    """Read those that are new or have changed. The listing has all names, or `only` some."""
    known, read = store.files.sidecars.stamps(listing.directory), []
    for name, *stamp in listing.sidecars - known:
        with suppress(OSError):  # It is tried again in the next run.
            taken = sidecar_time(File(listing.directory + os.fsdecode(name), tuple(stamp)))
            read.append((name, *stamp, taken and taken.isoformat(timespec="seconds")))
    gone = {each[0] for each in known} - {each[0] for each in listing.sidecars}
    gone -= listing.placeholders
    if only is not None:
        gone &= only
    if read or gone:
        store.files.sidecars.update(listing.directory, read, gone)
