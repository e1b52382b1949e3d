import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rarefind import estimators
from rarefind.estimators import (
    DCA,
    RCA,
    GMMSubspaceClassifier,
    KernelSubspaceClassifier,
    SemanticSubspace,
    Xing,
)


@parametrize_with_checks([getattr(estimators, name)() for name in estimators.__all__])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("classifier", "grid"),
    [
        (GMMSubspaceClassifier(1), {"min_eigenvalue": [1.3, 0.001]}),
        (KernelSubspaceClassifier(), {"n_landmarks": [1, 100]}),
    ],
)
def test_a_grid_search_over_a_pipeline_finds_the_better_classifier(classifier, grid):
    X, y = make_classification(400, 8, n_informative=6, weights=[0.85], class_sep=2, random_state=0)
    pipeline = make_pipeline(StandardScaler(), classifier)
    ((name, values),) = grid.items()
    key = f"{pipeline.steps[-1][0]}__{name}"
    search = GridSearchCV(pipeline, {key: values}, scoring="average_precision", cv=3).fit(X, y)
    assert search.best_params_ == {key: values[-1]}
    assert search.best_score_ > 0.8


@pytest.mark.parametrize("learner", [SemanticSubspace(gamma=1, beta=0), RCA(), DCA(), Xing()])
def test_a_learned_metric_helps_nearest_neighbors_in_a_grid_search(learner, classes_in_noise):
    X, y = classes_in_noise
    pipeline = make_pipeline(learner, KNeighborsClassifier())
    grid = {f"{pipeline.steps[0][0]}__n_components": [1, 2]}
    folds = KFold(3, shuffle=True, random_state=0)
    plain = GridSearchCV(KNeighborsClassifier(), {}, cv=folds).fit(X, y).best_score_
    assert GridSearchCV(pipeline, grid, cv=folds).fit(X, y).best_score_ > plain + 0.1


def test_pairs_reach_a_learner_through_a_pipeline_and_outrank_its_y(classes_in_noise):
    X, y = classes_in_noise
    similar = np.column_stack([np.arange(30), np.arange(30, 60)])
    pipeline = make_pipeline(RCA(), KNeighborsClassifier()).fit(X, y, rca__similar=similar)
    np.testing.assert_allclose(pipeline[0].components_, RCA().fit(X, similar=similar).components_)


def test_the_shared_maths_does_not_import_scikit_learn_or_scipy():
    program = (
        "import sys, rarefind.estimators.kernel, rarefind.estimators.subspace, rarefind.metrics;"
        "print(sorted({'scipy', 'sklearn'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
