"""Seeded vectors with known concepts, shaped like those of a joint picture and text encoder."""

import numpy as np

from rarefind.metrics import average_precision


def ids(rows):
    return [str(row) for row in rows]


def rows(hits):
    return np.array([int(hit.id) for hit in hits], int)


class World:
    """Each image shows one concept in one setting, and the setting is the more striking."""

    def __init__(self, count=1500, concepts=30, dimensions=64, seed=0):
        self._random = random = np.random.default_rng(seed)
        self._common, self._gap = 2.5 * random.standard_normal((2, dimensions))
        self.directions = random.standard_normal((concepts, dimensions))
        self._settings = 1.2 * random.standard_normal((12, dimensions))
        self.labels = random.integers(concepts, size=count)
        self.vectors = self.pictures(self.labels)

    def pictures(self, labels):
        settings = self._settings[self._random.integers(len(self._settings), size=len(labels))]
        noise = 0.9 * self._random.standard_normal(settings.shape)
        return (self._common + 0.8 * self.directions[labels] + settings + noise).astype(np.float32)

    def text(self, concept):
        """Far from all images, and only roughly right."""
        gap = self._gap - self._common * (self._gap @ self._common) / (self._common @ self._common)
        return self.directions[concept] + 0.5 * self.directions[concept - 1] + 0.3 * gap

    def example(self, concept, which=0):
        return str(np.flatnonzero(self.labels == concept)[which])

    def answer(self, search, concept, rounds):
        for _ in range(rounds):
            asked = rows(search.suggest(10))
            is_match = self.labels[asked] == concept
            search.mark(yes=ids(asked[is_match]), no=ids(asked[~is_match]))
        return search

    def precision(self, search, concept):
        """Average precision on the images that are not marked."""
        unmarked = ~np.isin(np.arange(len(self.labels)), [int(image) for image in search.marks])
        truth = self.labels[unmarked] == concept
        return float(average_precision(truth, search.scores()[: len(unmarked)][unmarked]))
