"""The ranker of searches, as a scikit-learn estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rarefind.common.arrays import Floats, spread_rows
from rarefind.errors import InvalidInputError
from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.regression import TrainingSet, fit_among
from rarefind.estimators.feedback.views import WHOLE, Points, Spaces, Views
from rarefind.estimators.moments import row_blocks
from rarefind.estimators.space import SPACE_SAMPLE, fit_space
from rarefind.metrics import average_precision


class FeedbackRanker(BaseEstimator):  # type: ignore[misc]
    """Ranks a collection by a query and a few marks, as a search does with one view of each image.

    It has no parameters, since it scales its noise by the marks' own leave-one-out error.

    Attributes
    ----------
    model_ : Model
        Its `spaces` are the collection's whitening, and its `weights` are those of its `anchors`.
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        text: ArrayLike | None = None,
        examples: ArrayLike | None = None,
    ) -> Self:
        """X is the whole collection. y is above 0 for a yes, 0 for a no, and -1 for no mark.

        `text` is the vector of a description, and `examples` has a row for each example.
        """
        answers = np.full(len(check_array(X)), -1) if y is None else y
        rows, answers = validate_data(self, X, answers, dtype=np.float32, y_numeric=True)
        shown = rows[:0] if examples is None else self._like_rows(examples, "examples")
        described = None if text is None else self._like_rows(text, "text")[0]
        if described is None and not len(shown) and not (answers > 0).any():
            raise InvalidInputError("Give a text, an example or a yes: y has no class above 0.")

        spaces = Spaces.of({WHOLE: fit_space(rows[spread_rows(len(rows), SPACE_SAMPLE)])})
        points, is_marked = _points(spaces, rows), answers >= 0
        training = TrainingSet(
            Points.join([_points(spaces, shown), points[is_marked]]),
            np.r_[np.ones(len(shown), bool), answers[is_marked] > 0],
            examples=len(shown),
        )
        prior = Model.of_text(spaces, described)
        self.model_ = fit_among(prior, training, points[~is_marked], len(rows))
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """About 0 for an unrelated row and 1 for a clear match. An example or a yes gains 1."""
        check_is_fitted(self)
        rows, model = validate_data(self, X, reset=False, dtype=np.float32), self.model_
        blocks = row_blocks(len(rows), max(rows.shape[1], len(model.weights)))
        return np.concatenate(
            [model.scores(_points(model.spaces, rows[block])) for block in blocks]
        )

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The average precision of the rows that y marks."""
        scores, answers = self.decision_function(X), np.asarray(y)
        return float(average_precision(answers[answers >= 0] > 0, scores[answers >= 0]))

    def _like_rows(self, vectors: ArrayLike, name: str) -> Floats:
        rows: Floats = check_array(np.atleast_2d(vectors), dtype=np.float32, input_name=name)
        if rows.shape[1] != self.n_features_in_:
            raise InvalidInputError(
                f"{name} has {rows.shape[1]} values a row, but X has {self.n_features_in_}."
            )
        return rows


def _points(spaces: Spaces, rows: Floats) -> Points:
    return spaces.points(Views.of({WHOLE: rows}))
