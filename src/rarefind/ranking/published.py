"""GMM-based subspace modeling as published, for searches that ask for it by name."""

import numpy as np

from rarefind.common.arrays import Floats, Mask
from rarefind.estimators.feedback.views import Points
from rarefind.estimators.moments import Moments
from rarefind.retrieval.corpus import Corpus

PUBLISHED_ESTIMATOR = "gmm-subspace"
FEWEST_POSITIVES = 2


class PublishedScorer:
    """The negatives are all other images, known by the collection's moments less the positives'."""

    linear_proxy = None

    def __init__(self, corpus: Corpus, positives: Floats, is_image: Mask) -> None:
        """`is_image` says which positives are images of the collection. All are centred."""
        from rarefind.estimators import GMMSubspaceClassifier

        whole = corpus.moments() + Moments.of(positives[~is_image])
        # The paper's floor on eigenvalues is meant for columns of about unit variance.
        self._scale = scale = max(float(np.diag(whole.covariance).mean()), 1e-12) ** -0.5
        self._classifier = GMMSubspaceClassifier().fit_moments(
            positives * scale,
            Moments(whole.count, whole.mean * scale, whole.scatter * scale**2),
        )

    def scores(self, points: Points) -> Floats:
        return self._classifier.decision_function(points.centred.main * self._scale).astype(
            np.float32
        )
