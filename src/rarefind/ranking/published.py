"""GMM-based subspace modeling as published, for searches that ask for it by name."""

import numpy as np

from rarefind.common.arrays import Floats, Mask
from rarefind.estimators.moments import Moments
from rarefind.estimators.space import Points
from rarefind.retrieval.corpus import Corpus

PUBLISHED_ESTIMATOR = "gmm-subspace"
FEWEST_POSITIVES = 2


class PublishedScorer:
    """The negatives are all other images, known by the collection's moments less the positives'."""

    linear_proxy = None

    def __init__(self, corpus: Corpus, positives: Points, is_image: Mask) -> None:
        """`is_image` says which positives are whole images present in the collection."""
        from rarefind.estimators import GMMSubspaceClassifier

        whole = corpus.moments() + Moments.of(positives.centred[~is_image])
        # The paper's floor on eigenvalues is meant for columns of about unit variance.
        self._scale = scale = max(float(np.diag(whole.covariance).mean()), 1e-12) ** -0.5
        self._classifier = GMMSubspaceClassifier().fit_moments(
            positives.centred * scale,
            Moments(whole.count, whole.mean * scale, whole.scatter * scale**2),
        )

    def scores(self, points: Points) -> Floats:
        return self._classifier.decision_function(points.centred * self._scale).astype(np.float32)
