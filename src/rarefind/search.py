"""A search: a query, the marks made on it, and the ranking that follows from both."""

import dataclasses
import getpass
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarefind.errors import InvalidInputError
from rarefind.examples import Example, Region, example_vectors, region_vector
from rarefind.filters import Filters, checked_filters, passing_rows
from rarefind.hits import Hit, Hits
from rarefind.indexing.supplied import as_numbers
from rarefind.lookup import ImageName, checked_box, require_rows
from rarefind.store import Box, Mark, SearchRecord, Snapshot
from rarefind.store.searches import now

if TYPE_CHECKING:
    from rarefind.collection import Collection

Images = ImageName | Iterable[ImageName]


def new_search(
    collection: "Collection",
    text: str | None,
    like: Example | Iterable[Example] | None,
    vector: ArrayLike | None,
    filters: Filters,
) -> "Search":
    store, text = collection.store, (text or "").strip() or None
    options = {"filters": checked_filters(store, filters)}
    if text is not None and vector is not None:
        raise InvalidInputError("A vector stands in for a text: give one or the other.")
    query = None if vector is None else _checked_vector(vector, store.settings.get("dimensions"))
    ids, examples = example_vectors(store, collection.encoder, () if like is None else like)
    if text is not None:
        query = collection.encoder.encode_text(text)
    if query is None and examples is None:
        raise InvalidInputError("Give a text, an example picture or a vector to search for.")
    return Search(collection, SearchRecord(text, query, ids, examples, options))


def _checked_vector(vector: ArrayLike, dimensions: int | None) -> NDArray[np.float32]:
    values = as_numbers(vector).astype(np.float32)
    if values.shape not in ((dimensions or values.size,), (1, dimensions or values.size)):
        raise InvalidInputError(
            f"The query has the shape {values.shape}, but vectors here have {dimensions} values."
        )
    if not np.isfinite(values).all() or not values.any():
        raise InvalidInputError("The query vector holds NaN or infinity, or only zeros.")
    return values.ravel()


class Search:
    """Made by `Collection.search` and `Collection.concept`. It is stored once marked or saved."""

    def __init__(
        self, collection: "Collection", record: SearchRecord, filters: dict[str, Any] | None = None
    ) -> None:
        self.collection = collection
        self.record = record
        self.filters = record.options.get("filters", {}) if filters is None else filters
        self._store = collection.store

    def __repr__(self) -> str:
        return f"Search(name={self.name!r}, text={self.text!r}, {len(self.marks)} marks)"

    @property
    def key(self) -> str:
        """Reopens this search through `Collection.concept`, once it is stored."""
        return self.record.key

    @property
    def name(self) -> str | None:
        return None if self.record.deleted else self.record.name

    @property
    def text(self) -> str | None:
        return self.record.text

    def filtered(self, **filters: Unpack[Filters]) -> "Search":
        """The same search and marks, seen through these filters in place of its own."""
        return Search(self.collection, self.record, checked_filters(self._store, filters))

    def save(self, name: str | None = None) -> Self:
        """Store the search, and name or rename it. A search with a name is a concept."""
        with self._store.database.writing():
            self._store.searches.add(self.record)
            if name is not None:
                self._store.searches.set_name(self.key, name)
        self.record = self._store.searches.require(self.key)
        self.collection.refresh()
        return self

    def delete(self) -> None:
        """Free the name and stop learning from the marks. Saving it again undoes this."""
        self._store.searches.delete(self.key)
        self.record = dataclasses.replace(self.record, deleted=True)

    # Marks

    @property
    def marks(self) -> dict[str, bool]:
        marks = self._store.marks.current(self.key)
        ids = self._store.images.ids([mark.image for mark in marks])
        return {image: bool(mark.relevant) for image, mark in zip(ids, marks, strict=True)}

    def mark(
        self,
        yes: Images = (),
        no: Images = (),
        by: str | None = None,
        *,
        clear: Images = (),
        boxes: Mapping[ImageName, Box] | None = None,
    ) -> None:
        """Record answers, all or none, on disk before returning. `by` is the login name by default.

        `clear` withdraws marks. `boxes` says which part of a picture a yes is about.
        """
        answers: dict[int, bool | None] = {}
        for images, answer in (yes, True), (no, False), (clear, None):
            for row in require_rows(self._store, images):
                if answers.setdefault(row, answer) != answer:
                    name = self._store.files.paths([row])[0] or self._store.images.ids([row])[0]
                    raise InvalidInputError(f"{name} was given two different answers at once.")
        regions = self._drawn_regions(boxes or {}, answers)
        author, time = by or getpass.getuser(), now()
        if answers:
            with self._store.database.writing():
                self._store.searches.add(self.record)
                self._store.marks.append(
                    Mark(self.key, row, answer, author, time, *regions.get(row, (None, None)))
                    for row, answer in answers.items()
                )
        self.collection.refresh()

    def unmark(self, images: Images, by: str | None = None) -> None:
        self.mark(clear=images, by=by)

    def _drawn_regions(
        self, boxes: Mapping[ImageName, Box], answers: dict[int, bool | None]
    ) -> dict[int, tuple[Box, NDArray[np.float32]]]:
        regions = {}
        for row, (image, box) in zip(require_rows(self._store, boxes), boxes.items(), strict=True):
            if not answers.get(row):
                raise InvalidInputError(f"{image} has a box, but only a yes can have one.")
            vector = region_vector(self._store, self.collection.encoder, Region(image, box))
            regions[row] = checked_box(box), vector
        return regions

    # Results

    def scores(self) -> NDArray[np.float32]:
        """The exact score of every image, in the order of `Collection.ids`."""
        snapshot = self.collection.snapshot
        marks = self._store.marks.current(self.key)
        return self.collection.scorer.scores(snapshot, self.record, marks)[snapshot.present]

    def top(self, count: int = 20, unmarked: bool = False) -> Hits:
        """The best hits. One marked no never appears, and with `unmarked` nor does a yes."""
        return self._best(count, unmarked, None)

    def suggest(self, count: int = 10, among: Images | None = None) -> Hits:
        """The unmarked hits most worth marking next, perhaps only `among` some images."""
        return self._best(count, True, among)

    def matches(self) -> Hits:
        """The hits judged to be the concept."""
        return Hits(hit for hit in self.top(1000) if hit.mark or hit.probability >= 0.5)

    def _allowed(self, snapshot: Snapshot) -> NDArray[np.bool_]:
        allowed = passing_rows(self._store, snapshot, self.filters)
        for key in self.filters.get("without_concepts", ()):
            matches = self.collection.concept(key).filtered().matches()
            allowed = allowed.copy()
            rows = np.array(require_rows(self._store, [hit.id for hit in matches]), dtype=int)
            allowed[rows[rows < len(allowed)]] = False
        return allowed

    def _best(self, count: int, unmarked: bool, among: Images | None) -> Hits:
        snapshot, marks = self.collection.snapshot, self._store.marks.current(self.key)
        scores = self.collection.scorer.scores(snapshot, self.record, marks)
        answers = {mark.image: mark.relevant for mark in marks}
        rows = np.flatnonzero(self._allowed(snapshot))
        rows = np.setdiff1d(rows, [row for row, yes in answers.items() if unmarked or not yes])
        if among is not None:
            rows = np.intersect1d(rows, require_rows(self._store, among))
        best = (
            rows[np.argsort(-scores[rows.astype(int)], kind="stable")[:count]].astype(int).tolist()
        )
        ids, paths = (
            self._store.images.ids(best),
            self._store.files.paths(best, self.filters.get("folder")),
        )
        return Hits(
            Hit(i, p, float(scores[r]), float(np.clip(scores[r], 0, 1)), answers.get(r))
            for i, p, r in zip(ids, paths, best, strict=True)
        )
