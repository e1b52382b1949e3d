"""Which stored vectors are in the collection, and samples of them that ignore its history."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarefind.common.arrays import Mask, Rows, highest
from rarefind.store import Vectors
from rarefind.store.images import BLANK

MOST_VALUES_HELD = 12_600_000
"""About 16,000 vectors of 768 values. Up to here they are held in memory and all are scored."""
_GOLDEN_STEP = 0x9E3779B1
_ROW_BITS = 31


def fit_in_memory(count: int | np.integer, vectors: Vectors) -> bool:
    return bool(count * max(vectors.shape[1], 256) <= MOST_VALUES_HELD)


@dataclass(frozen=True, eq=False)
class Members:
    """The vectors of one kind: whole pictures, or regions."""

    vectors: Vectors
    present: Mask
    checksums: Rows

    @cached_property
    def rows(self) -> Rows:
        return np.flatnonzero(self.present)

    @property
    def is_large(self) -> bool:
        return not fit_in_memory(len(self.rows), self.vectors)

    def sample(self, count: int, among: Mask | None = None) -> Rows:
        """A fair sample of the present rows, in random order.

        The vectors' checksums draw it. So the same vectors give the same sample wherever their
        rows are, and one more or fewer seldom changes it.
        """
        is_sound = self.present & (self.checksums != BLANK)
        rows = np.flatnonzero(is_sound if among is None else is_sound & among)
        return rows[highest(self._draws[rows], count)]

    def settled(self) -> Mask:
        """The earlier present rows: at least two thirds, rising in steps as more arrive."""
        step = 1 << max(len(self.rows).bit_length() - 2, 0)
        settled = self.present.copy()
        settled[self.rows[len(self.rows) - len(self.rows) % step :]] = False
        return settled

    @cached_property
    def _draws(self) -> Rows:
        """A number for each row: its checksum, moved on for each earlier copy of its vector."""
        ordered = np.sort(self.checksums[self.rows] << _ROW_BITS | self.rows)
        checksums, places = ordered >> _ROW_BITS, np.arange(len(ordered))
        copies = places - np.maximum.accumulate(places * (np.diff(checksums, prepend=0) != 0))
        draws = np.zeros(len(self.present), np.int64)
        draws[ordered % (1 << _ROW_BITS)] = (checksums + copies * _GOLDEN_STEP) % (1 << 32)
        return draws
