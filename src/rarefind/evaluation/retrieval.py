"""Paper 2's comparison: each method learns a metric from a log, then answers example queries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from rarefind import metrics
from rarefind.estimators import DCA, RCA, Euclidean, Mahalanobis, SemanticSubspace, Xing
from rarefind.estimators.baselines import RIDGES
from rarefind.estimators.constraints import read_constraints
from rarefind.estimators.graphs import squared_distances
from rarefind.estimators.holdout import image_folds
from rarefind.estimators.metric_learner import LinearMapping

LOGGED_SHARE, MOST_LOGGED = 0.6, 30
GROUP_SIZE, GROUPS_PER_CONCEPT = 10, 2
N_QUERIES = 500
CUT_OFFS = np.arange(10, 101, 10)

LOG_IMAGES, UNSEEN_IMAGES, UNSEEN_CLASSES = "log images", "unseen images", "unseen classes"


@dataclass(frozen=True, eq=False)
class Gallery:
    """Rows to search among. Two rows are relevant to one another if they share a concept."""

    rows: np.ndarray
    queries: np.ndarray  # places in `rows`
    relevant: np.ndarray  # (n_queries, n_rows); a query is not relevant to itself

    @classmethod
    def draw(cls, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Gallery:
        labels = labels[rows]
        answerable = np.flatnonzero(labels[:, labels.sum(axis=0) > 1].any(axis=1))
        queries = rng.permutation(answerable)[:N_QUERIES]
        relevant = _share_a_concept(labels[queries], labels)
        relevant[np.arange(len(queries)), queries] = False
        return cls(rows, queries, relevant)

    def curves(self, mapped: np.ndarray) -> Curves:
        """Retrieve by Euclidean distance among `mapped[rows]`."""
        points = mapped[self.rows]
        scores = -squared_distances(points[self.queries], points)
        scores[np.arange(len(self.queries)), self.queries] = -np.inf
        precision = metrics.precision_at_k(self.relevant, scores, CUT_OFFS)
        recall = precision * CUT_OFFS / self.relevant.sum(axis=1, keepdims=True)
        return Curves(precision.mean(axis=0), recall.mean(axis=0))


@dataclass(frozen=True, eq=False)
class Curves:
    """Mean precision and recall over queries, at each of `CUT_OFFS`."""

    precision: np.ndarray
    recall: np.ndarray

    def precision_at(self, k: int) -> float:
        return float(self.precision[CUT_OFFS.tolist().index(k)])


@dataclass(frozen=True, eq=False)
class SimulatedLog:
    """A feedback log made from labels as in the paper, and the galleries that it is judged on."""

    rows: np.ndarray
    similar: np.ndarray  # pairs of places in `rows`
    dissimilar: np.ndarray
    galleries: Mapping[str, Gallery]

    @classmethod
    def draw(cls, labels: np.ndarray, seed: int) -> SimulatedLog:
        """Log two groups of ten images, but no more than half, from each of some concepts.

        Images are similar within a group, and dissimilar if they share no concept.
        """
        rng = np.random.default_rng(seed)
        n_logged = min(max(2, round(LOGGED_SHARE * labels.shape[1])), MOST_LOGGED)
        logged = rng.permutation(labels.shape[1])[:n_logged]
        group_of_row = np.full(len(labels), -1)
        for concept in logged:
            free = rng.permutation(np.flatnonzero(labels[:, concept] & (group_of_row < 0)))
            chosen = free[: min(GROUP_SIZE * GROUPS_PER_CONCEPT, len(free) // 2)]
            group_of_row[chosen] = (
                GROUPS_PER_CONCEPT * concept + np.arange(len(chosen)) // GROUP_SIZE
            )

        in_log, of_logged_concept = group_of_row >= 0, labels[:, logged].any(axis=1)
        rows, groups = np.flatnonzero(in_log), group_of_row[in_log]
        masks = {
            LOG_IMAGES: in_log,
            UNSEEN_IMAGES: of_logged_concept & ~in_log,
            UNSEEN_CLASSES: labels.any(axis=1) & ~of_logged_concept,
        }
        galleries = {
            name: Gallery.draw(np.flatnonzero(mask), labels, rng) for name, mask in masks.items()
        }
        return cls(
            rows,
            similar=np.argwhere(np.triu(groups[:, None] == groups, 1)),
            dissimilar=np.argwhere(np.triu(~_share_a_concept(labels[rows], labels[rows]), 1)),
            # Where nothing, or everything, is relevant, every metric scores the same.
            galleries={
                name: gallery
                for name, gallery in galleries.items()
                if 0 < gallery.relevant.sum() < len(gallery.queries) * (len(gallery.rows) - 1)
            },
        )


Learner = Callable[[np.ndarray, SimulatedLog], LinearMapping]


def from_log(learner: LinearMapping) -> Learner:
    return lambda X, log: clone(learner).fit(
        X[log.rows], similar=log.similar, dissimilar=log.dissimilar
    )


def tuned_mahalanobis(X: np.ndarray, log: SimulatedLog) -> LinearMapping:
    """Mahalanobis, with the ridge that does best on held-out images of the log."""
    rows = X[log.rows]
    constraints = read_constraints(len(rows), None, log.similar, log.dissimilar)
    precisions = np.zeros(len(RIDGES))
    for fold in image_folds(rows, constraints, np.random.RandomState(0)):
        fitted = [Mahalanobis(ridge).fit(rows[fold.training]) for ridge in RIDGES]
        precisions += [fold.precisions(each.components_, [X.shape[1]])[0] for each in fitted]
    return Mahalanobis(RIDGES[precisions.argmax()]).fit(rows)


EUCLIDEAN, SEMANTIC = "Euclidean", "Semantic subspace"
LEARNERS: Mapping[str, Learner] = {
    SEMANTIC: from_log(SemanticSubspace()),
    EUCLIDEAN: from_log(Euclidean()),
    "Mahalanobis": tuned_mahalanobis,
    "RCA": from_log(RCA("auto", ridge="auto")),
    "DCA": from_log(DCA("auto", ridge="auto")),
    "Xing": from_log(Xing("auto", ridge="auto", max_pairs=20_000, tol=1e-5)),
}
"""Each is tuned in the same way, on held-out images of the log."""


def compare_metrics(
    X: np.ndarray,
    log: SimulatedLog,
    learners: Mapping[str, Learner] = LEARNERS,
    on_method: Callable[[str], object] = lambda name: None,
) -> dict[str, dict[str, Curves]]:
    """The curves of each method on each gallery, as [gallery][method]."""
    curves: dict[str, dict[str, Curves]] = {gallery: {} for gallery in log.galleries}
    for name, learn in learners.items():
        on_method(name)
        mapped = learn(X, log).transform(X)
        for gallery_name, gallery in log.galleries.items():
            curves[gallery_name][name] = gallery.curves(mapped)
    return curves


def _share_a_concept(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared: np.ndarray = first.astype(np.float32) @ second.T.astype(np.float32) > 0
    return shared
