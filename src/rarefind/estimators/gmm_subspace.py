"""GMM-based subspace modeling (paper 1)."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from rarefind.errors import InvalidInputError
from rarefind.estimators.concept_classifier import (
    MOST_CALIBRATION_ROWS,
    ConceptClassifier,
    best_threshold,
    check_both_sides,
    sample_rows,
)
from rarefind.estimators.kernel import reciprocal
from rarefind.estimators.mixture import Partitioner, principal_coordinates
from rarefind.estimators.moments import Moments
from rarefind.estimators.parameters import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    Seed,
    check_parameter,
    draw_seed,
)
from rarefind.estimators.subspace import SubspaceModel, fused_distance, ranking_scores

RARE_BELOW = 1 / 3  # positives for each negative
N_FOLDS = 3


@dataclass(frozen=True, eq=False)
class ConceptModel:
    """One concept's positive models, one for each component, and its negative model."""

    positives: list[SubspaceModel]
    negative: SubspaceModel


class GMMSubspaceClassifier(ConceptClassifier):
    """Ranks rows by how much nearer they are to a concept's subspaces than to the negatives'.

    A Gaussian mixture splits the positives. Each component gives a subspace model of all the
    positives plus that component again, and equation 7 sets their mean chi-square distance against
    the negative model's. The defaults are the published method: see docs/methods/gmm-subspace.md.
    It needs more positives than columns, so prefer `KernelSubspaceClassifier` for embeddings.

    Parameters
    ----------
    n_components : "max", "bic", "aic" or int
        "max" takes as many components as the data allows: each must keep more members than the
        positives have dimensions. An integer is lowered where the data does not allow it, and 1
        gives plain subspace modeling.
    max_components : int
        Bounds the search by "max", "bic" and "aic".
    clustering : "em" or "kmeans"
    replication : float
        How many more times a component's members count in its model.
    fusion : "mean", "nearest" or "weighted"
        Average the distances to all positive models, to the `n_nearest` nearest, or to all with
        weights of their inverse squares.
    n_nearest : int
    min_eigenvalue : float
        Principal components of no more variance are dropped.
    random_state : int, RandomState or None

    Attributes
    ----------
    models_ : list of ConceptModel
    n_components_ : ndarray of shape (n_concepts,)
    thresholds_ : ndarray of shape (n_concepts,)
        Where `predict` cuts equation 7's score. At 0 a rare concept drowns in false matches, so
        one that has under a quarter of the rows gets the cut with the best cross-validated F1.
    """

    def __init__(
        self,
        n_components: int | Literal["max", "bic", "aic"] = "max",
        *,
        max_components: int = 128,
        clustering: Literal["em", "kmeans"] = "em",
        replication: float = 1.0,
        fusion: Literal["mean", "nearest", "weighted"] = "mean",
        n_nearest: int = 1,
        min_eigenvalue: float = 0.001,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.clustering = clustering
        self.replication = replication
        self.fusion = fusion
        self.n_nearest = n_nearest
        self.min_eigenvalue = min_eigenvalue
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit every concept in y from one pass over X, and its own positives.

        A row of weight w counts as w copies in every mean and covariance. The mixture splits the
        distinct rows, leaving out those of weight 0.
        """
        self._check_parameters()
        rows, concepts = self._read(X, y)
        weights = _read_weights(sample_weight, len(rows))
        check_both_sides(concepts[:, weights > 0])
        whole = Moments.of(rows, None if sample_weight is None else weights)
        seed = draw_seed(self.random_state)

        self.models_, thresholds = [], []
        for concept in concepts:
            members, others = (np.flatnonzero(side & (weights > 0)) for side in (concept, ~concept))
            positives = rows[members].astype(np.float64, copy=False)
            components = self._split(positives, seed)
            model = self._model(positives, weights[members], components, whole)
            self.models_.append(model)

            p2n_ratio = weights[members].sum() / weights[others].sum()
            if self._target == "multiclass" or p2n_ratio >= RARE_BELOW:
                thresholds.append(0.0)
                continue
            negatives = rows[sample_rows(others, MOST_CALIBRATION_ROWS, seed)]
            held_out = self._held_out_scores(
                model, positives, weights[members], components, negatives, whole
            )
            thresholds.append(best_threshold(*held_out, p2n_ratio))
        self.thresholds_ = np.array(thresholds)
        return self

    def fit_moments(self, positives: ArrayLike, whole: Moments) -> Self:
        """Fit one concept from its positive rows and the moments of a set that includes them.

        No negative row is read, so `predict` cuts at 0.
        """
        self._check_parameters()
        rows = check_array(positives, dtype=np.float64, ensure_min_samples=0)
        if not 0 < len(rows) < whole.count:
            raise InvalidInputError(
                f"There are no {'negatives' if len(rows) else 'positives'}: {len(rows)} of the "
                f"set's {whole.count:g} rows are positive."
            )
        components = self._split(rows, draw_seed(self.random_state))
        self.models_ = [self._model(rows, np.ones(len(rows)), components, whole)]
        self.n_features_in_ = rows.shape[1]
        self._target, self.classes_, self.thresholds_ = "binary", np.arange(2), np.zeros(1)
        return self

    @property
    def n_components_(self) -> np.ndarray:
        return np.array([len(model.positives) for model in self.models_])

    def _check_parameters(self) -> None:
        check_parameter(self, "n_components", COUNT, ["max", "bic", "aic"])
        check_parameter(self, "max_components", COUNT)
        check_parameter(self, "clustering", choices=["em", "kmeans"])
        check_parameter(self, "replication", NON_NEGATIVE)
        check_parameter(self, "fusion", choices=["mean", "nearest", "weighted"])
        check_parameter(self, "n_nearest", COUNT)
        check_parameter(self, "min_eigenvalue", POSITIVE)

    def _split(self, positives: np.ndarray, seed: int) -> np.ndarray:
        # Copies of a row add nothing to a covariance's rank, so they count as one member.
        distinct, copy_of = np.unique(positives, axis=0, return_inverse=True)
        points = principal_coordinates(distinct, self.min_eigenvalue)
        partitioner = Partitioner(points, self.clustering == "em", seed)
        return partitioner.labels(self.n_components, self.max_components)[copy_of.ravel()]

    def _model(
        self, positives: np.ndarray, weights: np.ndarray, components: np.ndarray, whole: Moments
    ) -> ConceptModel:
        negatives = whole - Moments.of(positives, weights)
        return ConceptModel(
            self._positive_models(positives, weights, components, whole),
            _with_spread(SubspaceModel.from_moments(negatives, self.min_eigenvalue), whole),
        )

    def _positive_models(
        self, positives: np.ndarray, weights: np.ndarray, components: np.ndarray, whole: Moments
    ) -> list[SubspaceModel]:
        masks = components == np.unique(components)[:, None]
        if len(masks) == 1:
            models = [SubspaceModel.from_rows(positives, weights, self.min_eigenvalue)]
        else:
            everyone = Moments.of(positives, weights)
            again = (
                Moments.of(positives[mask], weights[mask]) * self.replication for mask in masks
            )
            models = [
                SubspaceModel.from_moments(everyone + each, self.min_eigenvalue) for each in again
            ]
        return [_with_spread(model, whole) for model in models]

    def _held_out_scores(
        self,
        model: ConceptModel,
        positives: np.ndarray,
        weights: np.ndarray,
        components: np.ndarray,
        negatives: np.ndarray,
        whole: Moments,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores of both sides under positive models that have not seen the rows scored."""
        if len(positives) == 1:
            return np.empty(0), self._score_concept(model, negatives)
        positive_scores, negative_scores = [], []
        for fold in range(min(N_FOLDS, len(positives))):
            kept = np.arange(len(positives)) % N_FOLDS != fold
            refitted = self._positive_models(
                positives[kept], weights[kept], components[kept], whole
            )
            rest = replace(model, positives=refitted)
            positive_scores.append(self._score_concept(rest, positives[~kept]))
            negative_scores.append(self._score_concept(rest, negatives[fold::N_FOLDS]))
        return np.concatenate(positive_scores), np.concatenate(negative_scores)

    def _score_concept(self, model: ConceptModel, X: np.ndarray) -> np.ndarray:
        distances = np.column_stack([each.distances(X) for each in model.positives])
        positive = fused_distance(distances, self.fusion, self.n_nearest)
        return ranking_scores(model.negative.distances(X), positive)

    def _score_block(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([self._score_concept(model, X) for model in self.models_])


def _with_spread(model: SubspaceModel, whole: Moments) -> SubspaceModel:
    """One row has no subspace of its own: measure from it in the whole set's deviations."""
    if not model.is_point:
        return model
    scale = reciprocal(whole.deviation)
    return replace(model, projection=np.diag(scale / np.sqrt(np.count_nonzero(scale) or 1)))


def _read_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weights: np.ndarray = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,) or (weights < 0).any() or not weights.any():
        raise InvalidInputError(
            f"sample_weight must hold {n_rows} weights, none negative and not all zero."
        )
    # Weights count copies, so fractions are scaled up until the lightest row counts once.
    copies: np.ndarray = weights / min(1, weights[weights > 0].min())
    return copies
