"""Both papers' methods and their baselines, as scikit-learn estimators on plain arrays.

Estimators load on first use, so that the NumPy-only modules beside them (`moments`, `kernel`,
`subspace`) can be imported without paying for scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rarefind.estimators.baselines import DCA, RCA, Euclidean, Mahalanobis
    from rarefind.estimators.feedback.ranker import FeedbackRanker
    from rarefind.estimators.gmm_subspace import GMMSubspaceClassifier
    from rarefind.estimators.kernel_subspace import KernelSubspaceClassifier
    from rarefind.estimators.semantic_subspace import SemanticSubspace
    from rarefind.estimators.xing import Xing

__all__ = [
    "DCA",
    "RCA",
    "Euclidean",
    "FeedbackRanker",
    "GMMSubspaceClassifier",
    "KernelSubspaceClassifier",
    "Mahalanobis",
    "SemanticSubspace",
    "Xing",
]

_MODULES = {
    "DCA": "baselines",
    "RCA": "baselines",
    "Euclidean": "baselines",
    "FeedbackRanker": "feedback.ranker",
    "GMMSubspaceClassifier": "gmm_subspace",
    "KernelSubspaceClassifier": "kernel_subspace",
    "Mahalanobis": "baselines",
    "SemanticSubspace": "semantic_subspace",
    "Xing": "xing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
