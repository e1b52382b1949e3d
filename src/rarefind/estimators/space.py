"""The space in which images are compared. It is fitted to the collection, which is the negative
model: what most images share is taken out, and what varies everywhere counts for less.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rarefind.common.arrays import Floats
from rarefind.common.memo import RowMemo
from rarefind.estimators.kernel import fit_whitening, reciprocal, steady_products, unit_rows
from rarefind.estimators.moments import Moments

SPACE_SAMPLE = 6144
"""A space is fitted to at most this many vectors."""
UNEVEN_COLUMNS = 3.0
"""Columns are in different units if their deviations' RMS is this many times their geometric mean.
Embeddings are near 1.1, and the classic descriptors above 5."""
MOST_EMPHASIS = 1.6
MOST_VARIANCE_RATIO = 4.0
_DUALS_KEPT = 1024


@dataclass(frozen=True, eq=False)
class Space:
    """c = unit(x) - mean, with the inner product c' M c.

    M is never applied to the collection during a search. It is applied to the few marked points,
    giving their *duals*, so a cosine costs one dot product once a row's length is known.
    """

    columns: Floats
    """For descriptors, each column's mean and 1 / deviation, as two rows; else no rows."""
    mean: Floats
    metric: Floats
    """M, scaled so that a typical image has length 1."""
    covariance: Floats
    least_alignment: Floats
    """Images have a larger dot product with the mean than this; texts do not."""

    @property
    def spread(self) -> float:
        """The unit vectors' variance: 0.38 for stock photos, and 0.09 for one production line."""
        return 1 - float(self.mean @ self.mean)

    def centre(self, vectors: Floats) -> Floats:
        """Zeros, which stand for no vector, stay zeros."""
        centred = unit_rows(_standardised(vectors, self.columns))
        centred -= self.mean
        doubtful = np.flatnonzero(~vectors[:, :1].any(axis=1))
        centred[doubtful[~vectors[doubtful].any(axis=1)]] = 0
        return centred

    def lengths(self, centred: Floats) -> Floats:
        lengths: Floats = np.sqrt(np.abs(np.vecdot(centred @ self.metric, centred)))
        return lengths

    def duals(self, units: Floats) -> Floats:
        """They are kept, since a search asks for those of its marks in every round."""
        return self._duals.get(units, lambda new: steady_products(new, self.metric))

    @cached_property
    def _duals(self) -> RowMemo:
        return RowMemo(_DUALS_KEPT)

    def emphasis(self, lengths: Floats) -> Floats:
        """How much of its score an image keeps.

        A long embedding shows something distinct, while a short one is a little like everything.
        A long descriptor is only an outlier.
        """
        if len(self.columns):
            return np.ones_like(lengths)
        return np.minimum(lengths, MOST_EMPHASIS)

    def is_like_an_image(self, vector: Floats) -> bool:
        """False for a text's vector, which a joint encoder puts far from all its images."""
        alignment = (self.centre(vector[None])[0] + self.mean) @ self.mean
        return bool(len(self.columns) or alignment >= self.least_alignment)

    def direction(self, text_vector: Floats) -> Floats:
        """t such that c . t is an image's cosine to the text, in deviations above the mean."""
        unit = self.centre(text_vector[None])[0] + self.mean
        scaled: Floats = unit / np.sqrt(max(unit @ self.covariance @ unit, np.float32(1e-12)))
        return scaled

    def transformed(self, transform: Floats) -> Space:
        """The space in which c counts as c @ transform does in this one."""
        metric = transform @ self.metric @ transform.T
        before, after = (np.vdot(m, self.covariance) for m in (self.metric, metric))
        return replace(self, metric=metric * (before / after) if after > 0 else metric)


def fit_space(sample: Floats) -> Space:
    """The space of a small sample stays close to plain cosine similarity."""
    count, dimensions = sample.shape
    if not count:
        zeros, identity = np.zeros(dimensions, np.float32), np.eye(dimensions, dtype=np.float32)
        return Space(sample, zeros, identity, identity, np.array(0, np.float32))
    columns = _column_scales(sample)
    units = unit_rows(_standardised(sample, columns))
    moments = Moments.of(units)
    mean = (moments.mean * count / (count + 2)).astype(np.float32)
    centred = units - mean
    offset = moments.mean - mean
    covariance = (moments.scatter + count * np.outer(offset, offset)) / count

    matrix = fit_whitening(centred, covariance, MOST_VARIANCE_RATIO)
    typical = float(moments.mean @ mean)
    spread = np.sqrt(abs(mean @ moments.covariance @ mean))
    return Space(
        columns=columns,
        mean=mean,
        metric=matrix @ matrix.T,
        covariance=(covariance + 1e-9 * np.eye(dimensions)).astype(np.float32),
        least_alignment=np.array(min(typical - 4 * spread, typical / 2), np.float32),
    )


def _column_scales(sample: Floats) -> Floats:
    deviations = sample.std(axis=0, dtype=np.float64)
    varied = deviations[deviations > 0]
    if not varied.size or np.sqrt(np.mean(varied**2)) < UNEVEN_COLUMNS * np.exp(
        np.log(varied).mean()
    ):
        return np.empty((0, sample.shape[1]), np.float32)
    roots = _signed_roots(sample).astype(np.float64)
    return np.array([roots.mean(axis=0), reciprocal(roots.std(axis=0))], np.float32)


def _signed_roots(vectors: Floats) -> Floats:
    """Histograms and energies are skewed; their roots are nearer to normal."""
    return np.copysign(np.sqrt(np.abs(vectors)), vectors)


def _standardised(vectors: Floats, columns: Floats) -> Floats:
    return (_signed_roots(vectors) - columns[0]) * columns[1] if len(columns) else vectors
