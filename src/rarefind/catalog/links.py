"""Links between pictures of one event, which are found again only around those that change.

Every link follows from a picture's near neighbours in time or in a hash, so an update gives just
what a fresh start would.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Doubles, Mask, Rows
from rarefind.descriptors import likeness
from rarefind.store import shots
from rarefind.store.database import Database

BURST_GAP_SECONDS = 10
_EARLIER_FRAMES = 4
"""A frame is compared with this many, since an animal may hide the scene or cameras take turns."""
_NEAR_HASHES = 2
_ROWS_AT_ONCE = 16384
_NO_HASH = -1

Pairs = NDArray[np.int64]
"""(2, n) rows."""


@dataclass(frozen=True)
class Links:
    """With what they were found from, for each row. Only a still has a time and hashes."""

    stamps: Rows
    ranks: Rows
    times: Doubles
    hashes: Rows
    bursts: Pairs
    """An earlier frame, and one that follows it."""
    copies: Rows
    """Pairs, with a third row for the column of hashes that found them."""

    @classmethod
    def none(cls) -> Links:
        rows, hashes, pairs, copies = (
            np.empty(shape, np.int64) for shape in (0, (0, likeness.HASHES), (2, 0), (3, 0))
        )
        return cls(rows, rows, np.empty(0), hashes, pairs, copies)

    def updated(self, database: Database) -> Links:
        """Those of the catalog as it is now. Call it within one transaction."""
        stamps, known = shots.stamps(database), len(self.stamps)
        if len(stamps) < known:  # An older catalog has been put back.
            return self.none().updated(database)
        edited = np.flatnonzero(stamps[:known] != self.stamps)
        changed = np.r_[edited, known : len(stamps)].astype(np.int64)
        if not len(changed):
            return self
        now = self._with_rows(database, stamps, changed)
        times = np.r_[self.times[edited], now.times[changed]]
        hashes = np.vstack([self.hashes[edited], now.hashes[changed]])
        return replace(
            now,
            bursts=now._bursts_around(database, changed, times),
            copies=np.hstack(
                [now._copies_around(database, changed, *c) for c in enumerate(hashes.T)]
            ),
        )

    def _with_rows(self, database: Database, stamps: Rows, changed: Rows) -> Links:
        added = len(stamps) - len(self.stamps)
        ranks, times = np.pad(self.ranks, (0, added)), np.pad(self.times, (0, added))
        hashes = np.pad(self.hashes, ((0, added), (0, 0)))
        times[changed], hashes[changed] = np.nan, _NO_HASH
        for start in range(0, len(changed), _ROWS_AT_ONCE):
            stills = shots.stills(database, changed[start : start + _ROWS_AT_ONCE])
            if len(rows := stills.rows):
                ranks[rows], times[rows] = stills.ranks, stills.times
                hashes[rows] = likeness.copy_hashes(stills.sketches)
        return replace(self, stamps=stamps, ranks=ranks, times=times, hashes=hashes)

    def _bursts_around(self, database: Database, changed: Rows, times: Doubles) -> Pairs:
        """Link each frame to the latest before it from its camera, directory and scene."""
        distances = _distance_to_nearest(self.times, times)
        is_due = distances <= BURST_GAP_SECONDS
        is_due[changed] = True
        rows, sites = shots.sites(database, np.flatnonzero(distances <= 2 * BURST_GAP_SECONDS))
        order = np.lexsort((self.ranks[rows], self.times[rows], sites))
        rows, sites = rows[order], sites[order]
        found, waiting = [self.bursts[:, ~is_due[self.bursts[1]]]], np.flatnonzero(is_due[rows])
        for back in range(1, _EARLIER_FRAMES + 1):
            waiting = waiting[waiting >= back]
            gaps = self.times[rows[waiting]] - self.times[rows[waiting - back]]
            waiting = waiting[
                (sites[waiting] == sites[waiting - back]) & (gaps <= BURST_GAP_SECONDS)
            ]
            pairs = rows[np.stack([waiting - back, waiting])]
            is_linked = _judge(database, pairs, likeness.show_one_scene)
            found.append(pairs[:, is_linked])
            waiting = waiting[~is_linked]
        return np.hstack(found)

    def _copies_around(self, database: Database, changed: Rows, column: int, hashes: Rows) -> Rows:
        """Link the near-duplicates in the buckets of these hashes, unless they were taken apart."""
        own = self.hashes[:, column]
        is_due = np.isin(likeness.bucket(own), likeness.bucket(hashes)) & (own != _NO_HASH)
        rows = np.flatnonzero(is_due)
        is_due[changed] = True
        # Among a camera's many like frames, a copy is nearest in time if it has one, else in hash.
        times = np.nan_to_num(self.times[rows], nan=np.inf) if column % 2 else own[rows]
        rows = rows[np.lexsort((self.ranks[rows], own[rows], times, likeness.bucket(own[rows])))]
        found = [self.copies[:2, (self.copies[2] == column) & ~is_due[self.copies[0]]]]
        waiting = np.arange(len(rows))
        for back in range(1, _NEAR_HASHES + 1):
            waiting = waiting[waiting >= back]
            pairs = rows[np.stack([waiting - back, waiting])]
            is_linked = np.equal(*likeness.bucket(own[pairs]))
            is_linked &= ~(np.abs(np.subtract(*self.times[pairs])) > 1)
            is_linked[is_linked] = _judge(database, pairs[:, is_linked], likeness.are_copies)
            found.append(pairs[:, is_linked])
            waiting = waiting[~is_linked]
        return np.pad(np.hstack(found), ((0, 1), (0, 0)), constant_values=column)


def _distance_to_nearest(times: Doubles, others: Doubles) -> Doubles:
    bounds = np.r_[-np.inf, np.unique(others[~np.isnan(others)]), np.inf]
    after = np.searchsorted(bounds, times).clip(1, len(bounds) - 1)
    distances: Doubles = np.minimum(times - bounds[after - 1], bounds[after] - times)
    return distances


def _judge(
    database: Database, pairs: Pairs, test: Callable[[likeness.Sketches, likeness.Sketches], Mask]
) -> Mask:
    verdicts = np.zeros(pairs.shape[1], bool)
    for start in range(0, len(verdicts), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        rows, places = np.unique(pairs[:, part], return_inverse=True)
        colours, details = shots.sketches(database, rows)
        verdicts[part] = test(colours[places], details[places])
    return verdicts
