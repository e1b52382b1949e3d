"""Groups of like images, made to show as many kinds as they can, however small a kind is."""

import numpy as np

from rarefind.common.arrays import Floats, Rows
from rarefind.estimators.feedback.views import Points, Spaces
from rarefind.estimators.kernel import unit_rows

COVER_ROUNDS = 3


def plain_features(spaces: Spaces, points: Points) -> Floats:
    """The centred views side by side, by their weights but not whitened."""
    shares, vectors = spaces.shares(points.lengths), points.centred.vectors
    return np.hstack([unit_rows(vectors[v]) * np.sqrt(shares[v])[:, None] for v in shares])


def group(spaces: Spaces, points: Points, count: int) -> tuple[Rows, Rows]:
    """Each point's group, from 0, and the point that is each group's cover.

    Images are compared by the neighbours that they share. A lone odd picture then joins its kind,
    and a large kind is not split for its size.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(points) < 2:
        return np.zeros(len(points), np.int64), np.arange(len(points))
    likeness = _likeness(spaces, points)
    neighbours = likeness.clip(0) ** 2
    np.fill_diagonal(neighbours, 0)
    np.fill_diagonal(neighbours, neighbours.max(axis=1) + 1e-6)
    neighbours = unit_rows(neighbours)
    shared = neighbours @ neighbours.T
    distances = np.sqrt(squareform(1 - shared, checks=False).clip(0))
    groups = fcluster(linkage(distances, "ward"), count, "maxclust").astype(np.int64) - 1
    return groups, _covers(shared + likeness, groups)


def _likeness(spaces: Spaces, points: Points) -> Floats:
    """Whitening tells fine kinds apart, but also splits broad ones, so it counts for half."""
    plain, still = plain_features(spaces, points), 1 - points.centred.motion
    likeness: Floats = (spaces.cosines(points, spaces.duals(points)) + plain @ plain.T) / 2
    # Frames in which nothing passes are one kind, whatever their scene.
    likeness += (1 - likeness) * np.outer(still, still)
    return likeness


def _covers(likeness: Floats, groups: Rows) -> Rows:
    """Typical of its own group, and unlike the other covers."""
    members = [np.flatnonzero(groups == each) for each in range(groups.max() + 1)]
    typical = [likeness[np.ix_(own, own)].mean(axis=1) for own in members]
    covers = np.array([own[each.argmax()] for own, each in zip(members, typical, strict=True)])
    for _ in range(COVER_ROUNDS):
        for number, own in enumerate(members):
            nearest = likeness[np.ix_(own, np.delete(covers, number))].max(axis=1, initial=-2)
            covers[number] = own[(typical[number] / 2 - nearest).argmax()]
    return covers
