"""The candidate index: one bit for each dimension of each vector, scanned by FAISS.

It only proposes rows for a linear query. Every score that a user sees comes from the vectors.

The bits are the signs of a whitened vector after a random rotation, which treats all directions
alike. A trained quantiser is smaller, but neglects the rare directions where rare things lie.
"""

import os
import secrets
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Floats, Mask, Rows, highest
from rarefind.estimators.moments import row_blocks
from rarefind.estimators.space import MOST_EMPHASIS, Points, Space
from rarefind.store import Vectors
from rarefind.store.cache import Cache

Bytes = NDArray[np.uint8]

SEGMENT_ROWS = 1 << 18
FEWEST_BITS = 512
SAVE_EVERY = 2048
"""Fewer new rows than this are quicker to encode again than their segment is to save."""

_SCANNERS = ThreadPoolExecutor(max((os.cpu_count() or 1) - 1, 1), "rarefind-scan")
_INVERSE_EMPHASES = np.linspace(1 / MOST_EMPHASIS, 2, 31, dtype=np.float32)
"""The values of 1 / emphasis that a code's last byte can hold, as the sum of its two halves."""


@dataclass(frozen=True, eq=False)
class Rotation:
    token: np.ndarray
    """Names this rotation in the segments that were made with it."""
    forward: Floats
    """Whitens and rotates centred vectors, so that their plain length is the space's."""
    backward: Floats
    """Takes a linear query there, so that its dot products are unchanged."""

    @classmethod
    def of(cls, space: Space) -> "Rotation":
        root = np.linalg.cholesky(space.metric.astype(np.float64))
        bits = max(FEWEST_BITS, len(root) + -len(root) % 8)
        frame = np.linalg.qr(np.random.default_rng(0).standard_normal((bits, len(root)))).Q.T
        forward, backward = root @ frame, np.linalg.solve(root.T, frame)
        token = np.array(secrets.token_hex(8))
        return cls(token, forward.astype(np.float32), backward.astype(np.float32))


@dataclass(frozen=True, eq=False)
class _Segment:
    """Up to SEGMENT_ROWS rows. It is never changed, so searches need no lock."""

    lengths: Floats
    signs: Bytes
    """Kept only while the segment can still grow."""
    saved: int
    scanner: Any = None


class CandidateIndex:
    """Covers all of `vectors`. What neither `previous` nor the cache holds is encoded now."""

    def __init__(
        self, vectors: Vectors, space: Space, cache: Cache, previous: "CandidateIndex | None"
    ) -> None:
        self._vectors, self._space = vectors, space
        self._rotation: Rotation = (
            previous._rotation
            if previous
            else Rotation(**cache.arrays("rotation", lambda: vars(Rotation.of(space))))
        )
        self._cache = cache.stamped(str(self._rotation.token))
        kept = previous._segments if previous else []
        self._segments: list[_Segment] = [
            self._completed(number, kept[number] if number < len(kept) else self._load(number))
            for number in range(-(-len(vectors) // SEGMENT_ROWS))
        ]
        self.lengths = np.concatenate([segment.lengths for segment in self._segments])

    def propose(self, query: Floats, count: int, allowed: Mask, sample: Points) -> Rows:
        """About the `count` allowed rows with the highest emphasis * (unit . query), best first.

        A scan can only add. But that product exceeds a threshold just when unit . query -
        threshold / emphasis exceeds 0, and the `sample` shows roughly where the threshold lies.
        """
        import faiss

        values = self._space.linear_scores(sample, query)
        place = min(len(values) * count // max(int(np.count_nonzero(allowed)), 1), len(values) - 1)
        threshold = max(float(np.sort(values)[-1 - place]), 0.0)
        coded = np.concatenate([query @ self._rotation.backward, np.full(8, -threshold / 8)])

        def scan(number: int) -> tuple[Floats, Rows]:
            start, scanner = number * SEGMENT_ROWS, self._segments[number].scanner
            bitmap = np.zeros(SEGMENT_ROWS // 8, np.uint8)
            packed = np.packbits(allowed[start : start + SEGMENT_ROWS], bitorder="little")
            bitmap[: len(packed)] = packed
            options = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))  # type: ignore[call-arg, arg-type]
            [margins], [rows] = scanner.search(coded[None], count, params=options)
            return margins[rows >= 0], start + rows[rows >= 0]

        # FAISS gives one query one thread. The pool starts on the segments from one end and this
        # thread from the other, so it never waits for a thread that cannot get a core.
        tasks = [_SCANNERS.submit(scan, number) for number in range(1, len(self._segments))]
        own = {0: scan(0)} | {n: scan(n) for n in range(len(tasks), 0, -1) if tasks[n - 1].cancel()}
        found = [own.get(n) or tasks[n - 1].result() for n in range(len(self._segments))]
        margins, rows = map(np.concatenate, zip(*found, strict=True))
        lengths = self.lengths[rows]
        products = margins + threshold * _INVERSE_EMPHASES[self._levels(lengths)]
        return rows[highest(products * self._space.emphasis(lengths), count)]

    def _levels(self, lengths: Floats) -> Bytes:
        inverses = 1 / np.maximum(self._space.emphasis(lengths), 1 / _INVERSE_EMPHASES[-1])
        levels = (inverses - _INVERSE_EMPHASES[0]) / (_INVERSE_EMPHASES[1] - _INVERSE_EMPHASES[0])
        rounded: Bytes = levels.round().astype(np.uint8)
        return rounded

    def _name(self, number: int) -> str:
        return f"{self._vectors.folder.name}-{number:04}"

    def _load(self, number: int) -> _Segment:
        if saved := self._cache.load(self._name(number)):
            return _Segment(saved["lengths"], saved["signs"], len(saved["lengths"]))
        width = self._rotation.forward.shape[1] // 8
        return _Segment(np.empty(0, np.float32), np.empty((0, width), np.uint8), 0)

    def _completed(self, number: int, segment: _Segment) -> _Segment:
        start = number * SEGMENT_ROWS + len(segment.lengths)
        missing = min((number + 1) * SEGMENT_ROWS, len(self._vectors)) - start
        if missing <= 0 and segment.scanner is not None:
            return segment
        parts = [(segment.lengths, segment.signs)]
        for block in row_blocks(missing, self._vectors.shape[1]):
            centred = self._space.centre(self._vectors[start + block.start : start + block.stop])
            rotated = centred @ self._rotation.forward
            signs = np.packbits(rotated > 0, axis=1, bitorder="little")
            parts.append((np.sqrt(np.vecdot(rotated, rotated)), signs))
        lengths, signs = map(np.concatenate, zip(*parts, strict=True))
        is_full, saved = len(lengths) == SEGMENT_ROWS, segment.saved
        if missing > 0 and (is_full or len(lengths) >= saved + SAVE_EVERY):
            self._cache.save(self._name(number), {"lengths": lengths, "signs": signs})
            saved = len(lengths)
        scanner = _scanner(signs, self._levels(lengths))
        return _Segment(lengths, signs[:0].copy() if is_full else signs, saved, scanner)


def _scanner(signs: Bytes, levels: Bytes) -> Any:
    """A FAISS fast-scan index whose 4-bit subquantisers each hold four signs or half a level."""
    import faiss

    bits = 8 * signs.shape[1]
    corners = 2.0 * (np.arange(16)[:, None] >> np.arange(4) & 1) - 1
    centroids = np.empty((bits // 4 + 2, 16, 4), np.float32)
    centroids[:-2] = corners / np.sqrt(2 * bits / np.pi)  # So that dot products are unbiased.
    centroids[-2:] = _INVERSE_EMPHASES[::2, None]
    plain = faiss.IndexPQ(bits + 8, len(centroids), 4, faiss.METRIC_INNER_PRODUCT)
    faiss.copy_array_to_vector(centroids.ravel(), plain.pq.centroids)
    plain.is_trained = True
    plain.add_sa_codes(np.column_stack([signs, levels // 2 | (levels + 1) // 2 << 4]))
    # Blocks of 64 rows scan twice as fast as the default 32.
    return faiss.IndexPQFastScan(plain, 64)  # type: ignore[arg-type]
