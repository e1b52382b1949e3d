"""A search: a query, the marks made on it, and the ranking that follows from both."""

import getpass
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rarefind.catalog.encoder import RecordedEncoder
from rarefind.catalog.filters import Filters, checked_filters, rechecked_filters
from rarefind.catalog.lookup import ImageName, ImageNames, checked_box, name_of, require_rows
from rarefind.common.arrays import Floats
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.hits import Hits
from rarefind.indexing.examples import ExampleLike, Region, encode_examples
from rarefind.indexing.supplied import checked_query
from rarefind.media.sources import PathLike
from rarefind.ranking.counts import Accuracy, Remaining
from rarefind.ranking.ranking import ESTIMATORS
from rarefind.ranking.score_sample import Histogram
from rarefind.results import news
from rarefind.results.audits import open_draws, start_audit
from rarefind.results.results import Results
from rarefind.results.searcher import SearcherManager
from rarefind.results.selection import Choice, select
from rarefind.store import Box, Mark, Origin, SearchRecord, Store
from rarefind.store.marks import ORIGINS
from rarefind.store.searches import now
from rarefind.store.views import CLOSE_UP

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from rarefind.exchange.exports import ExportReport, Target


def new_record(
    store: Store,
    encoder: RecordedEncoder,
    text: str | None,
    like: ExampleLike | Iterable[ExampleLike] | None,
    vector: ArrayLike | None,
    filters: Filters,
) -> SearchRecord:
    text, options = (text or "").strip() or None, {"filters": checked_filters(store, filters)}
    if text is not None and vector is not None:
        raise InvalidInputError("A vector stands in for a text: give one or the other.")
    query = None if vector is None else checked_query(vector, store.settings.get("dimensions"))
    examples = encode_examples(store, encoder(), () if like is None else like)
    if text is not None:
        query = encoder().encode_text(text)
    if query is None and not examples:
        raise InvalidInputError("Give a text, an example picture or a vector to search for.")
    return SearchRecord(text, query, examples, options)


class Search:
    """Made by `Collection.search` and `Collection.concept`. It is stored once marked or saved.

    From then on it keeps no state of its own, so any number of them agree.
    """

    def __init__(
        self,
        searchers: SearcherManager,
        encoder: RecordedEncoder,
        record: SearchRecord,
        filters: dict[str, Any] | None = None,
    ) -> None:
        self._searchers, self._store, self._encoder = searchers, searchers.store, encoder
        self._unstored, self._filters = record, filters
        self._offered: dict[int, Origin] = {}
        """The latest suggestions or draws."""

    def __repr__(self) -> str:
        return f"Search(name={self.name!r}, text={self.text!r}, {len(self.marks)} marks)"

    @property
    def key(self) -> str:
        """Reopens this search through `Collection.concept`, once it is stored."""
        return self._unstored.key

    @property
    def name(self) -> str | None:
        return None if (record := self._record()).deleted else record.name

    @property
    def text(self) -> str | None:
        return self._unstored.text

    @property
    def filters(self) -> dict[str, Any]:
        return self._record().filters if self._filters is None else self._filters

    @property
    def estimator(self) -> str:
        return self._record().estimator

    def use(self, estimator: str) -> Self:
        """Rank by "default", or by "gmm-subspace", the published method. A concept keeps this."""
        if estimator not in ESTIMATORS:
            raise InvalidInputError(
                f"There is no estimator named {estimator!r}. There are: {', '.join(ESTIMATORS)}."
            )
        self._set_options(estimator=estimator)
        return self

    @property
    def cutoff(self) -> float:
        """The score from which an unmarked image is a match."""
        return self._results().cutoff

    def set_cutoff(self, score: float | None = None, *, recall: float | None = None) -> None:
        """Choose the cutoff by hand, or with neither value leave it to the marks again.

        With a `recall`, it stays low enough for the matches to probably hold that share.
        """
        if score is not None and recall is not None:
            raise InvalidInputError("Give a cutoff's score or its recall, not both.")
        if score is not None and not np.isfinite(score):
            raise InvalidInputError(f"A cutoff must be a finite score, not {score}.")
        if recall is not None and not 0 < recall <= 1:
            raise InvalidInputError(f"A recall is a share up to 1, such as 0.95, not {recall}.")
        self._set_options(
            cutoff=None if score is None else float(score),
            cutoff_estimator=None if score is None else self._results().ranking.estimator,
            recall=None if recall is None else float(recall),
        )

    def filtered(self, **filters: Unpack[Filters]) -> Search:
        """The same search and marks, seen through these filters in place of its own."""
        return self._through(rechecked_filters(self._store, filters, self._record().filters))

    def narrowed(self, **filters: Unpack[Filters]) -> Search:
        """Likewise, but keeping those of its own filters that these do not name."""
        return self._through(self.filters | checked_filters(self._store, filters))

    def save(self, name: str | None = None) -> Self:
        """Store the search with its filters, undelete it, and perhaps name or rename it.

        A search with a name is a concept.
        """
        with self._store.database.writing():
            self._store.searches.add(self._unstored)
            self._store.searches.set_name(self.key, name)
            self._store.searches.set_options(self.key, filters=self.filters)
        self._filters = None
        self._searchers.refresh()
        return self

    def delete(self) -> None:
        """Free the name and stop learning from the marks. Saving it again undoes this."""
        self._store.searches.delete(self.key)

    # Marks

    @property
    def marks(self) -> dict[str, bool]:
        marks = self._store.marks.current(self.key)
        ids = self._store.images.ids([mark.image for mark in marks])
        return {image: bool(mark.relevant) for image, mark in zip(ids, marks, strict=True)}

    def mark(
        self,
        yes: ImageNames = (),
        no: ImageNames = (),
        by: str | None = None,
        *,
        clear: ImageNames = (),
        boxes: Mapping[ImageName, Box | Sequence[Box]] | None = None,
        origin: Origin | None = None,
        action: str | None = None,
        seen: Mapping[ImageName, str] | None = None,
    ) -> None:
        """Record answers, all or none, on disk before returning. `by` is the login name by default.

        `clear` withdraws marks. `boxes` says which parts of a picture a yes is about. `origin` says
        how the images were chosen, if not from this search's results or suggestions.

        `action` is a key of your own, under which the answers are recorded once and can be undone.
        With it, `seen` may give the version of each mark that you mean to replace: any other stays.
        """
        answers: dict[int, bool | None] = {}
        for images, answer in (yes, True), (no, False), (clear, None):
            for row in require_rows(self._store, images):
                if answers.setdefault(row, answer) != answer:
                    name = name_of(self._store, row)
                    raise InvalidInputError(f"{name} was given two different answers at once.")
        offered = {self._offered.get(row, "results") for row in answers}
        origin = origin or (offered.pop() if len(offered) == 1 else "results")
        if origin not in ORIGINS:
            raise InvalidInputError(f"An origin is one of {', '.join(ORIGINS)}, not {origin!r}.")
        if seen is not None and action is None:
            raise InvalidInputError("`seen` needs an `action`, to record what was left.")
        drawn, author, time = self._drawn(boxes or {}, answers), by or getpass.getuser(), now()
        marks = [
            Mark(self.key, row, answer, author, time, origin, *drawn.get(row, ((), None)))
            for row, answer in answers.items()
        ]
        versions = None if seen is None else dict(self._by_row(seen))
        if marks:
            with self._store.database.writing():
                self._store.searches.add(self._unstored)
                if action is None:
                    self._store.marks.append(marks)
                else:
                    self._store.marks.append_once(action, marks, versions)
        self._searchers.refresh()

    def unmark(self, images: ImageNames, by: str | None = None) -> None:
        self.mark(clear=images, by=by)

    def _by_row[Value](self, values: Mapping[ImageName, Value]) -> Iterable[tuple[int, Value]]:
        return zip(require_rows(self._store, values), values.values(), strict=True)

    def _drawn(
        self, boxes: Mapping[ImageName, Box | Sequence[Box]], answers: dict[int, bool | None]
    ) -> dict[int, tuple[tuple[Box, ...], Floats | None]]:
        drawn = {}
        for row, given in self._by_row(boxes):
            if not answers.get(row):
                name = name_of(self._store, row)
                raise InvalidInputError(f"{name} has a box, but only a yes can have one.")
            several: Any = [given] if len(given) and np.isscalar(given[0]) else given
            own = tuple(map(checked_box, several))
            drawn[row] = own, self._box_vectors(row, own)
        return drawn

    def _box_vectors(self, row: int, boxes: tuple[Box, ...]) -> Floats | None:
        """None leaves the ranking to use the close-up, or the regions most like the boxes."""
        images = self._store.images
        close_ups = [view.box for view in self._store.views.latest(CLOSE_UP, [row]).values()]
        if not set(boxes) <= {*images.boxes(images.regions_of(row)), *close_ups}:
            with suppress(NotFoundError):  # An offline picture must not cost its answer.
                parts = [Region(images.ids([row])[0], box) for box in boxes]
                encoded = encode_examples(self._store, self._encoder(), parts)
                return np.stack([part.vector for part in encoded])
        return None

    # Results

    def scores(self) -> Floats:
        """The exact score of every image, in the order of `Collection.ids`."""
        return self._results().ranking.scores.all()

    def top(self, count: int = 20, unmarked: bool = False) -> Hits:
        """The best hits. One marked no never appears, and with `unmarked` nor does a yes."""
        results = self._results()
        return Hits(results.hits(results.top(count, unmarked=unmarked)))

    def suggest(self, count: int = 10, among: ImageNames | None = None) -> Hits:
        """The unmarked hits most worth marking next, perhaps only `among` some images."""
        results = self._results()
        if among is not None:
            results = results.among(require_rows(self._store, among))
        chosen = results.suggest(count)
        self._offered = dict.fromkeys(chosen.rows.tolist(), "suggestions")
        return Hits(results.hits(chosen))

    def matches(self) -> Hits:
        """The hits judged to be the concept: the yes marks, and the likely unmarked images."""
        results = self._results()
        return Hits(results.hits(results.matches))

    def new(self) -> Hits:
        """The unmarked matches that have arrived since `mark_seen`, or since it was stored."""
        results = self._results()
        return Hits(results.hits(news.new_matches(results)))

    def mark_seen(self) -> None:
        """Say that the matches so far have been looked at. All who use the search share this."""
        news.mark_seen(self._searchers.current, self.key)

    def marked(self, answer: bool | None = None) -> Hits:
        """All marked images, newest first; or those marked yes, or no, best first."""
        results = self._results()
        return Hits(results.hits(results.marked(answer)))

    def doubted(self, count: int = 20) -> Hits:
        """The marks most likely to be slips, each with the probability that the others give it."""
        results = self._results()
        return Hits(results.hits(*results.doubted(count)))

    def remaining(self) -> Remaining:
        """How many matches are still unmarked, with a 90% interval, and whether it is `done`."""
        return self._results().remaining()

    def audit(self, count: int | None = None, *, seed: int | None = None) -> Hits:
        """Unmarked hits drawn at random, at recorded chances. Answer all of them with `mark`.

        While an audit of this size is open, or with no `count`, these are its unanswered hits.
        """
        if count is not None:
            self._store.searches.add(self._unstored)
            start_audit(self._results(), count, seed)
        results = self._results()
        rows = open_draws(results)
        self._offered = dict.fromkeys(rows.tolist(), "audit")
        return Hits(results.hits(results.ranking.scores.of(rows)))

    def accuracy(self) -> Accuracy:
        """The precision and recall of `matches`, with 90% intervals. An audit makes them surer."""
        return self._results().accuracy()

    def histogram(self, bins: int = 40) -> Histogram:
        """How the unmarked images' scores are spread, and where the matches begin."""
        return self._results().histogram(bins)

    # Out

    def export(
        self,
        to: Target,
        *,
        format: str | None = None,
        overwrite: bool = False,
        **choice: Unpack[Choice],
    ) -> ExportReport:
        """Write the matches, or another choice of hits, to a table, an archive or a folder."""
        from rarefind.exchange.exports import export

        selections = [select(self._results(), **choice)]
        return export(selections, to, format, overwrite, by_class=choice.get("negatives", False))

    def to_arrow(self, **choice: Unpack[Choice]) -> pyarrow.Table:
        """The table that `export` writes."""
        from rarefind.exchange.exports.table import whole_table

        return whole_table([select(self._results(), **choice)])

    def to_pandas(self, **choice: Unpack[Choice]) -> pandas.DataFrame:
        from rarefind.exchange.formats.writing import as_pandas

        return as_pandas(self.to_arrow(**choice))

    def write(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save the query and marks to a file, for `Collection.load_concept` elsewhere."""
        from rarefind.exchange.concept_files import write_concept

        write_concept(self._results(), path, overwrite=overwrite)

    def write_audit_report(self, to: Target, *, overwrite: bool = False) -> None:
        """Write the figures of the finished audits as plain text, with their method and limits."""
        from rarefind.exchange.audit_report import audit_report
        from rarefind.exchange.exports.target import opened

        report = audit_report(self._results()).encode(errors="replace")
        with opened(to, overwrite) as file:
            file.write(report)

    def _repr_html_(self) -> str:
        return self.top(24)._repr_html_()

    def _record(self) -> SearchRecord:
        return self._store.searches.get(self.key) or self._unstored

    def _results(self) -> Results:
        return self._searchers.current.results(self._record(), self._filters)

    def _through(self, filters: dict[str, Any]) -> Search:
        return Search(self._searchers, self._encoder, self._unstored, filters)

    def _set_options(self, **options: object) -> None:
        self._store.searches.set_options(self.key, **options)
        self._unstored.options.update(options)  # Which its filtered forms share.
