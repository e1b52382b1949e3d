"""The allowed images of one snapshot, as groups of like ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows, highest
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.estimators.feedback.groups import group, plain_features
from rarefind.estimators.kernel import unit_rows
from rarefind.retrieval.corpus import Corpus
from rarefind.retrieval.shards import BLOCK_ROWS
from rarefind.store import Store

MOST_GROUPS = 1000
MOST_GROUPED = 2048
"""Any further image joins the nearest group."""
MOST_DRAWN = 20_000
"""The images among which odd ones are sought, and from which sizes are estimated."""
_USUAL = 256


@dataclass(frozen=True)
class Group:
    cover: str
    """The id of the image that stands for it."""
    ids: list[str]
    """The cover, and then the others from the most typical."""


class Overview:
    def __init__(self, corpus: Corpus, allowed: Mask, count: int) -> None:
        if not 0 < count <= MOST_GROUPS:
            raise InvalidInputError(f"An overview has 1 to {MOST_GROUPS:,} groups, not {count:,}.")
        self._corpus, self._allowed = corpus, allowed
        drawn = corpus.images.members.sample(MOST_DRAWN, allowed)
        self._grouped = self._with_odd_ones(drawn)
        points = corpus.images.points(self._grouped)
        self._groups, covers = group(corpus.spaces, points, count)
        self.covers = self._grouped[covers]
        is_in = self._groups == np.arange(len(covers))[:, None]
        self._centres = unit_rows(is_in @ plain_features(corpus.spaces, points))
        self._drawn = self._members(drawn)
        share = np.count_nonzero(allowed) / max(len(drawn), 1)
        self.sizes = [round(share * len(own)) for own in self._drawn]

    def typical(self, number: int, count: int) -> Rows:
        """Quick, since it looks only among the images that were drawn."""
        return self._drawn[number][:count]

    @cached_property
    def members(self) -> list[Rows]:
        rows = np.flatnonzero(self._allowed)
        return self._drawn if len(rows) == sum(map(len, self._drawn)) else self._members(rows)

    def group_of(self, row: int) -> Rows:
        if (found := next((own for own in self.members if row in own), None)) is None:
            raise NotFoundError("That picture is in none of these groups.")
        return found

    def _with_odd_ones(self, drawn: Rows) -> Rows:
        """Half by chance, and half those that are least like the usual."""
        if len(drawn) <= MOST_GROUPED:
            return drawn
        first, rest = np.split(drawn, [MOST_GROUPED // 2])
        # By the third nearest, since a picture or two of an odd kind may be among the usual.
        products = self._products(rest, self._features(first[:_USUAL]))
        likeness = np.concatenate([np.partition(each, -3, axis=1)[:, -3] for each in products])
        return np.concatenate([first, rest[highest(-likeness, MOST_GROUPED - len(first))]])

    def _members(self, rows: Rows) -> list[Rows]:
        if not len(self.covers):
            return []
        rows = np.sort(rows)
        nearest = ((p.argmax(axis=1), p.max(axis=1)) for p in self._products(rows, self._centres))
        groups, likeness = map(np.concatenate, zip(*nearest, strict=True))
        groups[np.searchsorted(rows, self._grouped)] = self._groups
        likeness[np.searchsorted(rows, self.covers)] = np.inf
        order = np.lexsort((-likeness, groups))
        return np.split(rows[order], np.cumsum(np.bincount(groups))[:-1])

    def _products(self, rows: Rows, others: Floats) -> Iterator[Floats]:
        for start in range(0, len(rows), BLOCK_ROWS):
            yield self._features(rows[start : start + BLOCK_ROWS]) @ others.T

    def _features(self, rows: Rows) -> Floats:
        return plain_features(self._corpus.spaces, self._corpus.images.points(rows))


def groups_of(store: Store, overview: Overview) -> list[Group]:
    members = sorted(overview.members, key=len, reverse=True)
    return [Group(ids[0], ids) for ids in map(store.images.ids, members)]
