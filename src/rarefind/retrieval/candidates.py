"""The candidate index: one bit for each dimension of each view, scanned by FAISS.

It only proposes rows for a linear query. Every score that a user sees comes from the vectors.

The bits are the signs of a whitened vector after a random rotation, which treats all directions
alike. A trained quantiser is smaller, but neglects the rare directions where rare things lie.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Floats, Mask, Rows, highest
from rarefind.common.openmp import allow_several_openmps
from rarefind.common.threads import in_parallel
from rarefind.estimators.feedback.model import LinearProxy
from rarefind.estimators.feedback.views import ByView, Points, Spaces
from rarefind.estimators.feedback.weighing import with_motion
from rarefind.estimators.moments import row_blocks
from rarefind.estimators.space import MOST_EMPHASIS, Space
from rarefind.retrieval.stored_views import StoredViews
from rarefind.store.cache import Cache

Bytes = NDArray[np.uint8]

SEGMENT_ROWS = 1 << 18
FEWEST_BITS = 512
SAVE_EVERY = 2048
"""Fewer new rows than this are quicker to encode again than their segment is to save."""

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
    def kept(cls, space: Space, cache: Cache, view: str) -> Rotation:
        return cls(**cache.arrays(f"rotation-{view}", lambda: vars(cls.of(space))))

    @classmethod
    def of(cls, space: Space) -> Rotation:
        root = np.linalg.cholesky(space.metric.astype(np.float64))
        bits = max(FEWEST_BITS, len(root) + -len(root) % 8)
        frame = np.linalg.qr(np.random.default_rng(0).standard_normal((bits, len(root)))).Q.T
        forward, backward = root @ frame, np.linalg.solve(root.T, frame)
        token = np.array(secrets.token_hex(8))
        return cls(token, forward.astype(np.float32), backward.astype(np.float32))


@dataclass(frozen=True, eq=False)
class _Segment:
    """Up to SEGMENT_ROWS rows. It is never changed, so searches need no lock."""

    digests: Rows
    lengths: Floats
    """A column for each view."""
    signs: Bytes
    """Kept only while the segment can still grow."""
    unsaved: int = 0
    scanners: Sequence[Any] = ()
    """A scan knows nothing of motion, so still frames have their own, or they would crowd it."""


class CandidateIndex:
    """Covers all of `stored`. What neither `previous` nor the cache holds is encoded now."""

    def __init__(
        self,
        stored: StoredViews,
        digests: Rows,
        spaces: Spaces,
        cache: Cache,
        previous: CandidateIndex | None,
    ) -> None:
        self._stored, self._digests, self._spaces = stored, digests + stored.is_still, spaces
        self._kind = next(iter(stored.files.values())).folder.name
        self._rotations: dict[str, Rotation] = (
            previous._rotations
            if previous
            else {
                view: Rotation.kept(spaces.each[view], cache, view)
                for view in spaces.centre(stored[:0].read()).vectors
            }
        )
        self._cache = cache.stamped(*(each.token for each in self._rotations.values()))
        kept = previous._segments if previous else []
        self._segments: list[_Segment] = [
            self._completed(number, kept[number] if number < len(kept) else None)
            for number in range(-(-len(stored) // SEGMENT_ROWS))
        ]
        self._lengths = np.concatenate([segment.lengths for segment in self._segments])

    def lengths_of(self, rows: Rows) -> ByView:
        return self._by_view(self._lengths[rows])

    def scan(self, proxy: LinearProxy, count: int, allowed: Mask, sample: Points) -> Rows:
        """About the `count` allowed rows that the proxy ranks highest, best first.

        A scan can only add. But emphasis * (unit . query) exceeds a threshold just when unit .
        query - threshold / emphasis exceeds 0, and the `sample` shows roughly where that lies.
        """
        import faiss

        values = proxy.emphasised(sample)
        place = min(len(values) * count // max(int(np.count_nonzero(allowed)), 1), len(values) - 1)
        threshold = max(float(np.sort(values)[-1 - place]), 0.0)
        queries = [proxy.queries[view][0] @ each.backward for view, each in self._rotations.items()]
        coded = np.concatenate([*queries, np.full(8, -threshold / 8)])
        bitmap = np.packbits(allowed, bitorder="little")
        options = faiss.SearchParametersIVF(sel=faiss.IDSelectorBitmap(bitmap))  # type: ignore[call-arg, arg-type]

        def search(scanner: Any) -> tuple[Floats, Rows]:
            [margins], [rows] = scanner.search(coded[None], count, params=options)
            return margins[rows >= 0], rows[rows >= 0]

        # FAISS gives one query one thread.
        found = in_parallel(search, [each for seg in self._segments for each in seg.scanners])
        margins, rows = map(np.concatenate, zip(*found, strict=True))
        emphasis = proxy.spaces.emphasis(self.lengths_of(rows))
        products = margins + threshold * _INVERSE_EMPHASES[self._levels(self._lengths[rows])]
        scores = with_motion(products * emphasis, self._stored.motion[rows], proxy.change_trust)
        best: Rows = rows[highest(scores, count)]
        return best

    def _by_view(self, lengths: Floats) -> ByView:
        return dict(zip(self._rotations, lengths.T, strict=True))

    def _levels(self, lengths: Floats) -> Bytes:
        emphasis = self._spaces.emphasis(self._by_view(lengths))
        inverses = 1 / np.maximum(emphasis, 1 / _INVERSE_EMPHASES[-1])
        levels = (inverses - _INVERSE_EMPHASES[0]) / (_INVERSE_EMPHASES[1] - _INVERSE_EMPHASES[0])
        rounded: Bytes = levels.round().astype(np.uint8)
        return rounded

    def _completed(self, number: int, known: _Segment | None) -> _Segment:
        """A segment in which each row that is new, or has other views now, is encoded."""
        start, name = number * SEGMENT_ROWS, f"{self._kind}-{number:04}"
        digests = self._digests[start : start + SEGMENT_ROWS]
        if known and np.array_equal(known.digests, digests):
            return known
        if not (known and len(known.signs)):
            saved = self._cache.load(name)
            known = (
                _Segment(**saved) if saved else _Segment(digests[:0], *self._encode(digests[:0]))
            )
        lengths = np.resize(known.lengths, (len(digests), known.lengths.shape[1]))
        signs = np.resize(known.signs, (len(digests), known.signs.shape[1]))
        is_stale, shared = np.ones(len(digests), bool), min(len(digests), len(known.digests))
        is_stale[:shared] = digests[:shared] != known.digests[:shared]
        stale = np.flatnonzero(is_stale)
        for block in row_blocks(len(stale), 8 * signs.shape[1]):
            lengths[stale[block]], signs[stale[block]] = self._encode(start + stale[block])
        is_full, unsaved = len(digests) == SEGMENT_ROWS, known.unsaved + len(stale)
        if unsaved >= (1 if is_full else SAVE_EVERY):
            self._cache.save(name, {"digests": digests, "lengths": lengths, "signs": signs})
            unsaved = 0
        levels, is_still = (
            self._levels(lengths),
            self._stored.is_still[start : start + SEGMENT_ROWS],
        )
        scanners = [
            _scanner(start + own, signs[own], levels[own], views=lengths.shape[1])
            for own in map(np.flatnonzero, (is_still, ~is_still))
            if len(own)
        ]
        return _Segment(
            digests.copy(), lengths, signs[:0].copy() if is_full else signs, unsaved, scanners
        )

    def _encode(self, rows: Rows) -> tuple[Floats, Bytes]:
        centred = self._spaces.centre(self._stored[rows].read()).vectors
        rotated = [centred[view] @ each.forward for view, each in self._rotations.items()]
        lengths = np.column_stack([np.sqrt(np.vecdot(each, each)) for each in rotated])
        return lengths, np.packbits(
            np.hstack([each > 0 for each in rotated]), axis=1, bitorder="little"
        )


def _scanner(rows: Rows, signs: Bytes, levels: Bytes, views: int) -> Any:
    """A FAISS fast-scan index whose 4-bit subquantisers each hold four signs or half a level.

    It is an inverted file of one list. That scans as fast as a flat index, which takes no selector
    in FAISS 1.15, the last for macOS 14.
    """
    allow_several_openmps()
    import faiss

    bits = 8 * signs.shape[1]
    corners = 2.0 * (np.arange(16)[:, None] >> np.arange(4) & 1) - 1
    centroids = np.empty((bits // 4 + 2, 16, 4), np.float32)
    centroids[:-2] = corners / np.sqrt(2 * bits / views / np.pi)  # for unbiased dot products
    centroids[-2:] = _INVERSE_EMPHASES[::2, None]
    one_list = faiss.IndexFlatIP(bits + 8)
    one_list.add(np.zeros((1, one_list.d), np.float32))
    plain = faiss.IndexIVFPQ(one_list, one_list.d, 1, len(centroids), 4, faiss.METRIC_INNER_PRODUCT)
    faiss.copy_array_to_vector(centroids.ravel(), plain.pq.centroids)
    plain.is_trained, plain.by_residual = True, False
    plain.add_sa_codes(np.column_stack([signs, levels // 2 | (levels + 1) // 2 << 4]), rows)
    # Blocks of 64 rows scan twice as fast as the default 32.
    scanner = faiss.IndexIVFPQFastScan(plain, 64)
    # The scanner keeps `plain` alive, but has its own copy of the codes.
    plain.replace_invlists(None)  # type: ignore[arg-type]
    return scanner
