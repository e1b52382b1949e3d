"""What `learn` takes from the log, and where a search starts because of it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarefind.common.arrays import Floats
from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.regression import MOST_ANCHORS, TrainingSet
from rarefind.estimators.feedback.views import PART, TEXTURE, WHOLE, ByView, Spaces, Views
from rarefind.estimators.kernel import reciprocal, unit_rows

RESEMBLANCE_FLOOR = 0.5
MOST_PROTOTYPES_USED = 4
SAME_TEXT = 0.97
_PROTOTYPES = {WHOLE: "prototypes", TEXTURE: "texture_prototypes", PART: "part_prototypes"}


@dataclass(frozen=True, eq=False)
class LearnedModel:
    """A better metric, and a prototype for each past search that found something."""

    transform: Floats
    """Applies to centred vectors, so it serves images that are indexed later too."""
    trust: float
    """The weight of the past searches that a new one resembles fully."""
    keys: np.ndarray
    prototypes: ByView
    """The centred point that best stands for each search's model."""
    levels: Floats
    """The mean kernel value between a prototype and its search's own finds."""
    texts: Floats
    """The unit vector of each search's text, or zeros."""

    def as_arrays(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return arrays | {_PROTOTYPES[view]: each for view, each in self.prototypes.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> LearnedModel:
        prototypes = {
            view: arrays.pop(name) for view, name in _PROTOTYPES.items() if name in arrays
        }
        return cls(prototypes=prototypes, **arrays)

    @cached_property
    def token(self) -> str:
        """Names this model by its content."""
        content = b"".join(np.asarray(array).tobytes() for array in self.as_arrays().values())
        return hashlib.sha256(content).hexdigest()[:16]


class Priors:
    """The spaces in which searches are fitted, and the model that each has before its marks."""

    def __init__(self, plain: Spaces, learned: LearnedModel | None) -> None:
        self.spaces = plain.transformed(learned.transform) if learned else plain
        self._learned = learned
        if learned:
            self._prototypes = self.spaces.measure(Views.of(learned.prototypes))
            self._duals = self.spaces.duals(self._prototypes)

    def of(self, text: Floats | None, training: TrainingSet, own_key: str = "") -> Model:
        """The text's model, leaning on any other search that had this text, or under which these
        finds score nearly as well as its own did."""
        model, learned = Model.of_text(self.spaces, text), self._learned
        if learned is None:
            return model
        finds = training.points[np.flatnonzero(training.known)[:MOST_ANCHORS]]
        scales = reciprocal(learned.levels)
        resemblance = (
            self.spaces.kernel(finds, self._duals).sum(axis=0) * scales / max(len(finds), 1)
        )
        if text is not None:
            resemblance[learned.texts @ unit_rows(text) > SAME_TEXT] = 1
        resemblance[learned.keys == own_key] = 0
        shares = np.clip((resemblance - RESEMBLANCE_FLOOR) / (1 - RESEMBLANCE_FLOOR), 0, 1)
        shares[np.argsort(-resemblance, kind="stable")[MOST_PROTOTYPES_USED:]] = 0
        weights = learned.trust * shares * scales / max(1, shares.sum())
        used = np.flatnonzero(weights)
        return model.extended(self._prototypes[used], self._duals[used], weights[used])
