"""A simulated user, who looks for one concept and answers from the labels."""

from collections.abc import Iterator

import numpy as np

from benchmarks.feedback.data import Labelled
from benchmarks.feedback.methods import ROUND, Peer, Rarefind, Start
from rarefind.metrics import average_precision


class User:
    """The seed fixes the example and the wrong answers, so they are the same for every method.

    Only even rows may be marked, unless `markable` says otherwise.
    """

    def __init__(
        self,
        data: Labelled,
        concept: int,
        start: str,
        seed: int = 0,
        noise: float = 0.0,
        markable: np.ndarray | None = None,
    ) -> None:
        random = np.random.default_rng([concept, seed])
        self.truth = data.labels[concept]
        self.markable = np.arange(len(self.truth)) % 2 == 0 if markable is None else markable.copy()
        example = int(random.choice(np.flatnonzero(self.truth & self.markable)))
        self.answers = self.truth ^ (random.random(len(self.truth)) < noise)
        self.start: Start = data.texts[concept] if start == "text" else example
        self.markable[example] = start == "text"

    def rounds(self, method: Peer | Rarefind, marks: int) -> Iterator[np.ndarray]:
        """Yields which images are marked, at the start and after each round."""
        marked = np.zeros_like(self.markable)
        yield marked
        for _ in range(marks // ROUND):
            rows = method.ask(self.markable & ~marked)
            method.tell(rows, self.answers[rows])
            marked[rows] = True
            yield marked

    def finish(self, method: Peer | Rarefind, marks: int) -> np.ndarray:
        *_, marked = self.rounds(method, marks)
        return marked

    def precision(self, scores: np.ndarray) -> float:
        """Average precision on the odd rows, which are never marked."""
        return float(average_precision(self.truth[1::2], scores[1::2]))
