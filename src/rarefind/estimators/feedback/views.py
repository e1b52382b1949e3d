"""Images as several named vectors each, and the weighted spaces in which those are compared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows
from rarefind.estimators.kernel import kernel, reciprocal
from rarefind.estimators.space import Space

WHOLE = "whole"
TEXTURE = "texture"
PART = "part"
"""A close-up, a region or a drawn box. A region has no other view."""

VARIED_SPREAD = 0.3
LEAST_WHOLE_SHARE = 0.25
PART_WEIGHT = 0.5
SURVEY_SHARE = 0.25
"""Where fewer pictures than this are from fixed cameras, what changed in them counts for less."""

ByView = Mapping[str, Floats]
"""An array for each view, with a row for each image. One that lacks the view has zeros."""
Which = slice | Rows | Mask


def _taken(arrays: ByView, which: Which) -> ByView:
    return {view: array[which] for view, array in arrays.items()}


def _joined(parts: Sequence[ByView], counts: Sequence[int]) -> ByView:
    shapes = {view: array.shape[1:] for part in parts for view, array in part.items()}
    return {
        view: np.concatenate(
            [
                part[view] if view in part else np.zeros((count, *shape), np.float32)
                for part, count in zip(parts, counts, strict=True)
            ]
        )
        for view, shape in shapes.items()
    }


def _either(first: Floats | None, second: Floats | None) -> Floats:
    """The rows of `first`, or of `second` where those are lacking. One of them is not None."""
    if first is None or second is None:
        return next(each for each in (first, second) if each is not None)
    return np.where(first.any(axis=1, keepdims=True), first, second)


@dataclass(frozen=True, eq=False)
class Views:
    """Some images' vectors."""

    vectors: ByView
    motion: Floats
    """The chance that a fixed camera's frame shows something passing; 1 for any other picture."""

    @classmethod
    def of(cls, vectors: ByView) -> Views:
        return cls(vectors, np.ones(len(next(iter(vectors.values()))), np.float32))

    def __len__(self) -> int:
        return len(self.motion)

    def __getitem__(self, which: Which) -> Views:
        return Views(_taken(self.vectors, which), self.motion[which])

    @staticmethod
    def join(parts: Sequence[Views]) -> Views:
        vectors = _joined([part.vectors for part in parts], [*map(len, parts)])
        return Views(vectors, np.concatenate([part.motion for part in parts]))

    @property
    def main(self) -> Floats:
        """One vector for each: the whole picture's, or a region's own."""
        return _either(self.vectors.get(WHOLE), self.vectors.get(PART))


@dataclass(frozen=True, eq=False)
class Points:
    """Views as spaces see them: centred, and each with its length under its metric."""

    centred: Views
    lengths: ByView

    def __len__(self) -> int:
        return len(self.centred)

    def __getitem__(self, which: Which) -> Points:
        return Points(self.centred[which], _taken(self.lengths, which))

    @staticmethod
    def join(parts: Sequence[Points]) -> Points:
        lengths = _joined([part.lengths for part in parts], [*map(len, parts)])
        return Points(Views.join([part.centred for part in parts]), lengths)

    def units(self, view: str) -> Floats:
        units: Floats = self.centred.vectors[view] * reciprocal(self.lengths[view])[:, None]
        return units

    def products(self, vectors: ByView) -> dict[str, Floats]:
        """In each view that both have, the products of the unit points with some vectors."""
        products = {}
        for view in filter(vectors.__contains__, self.lengths):
            products[view] = self.centred.vectors[view] @ vectors[view].T
            products[view] *= reciprocal(self.lengths[view])[:, None]
        return products

    def kernels(self, duals: ByView) -> ByView:
        return {view: kernel(cosines) for view, cosines in self.products(duals).items()}


@dataclass(frozen=True, eq=False)
class Comparison:
    """Some points against others: a matrix of cosines, or of the kernel, for each view."""

    points: Points
    duals: Points
    values: ByView

    @classmethod
    def by_cosine(cls, points: Points, duals: Points) -> Comparison:
        return cls(points, duals, points.products(duals.centred.vectors))

    @classmethod
    def by_kernel(cls, points: Points, duals: Points) -> Comparison:
        return cls(points, duals, points.kernels(duals.centred.vectors))

    def through_kernel(self) -> Comparison:
        """From cosines."""
        return replace(self, values={view: kernel(each) for view, each in self.values.items()})

    @property
    def likeness(self) -> Floats:
        """The value for the whole pictures, or for the parts where either is a region."""
        whole, part = self.values.get(WHOLE), self.values.get(PART)
        if whole is None or part is None:
            return self._zeros() if whole is part else _either(whole, part)
        ours, theirs = self.points.lengths[WHOLE] > 0, self.duals.lengths[WHOLE] > 0
        return (
            whole if ours.all() and theirs.all() else np.where(ours[:, None] & theirs, whole, part)
        )

    def weighted(self, spaces: Spaces) -> Floats:
        """sum_v sqrt(share_v(x) share_v(y)) value_v(x, y), which keeps a kernel a kernel."""
        if len(spaces.weights) == 1 and self.values:
            return self.values[WHOLE]
        terms = (ours[:, None] * each * theirs for ours, each, theirs in self._factors(spaces))
        return sum(terms, self._zeros())

    def summed(self, spaces: Spaces, weights: Floats) -> Floats:
        """`weighted(spaces) @ weights`, without making that matrix."""
        terms = (ours * (each @ (theirs * weights)) for ours, each, theirs in self._factors(spaces))
        return sum(terms, np.zeros(len(self.points), np.float32))

    def _factors(self, spaces: Spaces) -> Iterator[tuple[Floats, Floats, Floats]]:
        ours, theirs = spaces.shares(self.points.lengths), spaces.shares(self.duals.lengths)
        return ((np.sqrt(ours[v]), each, np.sqrt(theirs[v])) for v, each in self.values.items())

    def _zeros(self) -> Floats:
        return np.zeros((len(self.points), len(self.duals)), np.float32)


@dataclass(frozen=True, eq=False)
class Spaces:
    """A space for each view that a collection has, and the weight of each in the kernel."""

    each: Mapping[str, Space]
    weights: Mapping[str, float]
    fixed_share: float
    """Of the pictures, those from fixed cameras."""
    mean_motion: float
    """In those."""

    @classmethod
    def of(
        cls, each: Mapping[str, Space], fixed_share: float = 0, mean_motion: float = 1
    ) -> Spaces:
        """Where the encoder sees one thing in every picture, what differs lies in the texture."""
        weights = {WHOLE: 1.0}
        if TEXTURE in each:
            share = float(np.clip(each[WHOLE].spread / VARIED_SPREAD, LEAST_WHOLE_SHARE, 1))
            weights = {WHOLE: share / (1 + share), TEXTURE: 1 / (1 + share)}
        return cls(each, weights, fixed_share, mean_motion).with_part_share(fixed_share)

    def with_part_share(self, share: float) -> Spaces:
        """With at least the weight that parts earn where this share of the pictures has them."""
        if PART not in self.each:
            return self
        before = self.weights.get(PART, 0)
        weight = max(PART_WEIGHT * min(share / SURVEY_SHARE, 1), before)
        weights = {view: w * (1 - weight) / (1 - before) for view, w in self.weights.items()}
        return replace(self, weights=weights | {PART: weight})

    @property
    def whole(self) -> Space:
        return self.each[WHOLE]

    def centre(self, views: Views) -> Views:
        """A whole picture stands in for a part that it lacks; and the reverse, if need be."""
        vectors = views.vectors if PART in self.each else {**views.vectors, WHOLE: views.main}
        centred = {v: space.centre(vectors[v]) for v, space in self.each.items() if v in vectors}
        if PART in self.each:
            centred[PART] = _either(centred.get(PART), centred.get(WHOLE))
        return Views(centred, views.motion)

    def measure(self, centred: Views) -> Points:
        vectors = {view: each for view, each in centred.vectors.items() if view in self.each}
        lengths = {view: self.each[view].lengths(each) for view, each in vectors.items()}
        return Points(Views(vectors, centred.motion), lengths)

    def points(self, views: Views) -> Points:
        return self.measure(self.centre(views))

    def duals(self, points: Points) -> Points:
        """What other points are multiplied by to get their cosines to these."""
        vectors = {view: self.each[view].duals(points.units(view)) for view in points.lengths}
        return Points(Views(vectors, points.centred.motion), points.lengths)

    def shares(self, lengths: ByView) -> ByView:
        """Each point's weights, over the views that it has."""
        held = {view: np.float32(self.weights[view]) * (each > 0) for view, each in lengths.items()}
        scale = reciprocal(reduce(np.add, held.values()))
        return {view: each * scale for view, each in held.items()}

    def cosines(self, points: Points, duals: Points) -> Floats:
        return Comparison.by_cosine(points, duals).weighted(self)

    def kernel(self, points: Points, duals: Points) -> Floats:
        return Comparison.by_kernel(points, duals).weighted(self)

    def emphasis(self, lengths: ByView) -> Floats:
        shares = self.shares(lengths)
        return reduce(np.add, (shares[v] * self.each[v].emphasis(lengths[v]) for v in lengths))

    def transformed(self, transform: Floats) -> Spaces:
        """A metric learned from pictures' vectors holds for their parts too, but not texture."""
        each = {v: s if v == TEXTURE else s.transformed(transform) for v, s in self.each.items()}
        return replace(self, each=each)
