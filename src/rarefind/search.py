"""A search: a query, the marks made on it, and the ranking that follows from both."""

import dataclasses
import getpass
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarefind.catalog.filters import Filters, checked_filters, passing_rows
from rarefind.catalog.lookup import ImageName, checked_box, require_rows
from rarefind.errors import InvalidInputError
from rarefind.hits import Hit, Hits
from rarefind.indexing.examples import Example, Region, example_vectors, region_vector
from rarefind.indexing.supplied import as_numbers
from rarefind.media.sources import PathLike
from rarefind.ranking.calibration import Remaining
from rarefind.ranking.ranking import Ranking
from rarefind.ranking.score_sample import Histogram
from rarefind.results.searcher import ESTIMATORS
from rarefind.retrieval.corpus import WHOLE
from rarefind.retrieval.retrieval import Scored
from rarefind.store import Box, Mark, Rows, SearchRecord, Snapshot
from rarefind.store.searches import now

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from rarefind.collection import Collection
    from rarefind.exchange.exports import Choice, ExportReport, Target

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

    @property
    def estimator(self) -> str:
        return str(self.record.options.get("estimator", "default"))

    def use(self, estimator: str) -> Self:
        """Rank by "default", or by "gmm-subspace", the published method. A concept keeps this."""
        if estimator not in ESTIMATORS:
            raise InvalidInputError(
                f"There is no estimator named {estimator!r}. There are: {', '.join(ESTIMATORS)}."
            )
        self._set_option("estimator", estimator)
        return self

    @property
    def cutoff(self) -> float:
        """The score from which an unmarked image is a match."""
        return self.cutoff_in(self._ranking()[0])

    def set_cutoff(self, score: float | None) -> None:
        """Choose the cutoff by hand, or with None leave it to the marks again."""
        if score is not None and not np.isfinite(score):
            raise InvalidInputError(f"A cutoff must be a finite score, not {score}.")
        self._set_option("cutoff", None if score is None else float(score))

    def _set_option(self, option: str, value: object) -> None:
        self._store.searches.set_option(self.key, option, value)
        self.record = dataclasses.replace(
            self.record, options={**self.record.options, option: value}
        )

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
        ranking, _ = self._ranking()
        return ranking.ordering.scores()[ranking.gallery.snapshot.present]

    def top(self, count: int = 20, unmarked: bool = False) -> Hits:
        """The best hits. One marked no never appears, and with `unmarked` nor does a yes."""
        ranking, allowed = self._ranking()
        return self.hits(ranking, ranking.top(_checked_count(count), allowed, unmarked=unmarked))

    def suggest(self, count: int = 10, among: Images | None = None) -> Hits:
        """The unmarked hits most worth marking next, perhaps only `among` some images."""
        rows = None if among is None else require_rows(self._store, among)
        ranking, allowed = self._ranking()
        if rows is not None:
            allowed = allowed & _mask(rows, len(allowed))
        # Read after the ranking, so that it has at least as many rows.
        events = self.collection.events
        return self.hits(ranking, ranking.suggest(_checked_count(count), allowed, events))

    def matches(self) -> Hits:
        """The hits judged to be the concept: the yes marks, and the likely unmarked images."""
        ranking, allowed = self._ranking()
        return self.hits(ranking, ranking.matches(allowed, self.cutoff_in(ranking)))

    def marked(self, answer: bool | None = None) -> Hits:
        """All marked images, newest first; or those marked yes, or no, best first."""
        ranking, allowed = self._ranking()
        return self.hits(ranking, ranking.marked(answer, allowed))

    def remaining(self) -> Remaining:
        """How many matches are still unmarked, with a 90% interval."""
        ranking, allowed = self._ranking()
        return ranking.remaining(allowed)

    def histogram(self, bins: int = 40) -> Histogram:
        """How the unmarked images' scores are spread, and where the matches begin."""
        ranking, allowed = self._ranking()
        return ranking.histogram(allowed, max(_checked_count(bins), 1), self.cutoff_in(ranking))

    def doubted(self, count: int = 20) -> Hits:
        """The marks most likely to be slips, each with the probability that the others give it."""
        ranking, allowed = self._ranking()
        return self.hits(ranking, *ranking.doubted(_checked_count(count), allowed))

    # Out

    def export(
        self,
        to: "Target",
        *,
        format: str | None = None,
        overwrite: bool = False,
        **choice: Unpack["Choice"],
    ) -> "ExportReport":
        """Write the matches, or another choice of hits, to a table, an archive or a folder."""
        from rarefind.exchange.exports import export

        return export(self.collection, self, to, format=format, overwrite=overwrite, **choice)

    def to_arrow(self, **choice: Unpack["Choice"]) -> "pyarrow.Table":
        """The table that `export` writes."""
        from rarefind.exchange.exports import table

        return table(self.collection, self, **choice)

    def to_pandas(self, **choice: Unpack["Choice"]) -> "pandas.DataFrame":
        from rarefind.exchange.formats.writing import as_pandas

        return as_pandas(self.to_arrow(**choice))

    def write(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save the query and marks to a file, for `Collection.load_concept` elsewhere."""
        from rarefind.exchange.concept_files import write_concept

        write_concept(self, path, overwrite=overwrite)

    def _repr_html_(self) -> str:
        return self.top(24)._repr_html_()

    # Between rows and images

    def _ranking(self) -> tuple[Ranking, NDArray[np.bool_]]:
        snapshot = self.collection.snapshot
        return self.collection.scorer.ranking(snapshot, self.record), self.allowed(snapshot)

    def allowed(self, snapshot: Snapshot) -> NDArray[np.bool_]:
        """Which rows are present and pass the filters."""
        allowed = passing_rows(self._store, snapshot, self.filters)
        for key in self.filters.get("without_concepts", ()):
            other = self.collection.concept(key)
            ranking = self.collection.scorer.ranking(snapshot, other.record)
            matches = ranking.matches(snapshot.present, other.cutoff_in(ranking))
            allowed = allowed & ~_mask(matches.rows, len(allowed))
        return allowed

    def cutoff_in(self, ranking: Ranking) -> float:
        chosen = self.record.options.get("cutoff")
        return ranking.calibration.cutoff if chosen is None else float(chosen)

    def hits(
        self, ranking: Ranking, scored: Scored, probabilities: NDArray[np.float64] | None = None
    ) -> Hits:
        if probabilities is None:
            probabilities = ranking.probabilities(scored)
        regions = np.unique(scored.regions[scored.regions != WHOLE])
        boxes = dict(zip(regions.tolist(), self._store.images.boxes(regions), strict=True))
        rows, drawn = scored.rows.tolist(), ranking.answers.boxes
        shown = map(drawn.get, rows, map(boxes.get, scored.regions.tolist()))
        return Hits(
            map(
                Hit,
                self._store.images.ids(rows),
                self._store.files.paths(rows, self.filters.get("folder")),
                scored.scores.tolist(),
                probabilities.tolist(),
                map(ranking.answers.by_row.get, rows),
                shown,
            )
        )


def _checked_count(count: int) -> int:
    if not isinstance(count, Integral) or count < 0:
        raise InvalidInputError(f"A count must be a whole number from 0, not {count!r}.")
    return int(count)


def _mask(rows: Rows, length: int) -> NDArray[np.bool_]:
    """Rows past `length` were added after the snapshot, and are left out."""
    return np.bincount(np.array(rows, np.int64), minlength=length)[:length] > 0
