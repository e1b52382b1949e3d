"""What a search is ranked from: its stored query and marks, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows
from rarefind.errors import InvalidInputError
from rarefind.estimators.feedback.views import PART, WHOLE, Views
from rarefind.retrieval.corpus import Corpus
from rarefind.store import Box, Example, Mark, SearchRecord, Store

MOTION = "motion"
"""Among a stored example's views, the name of its motion."""
_LEAST_OVERLAP = 0.3


@dataclass(frozen=True, eq=False)
class Query:
    text: Floats | None
    """The vector of a text."""
    example_rows: Rows
    """The examples that are images of the collection."""
    other_examples: Views
    carried: Views
    """The vectors of marks that were made in another collection."""
    carried_relevant: Mask
    carried_origins: np.ndarray

    @property
    def examples(self) -> int:
        return len(self.example_rows) + len(self.other_examples)

    @property
    def is_blank(self) -> bool:
        """Whether the search began with neither a text nor an example."""
        return self.text is None and not self.examples


@dataclass(frozen=True, eq=False)
class MarkSet:
    """The marks that count in a search."""

    rows: Rows
    relevant: Mask
    origins: np.ndarray
    boxes: Mapping[int, tuple[Box, ...]]
    """For some yes rows, the parts of the picture that were meant."""
    drawn: Mapping[int, Floats]
    """The vectors of those boxes, where they are known."""
    authors: Mapping[int, str]

    def __getitem__(self, which: Rows | Mask) -> MarkSet:
        rows, relevant, origins = self.rows[which], self.relevant[which], self.origins[which]
        return replace(self, rows=rows, relevant=relevant, origins=origins)

    @cached_property
    def by_row(self) -> dict[int, bool]:
        return dict(zip(self.rows.tolist(), self.relevant.tolist(), strict=True))

    @cached_property
    def is_drawn(self) -> Mask:
        return np.isin(self.rows, list(self.drawn))


NO_MARKS = MarkSet(np.empty(0, np.int64), np.empty(0, bool), np.empty(0, object), {}, {}, {})


def read_query(store: Store, corpus: Corpus, search: SearchRecord) -> Query:
    """A vector that the user gave counts as a text or as an example, whichever it is like."""
    count, dimensions = corpus.snapshot.vectors.shape
    text, examples, carried = None, [], []
    if count:
        text, examples = search.vector, store.searches.examples(search)
        carried = store.searches.examples(search, carried=True)
    given = [each.vector for each in examples + carried] + ([] if text is None else [text])
    if any(len(vector) != dimensions for vector in given):
        raise InvalidInputError(f"The query does not have the {dimensions} values used here.")
    if text is not None and search.text is None and corpus.spaces.whole.is_like_an_image(text):
        examples, text = [Example(text), *examples], None

    known = store.images.rows_of(each.image for each in examples if each.image)
    rows = {image: row for image, row in known.items() if row < count}
    return Query(
        text,
        np.array([*rows.values()], np.int64),
        given_views([each for each in examples if each.image not in rows], dimensions),
        given_views(carried, dimensions),
        np.array([each.relevant for each in carried], bool),
        np.array([each.origin for each in carried], object),
    )


def given_views(examples: Sequence[Example], dimensions: int) -> Views:
    """A picture from elsewhere is usually a close-up already, so it serves as its own part."""
    own = [{WHOLE: each.vector, PART: each.vector, **each.views} for each in examples]
    motion = np.array([each.pop(MOTION, np.ones(1, np.float32))[0] for each in own], np.float32)
    zeros = np.zeros(dimensions, np.float32)
    vectors = {
        view: np.array([each.get(view, zeros) for each in own], np.float32).reshape(
            len(own), dimensions
        )
        for view in sorted({WHOLE}.union(*own))
    }
    return Views(vectors, motion)


def read_marks(store: Store, corpus: Corpus, search: SearchRecord) -> MarkSet:
    """Oldest first. Marks on absent images still teach, since they are people's work."""
    count = len(corpus.snapshot.present)
    marks = [mark for mark in store.marks.current(search.key) if mark.image < count]
    boxed = [mark for mark in marks if mark.boxes and mark.relevant]
    drawn = {mark.image: _box_vectors(store, corpus, mark) for mark in boxed}
    return MarkSet(
        np.array([mark.image for mark in marks], np.int64),
        np.array([mark.relevant for mark in marks], bool),
        np.array([mark.origin for mark in marks], object),
        {mark.image: mark.boxes for mark in boxed},
        {row: vectors for row, vectors in drawn.items() if len(vectors)},
        {mark.image: mark.author for mark in marks},
    )


def _box_vectors(store: Store, corpus: Corpus, mark: Mark) -> Floats:
    """An imported box has no vector, so it takes that of the stored region most like it."""
    if mark.vectors is not None:
        return mark.vectors
    image = np.array([mark.image])
    regions = corpus.regions_of(image)
    if len(regions) and set(mark.boxes) == set(corpus.contents.close_up_boxes(image)):
        regions = regions[:0]  # The image's own views hold its close-up already.
    overlaps = [_overlaps(box, store.images.boxes(regions)) for box in mark.boxes]
    like = [regions[each.argmax()] for each in overlaps if each.max(initial=0) >= _LEAST_OVERLAP]
    return corpus.regions.vectors[like]


def _overlaps(box: Box, others: Sequence[Box]) -> np.ndarray:
    """Intersection over union."""
    one, many = np.reshape(box, (2, 2)), np.reshape(others, (-1, 2, 2))
    shared = (np.minimum(one[1], many[:, 1]) - np.maximum(one[0], many[:, 0])).clip(0).prod(axis=1)
    areas = (one[1] - one[0]).prod() + (many[:, 1] - many[:, 0]).prod(axis=1)
    overlaps: np.ndarray = shared / (areas - shared)
    return overlaps
