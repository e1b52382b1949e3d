"""Where each image's views are on disk, and how to read them together."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows
from rarefind.estimators.feedback.views import Views, Which
from rarefind.store import Snapshot, Store, Vectors
from rarefind.store.images import BLANK
from rarefind.store.views import ViewRows

NONE = -1


@dataclass(frozen=True, eq=False)
class StoredViews:
    """Those of some images or regions. A cluster's worker can read them too."""

    files: Mapping[str, Vectors]
    rows: Mapping[str, Rows]
    """For each view, every image's row in its file, or NONE."""
    motion: Floats

    def __len__(self) -> int:
        return len(self.motion)

    def __getitem__(self, which: Which) -> StoredViews:
        rows = {view: each[which] for view, each in self.rows.items()}
        return StoredViews(self.files, rows, self.motion[which])

    @cached_property
    def is_still(self) -> Mask:
        return self.motion <= 0.5

    def read(self) -> Views:
        vectors = {view: self.files[view][np.maximum(r, 0)] for view, r in self.rows.items()}
        for view, rows in self.rows.items():
            vectors[view][rows == NONE] = 0
        return Views(vectors, self.motion)


class ViewColumn:
    """One view of a snapshot's images, by the latest row that each has."""

    def __init__(
        self, store: Store, snapshot: Snapshot, name: str, previous: ViewColumn | None
    ) -> None:
        self.vectors = snapshot.views.get(name, Vectors(store.folder, 0, snapshot.vectors.shape[1]))
        start = len(previous.log.images) if previous else 0
        added = store.views.read(name, start, len(self.vectors))
        logs = [previous.log, added] if previous else [added]
        self.log: ViewRows = ViewRows(*(np.concatenate(each) for each in zip(*logs, strict=True)))
        latest = np.full(len(snapshot.present), NONE)
        np.maximum.at(latest, self.log.images, np.arange(len(self.log.images)))
        self.strengths: Floats = np.append(self.log.strengths, np.float32("nan"))[latest]
        self.checksums: Rows = np.append(self.log.checksums, BLANK)[latest]
        zeros = zlib.crc32(np.zeros(self.vectors.shape[1], np.float16).data)
        self.rows: Rows = np.where(np.isin(self.checksums, [BLANK, zeros]), NONE, latest)
        """For each image, NONE unless it has a vector."""
