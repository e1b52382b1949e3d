"""Events: bursts of frames from one camera, clips and near-duplicates, each one sighting."""

from functools import cached_property

import numpy as np

from rarefind.catalog.links import Links, Pairs
from rarefind.common.arrays import Mask, Rows, RowsLike
from rarefind.store import Snapshot, Store, shots

LONGEST_EVENT_SECONDS = 120
"""A time-lapse or a long clip never pauses, and must not become a single event."""


class Events:
    """Those of one snapshot, worked out when first asked for and kept until files change."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store, self._snapshot = store, snapshot

    @cached_property
    def leaders(self) -> Rows:
        """For each row, that of the earliest image in its event."""
        store, count = self._store, len(self._snapshot.present)
        if not store.files.any_read():
            return np.arange(count)
        cache = store.cache.stamped(self._snapshot.version.lineage, self._snapshot.files, count)
        if saved := cache.load("events"):
            return np.asarray(saved["leaders"])
        leaders = _leaders(store)[:count]
        is_later = leaders >= count  # Led by an image that came after the snapshot.
        leaders[is_later] = np.flatnonzero(is_later)
        if store.files.last_change() == self._snapshot.files:  # Or files have moved meanwhile.
            cache.save("events", {"leaders": leaders})
        return leaders

    def of(self, rows: RowsLike) -> Rows:
        """The leader of each row. One that came after the snapshot stands alone."""
        events = np.array(rows, np.int64)
        is_known = events < len(self.leaders)
        events[is_known] = self.leaders[events[is_known]]
        return events

    def members(self, rows: RowsLike, allowed: Mask) -> list[Rows]:
        """For each row, the allowed rows of its event."""
        wanted = self.of(rows)
        spans = np.searchsorted(self.leaders, [wanted, wanted + 1], sorter=self._order).T
        return [each[allowed[each]] for each in (self._order[slice(*span)] for span in spans)]

    def in_order(self, row: int, allowed: Mask) -> Rows:
        """The allowed rows of one image's event, oldest first."""
        (rows,) = self.members([row], allowed)
        images = self._store.images.records(rows)
        moments = [(image.seconds or 0, image.taken or "~", image.id) for image in images]
        return rows[sorted(range(len(rows)), key=moments.__getitem__)]

    @cached_property
    def _order(self) -> Rows:
        return self.leaders.argsort(kind="stable")


def _leaders(store: Store) -> Rows:
    cache = store.cache.stamped(store.settings.version.lineage)
    before = Links(**saved) if (saved := cache.load("links")) else Links.none()
    with store.database.reading():
        links = before.updated(store.database)
        frames, clips, seconds = shots.later_frames(store.database)
    if links is not before:
        cache.save("links", vars(links))

    # Earliest first, which is not the order of indexing.
    order = np.lexsort((links.ranks, links.times))
    starts = links.times[_first_of_group(links.bursts, order)]
    pieces = (links.times - starts) // LONGEST_EVENT_SECONDS
    bursts = links.bursts[:, np.equal(*pieces[links.bursts])]
    leaders = _first_of_group(np.hstack([bursts, links.copies[:2]]), order)

    pieces = np.stack([clips, seconds // LONGEST_EVENT_SECONDS])
    _, firsts, piece = np.unique(pieces, axis=1, return_index=True, return_inverse=True)
    leaders[frames] = np.where(pieces[1] == 0, clips, frames[firsts][piece.ravel()])
    return leaders


def _first_of_group(pairs: Pairs, order: Rows) -> Rows:
    """For each row, the first in this order of all that are linked with it."""
    if not pairs.size:
        return np.arange(len(order))
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(len(order),) * 2)
    groups = connected_components(links, directed=False)[1]
    firsts: Rows = order[np.unique(groups[order], return_index=True)[1]][groups]
    return firsts
