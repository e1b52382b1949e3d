"""Paper 1's comparison: each method learns every concept, then ranks held-out rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from rarefind import metrics
from rarefind.estimators import GMMSubspaceClassifier, KernelSubspaceClassifier

MOST_ROWS_FOR_SHARED_KERNEL = 6000


@dataclass(frozen=True, eq=False)
class Labelled:
    """Vectors of shape (n_rows, n_features), and booleans of shape (n_rows, n_concepts)."""

    vectors: np.ndarray
    labels: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> Labelled:
        return Labelled(self.vectors[rows], self.labels[rows])


@dataclass(frozen=True, eq=False)
class Split:
    """Named concepts, with rows to learn them from and rows to rank."""

    concepts: Sequence[str]
    train: Labelled
    test: Labelled

    def only(self, kept: np.ndarray) -> Split:
        """The same rows, with the concepts that a mask keeps."""
        train, test = (
            replace(part, labels=part.labels[:, kept]) for part in (self.train, self.test)
        )
        return Split(list(compress(self.concepts, kept)), train, test)

    def measurable(self) -> Split:
        """Without the concepts that lack a positive or a negative on either side."""
        mixed = [
            part.labels.any(axis=0) & ~part.labels.all(axis=0) for part in (self.train, self.test)
        ]
        return self.only(np.logical_and.reduce(mixed))

    def mapped(self, transformer: BaseEstimator) -> Split:
        """With vectors mapped by a transformer that is fitted on the training rows."""
        transformer.fit(self.train.vectors)
        train, test = (
            replace(part, vectors=transformer.transform(part.vectors))
            for part in (self.train, self.test)
        )
        return Split(self.concepts, train, test)


@dataclass(frozen=True, eq=False)
class Ranking:
    """One method's scores for the test rows, as (n_concepts, n_rows)."""

    scores: np.ndarray
    n_components: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))


Method = Callable[[Split], Ranking]


def all_at_once(classifier: GMMSubspaceClassifier | KernelSubspaceClassifier) -> Method:
    def rank(split: Split) -> Ranking:
        fitted = clone(classifier).fit(split.train.vectors, split.train.labels)
        return Ranking(fitted.decision_function(split.test.vectors).T, fitted.n_components_)

    return rank


def one_by_one(classifier: BaseEstimator) -> Method:
    def scores(split: Split, labels: np.ndarray) -> np.ndarray:
        fitted = clone(classifier).fit(split.train.vectors, labels)
        if hasattr(fitted, "decision_function"):
            return np.asarray(fitted.decision_function(split.test.vectors))
        return np.asarray(fitted.predict_proba(split.test.vectors)[:, 1])

    return lambda split: Ranking(np.array([scores(split, each) for each in split.train.labels.T]))


def rbf_svm(split: Split) -> Ranking:
    """`SVC()`, which is LibSVM. Where the kernel fits in memory, all concepts share it."""
    train = split.train.vectors.astype(np.float64)
    if len(train) > MOST_ROWS_FOR_SHARED_KERNEL:
        return one_by_one(SVC())(split)
    gamma = 1 / (train.shape[1] * train.var() or 1)
    kernels = (
        replace(part, vectors=rbf_kernel(part.vectors.astype(np.float64), train, gamma=gamma))
        for part in (split.train, split.test)
    )
    return one_by_one(SVC(kernel="precomputed"))(Split(split.concepts, *kernels))


GMM, KERNEL = "GMM subspace", "Kernel subspace"
PAPER_PEERS: Mapping[str, Method] = {
    "LibSVM (RBF)": rbf_svm,
    "Logistic regression": one_by_one(LogisticRegression(max_iter=1000)),
    # C4.5's criterion and leaf size. Gini also grows very deep trees on a rare concept.
    "Decision tree": one_by_one(
        DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)
    ),
}
METHODS: Mapping[str, Method] = {
    GMM: all_at_once(GMMSubspaceClassifier()),
    KERNEL: all_at_once(KernelSubspaceClassifier()),
    **PAPER_PEERS,
    "Linear SVM (balanced)": one_by_one(LinearSVC(class_weight="balanced", random_state=0)),
}


class ConceptComparison:
    """How well each method ranks each concept of a split."""

    def __init__(
        self,
        split: Split,
        methods: Mapping[str, Method] = METHODS,
        on_method: Callable[[str], object] = lambda name: None,
    ) -> None:
        self.split = split
        self.rankings = {}
        for name, method in methods.items():
            on_method(name)
            self.rankings[name] = method(split)
        self.average_precisions = {
            name: metrics.average_precision(split.test.labels.T, ranking.scores)
            for name, ranking in self.rankings.items()
        }

    def mean_average_precision(self, method: str) -> float:
        return float(self.average_precisions[method].mean())

    def share_won(self, method: str, rivals: Sequence[str]) -> float:
        """The share of concepts on which a method is best. A tie is shared out."""
        table = np.array(
            [self.average_precisions[name] for name in dict.fromkeys([method, *rivals])]
        )
        is_best = np.isclose(table, table.max(axis=0), rtol=1e-9)
        return float(np.mean(is_best[0] / is_best.sum(axis=0)))

    def roc(self, method: str, concept: int) -> metrics.Roc:
        return metrics.roc(
            self.split.test.labels[:, concept], self.rankings[method].scores[concept]
        )

    def mean_auc(self, method: str) -> float:
        concepts = range(len(self.split.concepts))
        return float(np.mean([self.roc(method, concept).auc for concept in concepts]))
