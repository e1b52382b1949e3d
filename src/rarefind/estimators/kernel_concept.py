"""One concept's positive models, in a space where the background is N(0, I)."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_score

from rarefind.estimators.graphs import squared_distances

MOST_DIRECTIONS = 8
SMALLEST_MODE = 3
CLEAR_SILHOUETTE = 0.35
TINY = 1e-12


def find_modes(points: np.ndarray, most: int) -> np.ndarray:
    """A mode for each row: the clearest of Ward's clusterings, or one mode if none is clear."""
    best, clearest = np.zeros(len(points), dtype=np.intp), CLEAR_SILHOUETTE
    most = min(most, len(points) // SMALLEST_MODE)
    if most < 2:
        return best
    distances = np.sqrt(squared_distances(points, points))
    np.fill_diagonal(distances, 0)
    tree = hierarchy.ward(squareform(distances, checks=False))
    for count in range(2, most + 1):
        labels = hierarchy.fcluster(tree, count, criterion="maxclust") - 1
        if labels.max() == 0 or np.bincount(labels).min() < SMALLEST_MODE:
            break
        if (silhouette := silhouette_score(distances, labels, metric="precomputed")) > clearest:
            best, clearest = labels, silhouette
    return best


@dataclass(frozen=True, eq=False)
class Component:
    """A positive model N(c, I + V'LV), where V holds its leading directions and L their variances.

    A row z has the squared distances d_n = |z|^2 and d_p = |z - c|^2 - |A (z - c)|^2, where
    A = sqrt(L / (1 + L)) V. Its score (d_n - d_p) / |c|^2 is about -1 at the background's centre
    and 1 at c, and needs only z's products with c and A.
    """

    directions: np.ndarray  # c, then the rows of A, all divided by |c|
    at_centre: np.ndarray  # their products with c

    @classmethod
    def fit(cls, centre: np.ndarray, members: np.ndarray, weight: float) -> Component:
        """The members' covariance, times `weight`, widens the background's."""
        offsets = (members - members.mean(axis=0)) * np.sqrt(weight / len(members))
        variances, mixes = np.linalg.eigh(offsets @ offsets.T)
        kept = np.flatnonzero(variances > 1e-9)[-MOST_DIRECTIONS:]
        widening = (mixes[:, kept] / np.sqrt(1 + variances[kept])).T @ offsets
        directions = np.vstack([centre, widening]) / max(np.linalg.norm(centre), TINY)
        return cls(directions, directions @ centre)

    def scores(self, products: np.ndarray) -> np.ndarray:
        """From each row's products with `directions`."""
        widening = products[:, 1:] - self.at_centre[1:]
        along = products[:, 0] / max(self.at_centre[0], TINY)
        scores: np.ndarray = 2 * along - 1 + np.vecdot(widening, widening)
        return scores


@dataclass(frozen=True, eq=False)
class Modes:
    """A concept's modes, found in a sample of its positives."""

    positives: np.ndarray  # (n_sampled, n_landmarks)
    masks: np.ndarray  # (n_modes, n_sampled)
    centres: np.ndarray  # (n_modes, n_landmarks)
    shares: np.ndarray  # of all the training rows

    @classmethod
    def of(
        cls, positives: np.ndarray, labels: np.ndarray, centre: np.ndarray, prevalence: float
    ) -> Modes:
        """As in the paper, a mode is centred on all the positives plus its members again.

        `centre` is that of all the positives, and corrects the sample's.
        """
        masks = labels == np.unique(labels)[:, None]
        copies = 1 + masks
        centres = copies @ positives / copies.sum(axis=1, keepdims=True)
        centres += centre - positives.mean(axis=0)
        return cls(positives, masks, centres, prevalence * masks.mean(axis=1))

    def components(self, spread: float) -> list[Component]:
        return [
            Component.fit(centre, self.positives[mask], spread * share)
            for centre, mask, share in zip(self.centres, self.masks, self.shares, strict=True)
        ]

    def left_out_positive_scores(self, n_rows: int) -> np.ndarray:
        leverage = leverages(self.positives, n_rows)
        own_part = (1 + self.masks.T) * leverage[:, None] / (self.shares.sum() + self.shares)
        return self._left_out(self.positives @ self.centres.T - own_part, leverage)

    def left_out_negative_scores(self, negatives: np.ndarray, leverage: np.ndarray) -> np.ndarray:
        return self._left_out(negatives @ self.centres.T, leverage)

    def _left_out(self, products: np.ndarray, leverage: np.ndarray) -> np.ndarray:
        """But for the widening, scores are a ridge regression's: leaving out a row is a formula."""
        along = products / np.maximum(1 - leverage, TINY)[:, None]
        along /= np.maximum(np.vecdot(self.centres, self.centres), TINY)
        scores: np.ndarray = 2 * along.max(axis=1) - 1
        return scores


def leverages(coordinates: np.ndarray, n_rows: int) -> np.ndarray:
    """How far each training row has pulled the background towards itself, from 0 to 1."""
    leverage: np.ndarray = np.vecdot(coordinates, coordinates) / n_rows
    return leverage
