"""Subspace modeling in a kernel PCA space: the future work of paper 1."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rarefind.estimators.concept_classifier import (
    MOST_CALIBRATION_ROWS,
    ConceptClassifier,
    best_threshold,
    check_both_sides,
    sample_rows,
)
from rarefind.estimators.kernel import SHARPNESS, kernel
from rarefind.estimators.kernel_concept import Modes, find_modes, leverages
from rarefind.estimators.kernel_space import Background, Sphere
from rarefind.estimators.moments import Moments
from rarefind.estimators.parameters import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    Seed,
    check_parameter,
    draw_seed,
)
from rarefind.metrics import p2n_ratio

MOST_POSITIVES = 300
BLOCK_ROWS = 4096
NARROW_SHARPNESS, NARROW_WEIGHT = 5, 0.4


class KernelSubspaceClassifier(ConceptClassifier):
    """Ranks rows by how much nearer they are to a concept than to the background, in kernel PCA.

    The whole training set is the negative model of every concept. A positive model has its own
    centre and a covariance shrunk towards the background's, so one positive is enough. The input
    needs no scaling, and may be descriptors or embeddings. See docs/methods/gmm-subspace.md.

    Parameters
    ----------
    max_components : int
        The most components for a concept whose positives form clear modes. The nearest one scores.
    sharpness : float
        Higher makes the kernel narrower.
    ridge : float
        How little to trust the kernel's weaker principal components.
    spread : float
        The weight of the positives' own covariance, as a multiple of their share of the rows.
    n_landmarks : int
        The kernel is taken to so many random rows, which keeps the cost linear in the rows. A
        smaller training set is handled exactly.
    random_state : int, RandomState or None

    Attributes
    ----------
    n_components_ : ndarray of shape (n_concepts,)
    offsets_ : ndarray of shape (n_concepts,)
        Taken from each concept's scores, so that 0 is the cut with the best leave-one-out F1.
    """

    def __init__(
        self,
        max_components: int = 8,
        *,
        sharpness: float = SHARPNESS,
        ridge: float = 0.6,
        spread: float = 0.03,
        n_landmarks: int = 3000,
        random_state: Seed = 0,
    ) -> None:
        self.max_components = max_components
        self.sharpness = sharpness
        self.ridge = ridge
        self.spread = spread
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit every concept in y from one pass over X, and samples of its rows."""
        self._check_parameters()
        rows, concepts = self._read(X, y)
        check_both_sides(concepts)
        seed = draw_seed(self.random_state)

        sample = sample_rows(np.arange(len(rows)), MOST_CALIBRATION_ROWS, seed)
        landmarks = sample_rows(np.arange(len(rows)), self.n_landmarks, seed + 1)
        self.sphere_ = Sphere.fit(rows[sample].astype(np.float64))
        self.landmarks_ = self.sphere_(rows[landmarks])
        background, centres = self._background_and_centres(rows, concepts)
        sampled = background.coordinates(self._kernel(self.sphere_(rows[sample])))
        leverage = leverages(sampled, len(rows))

        self.components_, offsets = [], []
        for concept, centre in zip(concepts, centres, strict=True):
            members = sample_rows(np.flatnonzero(concept), MOST_POSITIVES, seed)
            points = self.sphere_(rows[members])
            if len(sample) == len(rows):
                positives = sampled[members]
            else:
                positives = background.coordinates(self._kernel(points))
            labels = find_modes(points, self.max_components)
            modes = Modes.of(positives, labels, centre, concept.mean())
            self.components_.append(modes.components(self.spread))
            positive = modes.left_out_positive_scores(len(rows))
            negative = modes.left_out_negative_scores(sampled, leverage)[~concept[sample]]
            offsets.append(best_threshold(positive, negative, float(p2n_ratio(concept))))

        directions = [each.directions for model in self.components_ for each in model]
        self.coefficients_ = background.coefficients(np.vstack(directions))
        self.kernel_mean_ = background.mean
        self.thresholds_ = np.zeros(len(concepts))
        self.offsets_ = self.thresholds_ if self._target == "multiclass" else np.array(offsets)
        return self

    @property
    def n_components_(self) -> np.ndarray:
        return np.array([len(model) for model in self.components_])

    def _check_parameters(self) -> None:
        check_parameter(self, "max_components", COUNT)
        check_parameter(self, "sharpness", POSITIVE)
        check_parameter(self, "ridge", POSITIVE)
        check_parameter(self, "spread", NON_NEGATIVE)
        check_parameter(self, "n_landmarks", COUNT)

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        """The ranker's kernel for a concept's trend, plus a narrow one for close neighbours."""
        cosines = points @ self.landmarks_.T
        values = kernel(cosines, NARROW_SHARPNESS * self.sharpness)
        values *= NARROW_WEIGHT
        values += kernel(cosines, self.sharpness)
        return values

    def _background_and_centres(
        self, X: np.ndarray, concepts: np.ndarray
    ) -> tuple[Background, np.ndarray]:
        """The one pass: the background, and each concept's centre in its coordinates."""
        moments = Moments.empty(len(self.landmarks_))
        sums = np.zeros((len(concepts), len(self.landmarks_)))
        for start in range(0, len(X), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            values = self._kernel(self.sphere_(X[block]))
            moments += Moments.of(values)
            sums += concepts[:, block] @ values
        background = Background.fit(moments, self._kernel(self.landmarks_), self.ridge)
        return background, background.coordinates(sums / concepts.sum(axis=1, keepdims=True))

    def _score_block(self, X: np.ndarray) -> np.ndarray:
        products = (self._kernel(self.sphere_(X)) - self.kernel_mean_) @ self.coefficients_.T
        widths = [len(each.at_centre) for model in self.components_ for each in model]
        parts = iter(np.split(products, np.cumsum(widths)[:-1], axis=1))
        best = [
            np.max([c.scores(next(parts)) for c in model], axis=0) for model in self.components_
        ]
        scores: np.ndarray = np.column_stack(best) - self.offsets_
        return scores
