"""What `learn` takes from the log: a better metric, and a memory of what was searched for."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarefind.estimators.feedback.model import Model, kernel
from rarefind.estimators.kernel import reciprocal, unit_rows
from rarefind.estimators.space import Floats, Points, Space

RESEMBLANCE_FLOOR = 0.5
MOST_RECALLED = 4
SAME_TEXT = 0.97


@dataclass(frozen=True, eq=False)
class Memory:
    """One row for each past search that found something."""

    keys: np.ndarray
    prototypes: Floats
    """The centred point that best stands for the search's model."""
    levels: Floats
    """The mean kernel value between the prototype and the search's own finds."""
    texts: Floats
    """The unit vector of the search's text, or zeros."""


@dataclass(frozen=True, eq=False)
class Lesson:
    transform: Floats
    """Applies to centred vectors, so it serves images that are indexed later too."""
    memory: Memory
    trust: float
    """The weight of the past searches that a new one resembles fully."""

    def as_arrays(self) -> dict[str, Any]:
        return {"transform": self.transform, "trust": self.trust, **vars(self.memory)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Lesson":
        transform, trust = arrays.pop("transform"), float(arrays.pop("trust"))
        return cls(transform, Memory(**arrays), trust)

    @cached_property
    def token(self) -> str:
        """Names this lesson by its content."""
        digest = hashlib.sha256()
        for array in self.as_arrays().values():
            digest.update(np.asarray(array).tobytes())
        return digest.hexdigest()[:16]


class Recall:
    """A memory in the space where it is used."""

    def __init__(self, memory: Memory, space: Space) -> None:
        self._memory = memory
        self._prototypes = space.measure(memory.prototypes)
        self.duals = space.duals(self._prototypes)

    def weights(self, finds: Points, text: Floats | None = None, own_key: str = "") -> Floats:
        """How far to lean on each past search but this one: not at all, unless it had this text
        or these `finds` score nearly as well under it as its own did."""
        scales = reciprocal(self._memory.levels)
        resemblance = kernel(finds.cosines(self.duals)).sum(axis=0) * scales / max(len(finds), 1)
        if text is not None:
            resemblance[self._memory.texts @ unit_rows(text) > SAME_TEXT] = 1
        resemblance[self._memory.keys == own_key] = 0
        shares = np.clip((resemblance - RESEMBLANCE_FLOOR) / (1 - RESEMBLANCE_FLOOR), 0, 1)
        shares[np.argsort(-resemblance, kind="stable")[MOST_RECALLED:]] = 0
        weights: Floats = shares * scales / max(1, shares.sum())
        return weights

    def added_to(self, model: Model, weights: Floats) -> Model:
        recalled = np.flatnonzero(weights)
        return model.extended(self._prototypes[recalled], self.duals[recalled], weights[recalled])
