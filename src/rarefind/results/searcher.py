"""Where the store meets ranking: stored searches in, rankings out, and recent ones kept."""

import threading
from collections.abc import Sequence

import numpy as np

from rarefind.errors import InvalidInputError
from rarefind.estimators.feedback.learned import Lesson
from rarefind.estimators.space import Floats
from rarefind.ranking.ranking import Ranking
from rarefind.ranking.training_set import Answers, Query
from rarefind.retrieval.corpus import Gallery
from rarefind.retrieval.point_set import is_large
from rarefind.store import Box, SearchRecord, Snapshot, Store

ESTIMATORS = ("default", "gmm-subspace")
LESSONS = "lessons"
"""The setting that lists the lessons put into use, the present one last."""
_RANKINGS_KEPT = 4
_LEAST_OVERLAP = 0.3


def lesson_file(token: str) -> str:
    return f"lesson-{token}"


def _needs_index(snapshot: Snapshot) -> bool:
    return is_large(snapshot.vectors) or is_large(snapshot.region_vectors)


class Scorer:
    """One for each open collection. Any thread may use it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._gallery: Gallery | None = None
        self._token: str | None = None
        self._rankings: dict[str, tuple[object, Ranking]] = {}

    def update(self, snapshot: Snapshot) -> None:
        """Bring the candidate index up to date now, so that the next search need not wait."""
        if _needs_index(snapshot):
            self.gallery(snapshot)

    def prepare(self, snapshot: Snapshot, token: str | None) -> None:
        """Build the index for a lesson before it is put into use, so that no search waits."""
        if _needs_index(snapshot):
            Gallery(snapshot, self._store.cache, self._lesson(token), None)

    def gallery(self, snapshot: Snapshot) -> Gallery:
        token = (self._store.settings.get(LESSONS) or [None])[-1]
        with self._lock:
            gallery = self._gallery
            if gallery is None or gallery.snapshot is not snapshot or token != self._token:
                lesson = gallery.lesson if gallery and token == self._token else self._lesson(token)
                gallery = Gallery(snapshot, self._store.cache, lesson, gallery)
                self._gallery, self._token, self._rankings = gallery, token, {}
            return gallery

    def _lesson(self, token: str | None) -> Lesson | None:
        """A lesson whose file is lost is simply not used: `learn` makes it again."""
        arrays = None if token is None else self._store.models.load_arrays(lesson_file(token))
        return None if arrays is None else Lesson.from_arrays(arrays)

    def ranking(self, snapshot: Snapshot, record: SearchRecord) -> Ranking:
        gallery = self.gallery(snapshot)
        state = gallery, self._store.marks.last_number(record.key), record.options.get("estimator")
        kept_state, ranking = self._rankings.get(record.key, (None, None))
        if ranking is None or kept_state != state:
            ranking = self.fit(gallery, record)
            with self._lock:
                others = [item for item in self._rankings.items() if item[0] != record.key]
                self._rankings = dict([*others, (record.key, (state, ranking))][-_RANKINGS_KEPT:])
        return ranking

    def fit(self, gallery: Gallery, record: SearchRecord) -> Ranking:
        query, answers = self.query(gallery, record), self.answers(gallery, record)
        published = record.options.get("estimator") == "gmm-subspace"
        return Ranking(gallery, query, answers, record.key, published=published)

    def query(self, gallery: Gallery, record: SearchRecord) -> Query:
        """A vector that the user gave counts as a text or as an example, whichever it is like."""
        count, dimensions = gallery.snapshot.vectors.shape
        given = np.empty((0, dimensions), np.float32)
        if not count:
            return Query(None, given, np.empty(0, np.int64), given, np.empty(0, bool))
        text, carried = record.vector, np.array(record.options.get("carried", []), bool)
        if record.example_vectors is not None:
            given = record.example_vectors
        if given.shape[1] != dimensions or (text is not None and len(text) != dimensions):
            raise InvalidInputError(f"The query does not have the {dimensions} values used here.")
        if text is not None and record.text is None and gallery.space.is_like_an_image(text):
            given = np.vstack([text, given])
            text = None
        known = self._store.images.rows_of(filter(None, record.examples))
        rows = np.array([row for row in known.values() if row < count], np.int64)
        split = len(given) - len(carried)
        return Query(text, given[:split], rows, given[split:], carried)

    def answers(self, gallery: Gallery, record: SearchRecord) -> Answers:
        count = len(gallery.images)
        marks = [mark for mark in self._store.marks.current(record.key) if mark.image < count]
        drawn = {
            mark.image: self._region_at(gallery, mark.image, mark.box)
            if mark.vector is None
            else mark.vector
            for mark in marks
            if mark.box and mark.relevant
        }
        return Answers(
            np.array([mark.image for mark in marks], np.int64),
            np.array([mark.relevant for mark in marks], bool),
            {mark.image: mark.box for mark in marks if mark.box and mark.relevant},
            {row: vector for row, vector in drawn.items() if vector is not None},
        )

    def _region_at(self, gallery: Gallery, image: int, box: Box) -> Floats | None:
        """For an imported box, which has no vector: that of the stored region most like it."""
        regions = gallery.regions_of(np.array([image]))
        overlaps = _overlaps(box, self._store.images.boxes(regions))
        if overlaps.max(initial=0) < _LEAST_OVERLAP:
            return None
        vector: Floats = gallery.regions.vectors[[regions[overlaps.argmax()]]][0]
        return vector


def _overlaps(box: Box, others: Sequence[Box]) -> np.ndarray:
    """Intersection over union."""
    one, many = np.reshape(box, (2, 2)), np.reshape(others, (-1, 2, 2))
    shared = (np.minimum(one[1], many[:, 1]) - np.maximum(one[0], many[:, 0])).clip(0).prod(axis=1)
    areas = (one[1] - one[0]).prod() + (many[:, 1] - many[:, 0]).prod(axis=1)
    overlaps: np.ndarray = shared / (areas - shared)
    return overlaps
