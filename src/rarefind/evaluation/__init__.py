"""Both papers' comparisons, on a collection's own marks or on any labelled vectors."""

from rarefind.evaluation.report import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
