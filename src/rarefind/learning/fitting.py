"""Fitting a model to past searches. `validation` decides how much of each part to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows, spread_rows
from rarefind.estimators.feedback.learned import LearnedModel
from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.regression import Posterior, TrainingSet, regress
from rarefind.estimators.feedback.views import Spaces, Views
from rarefind.estimators.kernel import unit_rows, whitening_matrix
from rarefind.estimators.space import Space

SUBSPACE_SHARE = 0.2
"""The semantic subspace keeps this share of the dimensions."""
PARTNERS = 16
"""Each find is paired with at most this many finds and this many rejects of its search."""
MOST_SUBSPACE_MARKS = 10_000


class Strengths(NamedTuple):
    """How much of each part to use."""

    shrinking: float
    """Quietens the directions in which one search's finds differ."""
    subspace: float
    """The weight of the semantic subspace, set beside the whole vector."""
    trust: float
    """The weight of past searches' prototypes."""


@dataclass(frozen=True, eq=False)
class PastSearch:
    """A search's examples and marks, as the vectors that taught it."""

    key: str
    text: Floats | None
    views: Views
    relevant: Mask
    examples: int
    """How many of the first vectors are the query's."""
    rows: Rows
    """The images that were marked."""
    found: frozenset[int]
    """Those that were marked yes."""

    def centred(self, space: Space) -> Floats:
        return space.centre(self.views.main)

    def posterior(self, spaces: Spaces) -> Posterior:
        training = TrainingSet(spaces.points(self.views), self.relevant)
        return regress(Model.of_text(spaces, None), training)


def constraints(answers: Sequence[Mask]) -> tuple[Rows, Rows]:
    """Similar (yes with yes) and dissimilar (yes with no) pairs among all searches' marks in turn.

    Two no marks say nothing about each other.
    """
    similar, dissimilar, start = [], [], 0
    for relevant in answers:
        yes, no = start + np.flatnonzero(relevant), start + np.flatnonzero(~relevant)
        similar.append(_pairs(yes, np.roll(yes, -1), min(len(yes) // 2, PARTNERS // 2)))
        dissimilar.append(_pairs(yes, no, min(len(no), PARTNERS)))
        start += len(relevant)
    return np.concatenate(similar), np.concatenate(dissimilar)


def _pairs(firsts: Rows, seconds: Rows, count: int) -> Rows:
    """Pair the i-th of `firsts` with `count` of `seconds`, from the i-th on."""
    places = (np.arange(len(firsts))[:, None] + np.arange(count)) % max(len(seconds), 1)
    return np.column_stack([np.repeat(firsts, count), seconds[places.ravel()]])


class LogFit:
    """What some searches teach. The metric's two parts are worked out where the space is white."""

    def __init__(self, searches: Sequence[PastSearch], spaces: Spaces) -> None:
        from rarefind.estimators import SemanticSubspace

        self._searches, self._spaces, space = searches, spaces, spaces.whole
        self._root = np.linalg.cholesky(space.metric.astype(np.float64))
        root = self._root.astype(np.float32)
        self._scatter = np.zeros_like(self._root)
        for start in range(0, len(searches), 64):
            finds = [s.centred(space)[s.relevant] for s in searches[start : start + 64]]
            whitened = unit_rows(np.concatenate(finds) @ root)
            groups = np.split(whitened, np.cumsum([len(group) for group in finds])[:-1])
            offsets = np.concatenate([group - group.mean(axis=0) for group in groups])
            self._scatter += offsets.T @ offsets

        marks = sum(len(search.relevant) for search in searches)
        sample = spread_rows(len(searches), len(searches) * MOST_SUBSPACE_MARKS // marks)
        some = [searches[place] for place in sample]
        similar, dissimilar = constraints([search.relevant for search in some])
        learner = SemanticSubspace(max(1, int(SUBSPACE_SHARE * len(root))), gamma=0.5, beta=0.5)
        whitened = unit_rows(np.concatenate([search.centred(space) for search in some]) @ root)
        self._subspace = learner.fit(whitened, similar=similar, dissimilar=dissimilar).components_

    def model(self, strengths: Strengths) -> LearnedModel:
        transform = self._transform(strengths.shrinking, strengths.subspace)
        spaces, searches = self._spaces.transformed(transform), self._searches
        texts = np.zeros((len(searches), len(transform)), np.float32)
        prototypes = {view: np.zeros_like(texts) for view in spaces.each}
        levels = np.zeros(len(searches), np.float32)
        for place, search in enumerate(searches):
            model = search.posterior(spaces).model
            for view in model.anchors.lengths:
                prototypes[view][place] = model.weights @ model.anchors.units(view)
            own = spaces.measure(Views.of(prototypes)[place : place + 1])
            levels[place] = spaces.kernel(model.anchors[model.known], spaces.duals(own)).mean()
            if search.text is not None:
                texts[place] = unit_rows(search.text)
        keys = np.array([search.key for search in searches], str)
        return LearnedModel(transform, strengths.trust, keys, prototypes, levels, texts)

    def _transform(self, shrinking: float, subspace: float) -> Floats:
        """The map of centred vectors for this much of each change; with neither, the identity."""
        metric = np.eye(len(self._root))
        if shrinking and self._scatter.any():
            whitening = whitening_matrix(self._scatter, 1 / shrinking)
            metric = whitening @ whitening.T
            metric /= np.diag(metric).mean()
        metric += subspace * self._subspace.T @ self._subspace
        reshaped = self._root @ np.linalg.cholesky(metric)
        transform: Floats = np.linalg.solve(self._root.T, reshaped.T).T.astype(np.float32)
        return transform
