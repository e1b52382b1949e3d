"""Points that stay in memory, and are scored round after round."""

from dataclasses import dataclass
from functools import cached_property, partial

from rarefind.common.arrays import Floats
from rarefind.common.memo import RowMemo
from rarefind.estimators.feedback.views import ByView, Points
from rarefind.estimators.kernel import kernel, reciprocal, steady_products

_ANCHORS_KEPT = 512


@dataclass(frozen=True, eq=False)
class HeldPoints(Points):
    """They keep their kernel to each recent anchor, since a round brings only a few new ones."""

    @classmethod
    def of(cls, points: Points) -> HeldPoints:
        return cls(points.centred, points.lengths)

    def kernels(self, duals: ByView) -> ByView:
        return {
            view: memo.get(duals[view], partial(self._kernel_rows, view)).T
            for view, memo in self._memos.items()
            if view in duals
        }

    @cached_property
    def _memos(self) -> dict[str, RowMemo]:
        return {view: RowMemo(_ANCHORS_KEPT) for view in self.lengths}

    def _kernel_rows(self, view: str, duals: Floats) -> Floats:
        cosines = steady_products(duals, self.centred.vectors[view])
        cosines *= reciprocal(self.lengths[view])
        return kernel(cosines)
