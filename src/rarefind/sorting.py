"""A sorting: classes among which every image is shared out. Each class is a concept."""

import getpass
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

from numpy.typing import ArrayLike

from rarefind.catalog.encoder import RecordedEncoder
from rarefind.catalog.filters import Filters, checked_filters
from rarefind.catalog.lookup import ImageName, ImageNames, as_list, require_ids, require_rows
from rarefind.errors import ConflictError, InvalidInputError, NotFoundError
from rarefind.hits import Hits
from rarefind.results.searcher import SearcherManager
from rarefind.results.sorted import NONE, ClassCount, Guess, GuessStack, Label, Sorted
from rarefind.search import Search, new_record
from rarefind.store import Mark, Origin, SearchRecord
from rarefind.store.searches import concept_name, now
from rarefind.store.sortings import SortingRecord

if TYPE_CHECKING:
    from rarefind.exchange.exports import ExportReport, Target
    from rarefind.exchange.exports.target import Export

Description = str | ArrayLike | Search | None
"""A text, a vector, or a search that is to become the class. The default is the class's name."""
Classes = str | Iterable[str] | Mapping[str, Description]
MOST_CLASSES = 1000
PLAIN_TEXT = "a photo"


class Sorting:
    """Made by `Collection.sort` and `Collection.sorting`. It keeps no state of its own."""

    def __init__(
        self,
        searchers: SearcherManager,
        encoder: RecordedEncoder,
        key: str,
        filters: dict[str, Any] | None = None,
    ) -> None:
        self._searchers, self._store, self._encoder = searchers, searchers.store, encoder
        self.key, self._filters = key, filters or {}

    @classmethod
    def make(
        cls, searchers: SearcherManager, encoder: RecordedEncoder, name: str, classes: Classes
    ) -> Self:
        record = searchers.store.sortings.get(name) or SortingRecord(concept_name(name))
        sorting = cls(searchers, encoder, record.key)
        sorting._add(record, classes)
        return sorting

    def __repr__(self) -> str:
        return f"Sorting({self.name!r}, {len(self.classes)} classes)"

    @property
    def name(self) -> str:
        return self._record().name

    @property
    def classes(self) -> list[str]:
        return [each.name or "" for each in self._classes()]

    def filtered(self, **filters: Unpack[Filters]) -> Sorting:
        checked = checked_filters(self._store, filters)
        return Sorting(self._searchers, self._encoder, self.key, checked)

    # Classes

    def add(self, classes: Classes) -> None:
        """Answers stand, but the images that were said to fit no class are sorted again."""
        self._add(self._record(), classes)

    def rename(self, old: str, new: str) -> None:
        self._store.searches.set_name(self._class(old).key, new)

    def merge(self, classes: str | Iterable[str], into: str) -> None:
        """Give one class the images of others, which are then deleted, but can be restored."""
        store, author, time = self._store, getpass.getuser(), now()
        with store.database.writing():
            target = self._class(into).key
            parts = {self._class(name).key for name in as_list(classes)} - {target}
            standing = {mark.image: mark.relevant for mark in store.marks.current(target)}
            for part in parts:
                marks = store.marks.current(part)
                yes = {mark.image for mark in marks if mark.relevant}
                moved = [m for m in marks if m.relevant and not standing.get(m.image)]
                # A no to one half says nothing of the whole.
                unsure = {row for row, relevant in standing.items() if not relevant}
                unsure -= {mark.image for mark in marks} | {*self._sorted().ranking.named.tolist()}
                cleared = (Mark(target, row, None, author, time) for row in unsure)
                store.marks.append([*(mark._replace(search=target) for mark in moved), *cleared])
                standing |= dict.fromkeys(yes, True)
            for part in parts:
                store.searches.delete(part)
            record = self._record()
            merged = {old: target if new in parts else new for old, new in record.merged.items()}
            store.sortings.put(record, merged=merged | dict.fromkeys(parts, target))

    def remove(self, name: str) -> None:
        """Take a class out. It stays a concept, with its marks."""
        with self._store.database.writing():
            record, key = self._record(), self._class(name).key
            self._store.sortings.put(record, concepts=[k for k in record.concepts if k != key])

    def delete(self) -> None:
        """Forget the list of classes. They stay concepts, with their marks."""
        with self._store.database.writing():
            self._store.sortings.remove(self.key)

    # Answers

    def mark(
        self,
        answers: Mapping[ImageName, str | Sequence[str] | None],
        by: str | None = None,
        *,
        origin: Origin = "suggestions",
        action: str | None = None,
        replace: bool = True,
    ) -> None:
        """Give each image its class, a list of them, or None if it fits none.

        That is a yes in those concepts and a no in the others. Without `replace`, an image that has
        been named keeps its answer. `action` is as in `Search.mark`.
        """
        store, author, time = self._store, by or getpass.getuser(), now()
        rows = require_rows(store, list(answers))
        with store.database.writing():
            classes = self._classes()
            given = [[] if own is None else as_list(own) for own in answers.values()]
            keys = {name: self._class(name, classes).key for name in set().union(*given)}
            named = {*(() if replace else self._sorted().ranking.named.tolist())}
            # A yes that is given again keeps its author and its boxes.
            standing = {key: {*store.marks.answers(key)[0].tolist()} for key in keys.values()}
            marks = [
                Mark(each.key, row, each.key in own, author, time, origin)
                for row, names in zip(rows, given, strict=True)
                if row not in named
                for own in [{keys[name] for name in names}]
                for each in classes
                if not (each.key in own and row in standing[each.key])
            ]
            if marks and action:
                store.marks.append_once(action, marks, None)
            else:
                store.marks.append(marks)
        self._searchers.refresh()

    def unmark(self, images: ImageNames, by: str | None = None) -> None:
        rows, author, time = require_rows(self._store, images), by or getpass.getuser(), now()
        self._store.marks.append(
            [Mark(each.key, row, None, author, time) for row in rows for each in self._classes()]
        )

    def undo(self, undone: str, action: str) -> None:
        """Take back whatever is still as the action `undone` left it."""
        self._store.marks.undo(self._record().concepts, undone, action, now())

    # Results

    def suggest(self, count: int = 10, among: ImageNames | None = None) -> Hits[Guess]:
        """The hits most worth naming, each with the `label` that it has for now."""
        found = self._sorted()
        if among is not None:
            found = found.among(require_rows(self._store, among))
        return Hits(found.suggest(count))

    def labels(self) -> dict[str, Label]:
        """Each image's class, a list if it has several, or None. People's answers stand."""
        return self._sorted().labels()

    def counts(self) -> list[ClassCount]:
        """For each class, and last for none: its images, and how many are probably wrong."""
        return self._sorted().counts()

    def unsorted(self) -> Hits[Guess]:
        """The images that fit no class."""
        found = self._sorted()
        return Hits(found.hits(found.everything(NONE)))

    def page(
        self,
        view: str,
        count: int = 60,
        seen: Sequence[str] = (),
        *,
        named: bool = False,
        by_event: bool = False,
    ) -> list[GuessStack]:
        """For a picture browser: a class by its key, least sure first; "unsorted"; or "teach"."""
        found = self._sorted()
        places: dict[str, int | None] = {"teach": None, "unsorted": NONE}
        places |= {each.key: place for place, each in enumerate(found.ranking.classes)}
        if view not in places:
            raise NotFoundError(f"That is no longer a class of {self.name!r}.")
        rows = require_ids(self._store, seen)
        return found.page(places[view], count, rows, named=named, by_event=by_event)

    def frames(self, ids: Sequence[str]) -> list[GuessStack]:
        """For a picture browser: some frames of one event, each by itself."""
        return self._sorted().frames(require_ids(self._store, ids))

    def export(
        self,
        to: Target,
        *,
        unsorted: bool = False,
        format: str | None = None,
        overwrite: bool = False,
    ) -> ExportReport:
        """Write every image with its class, or only the `unsorted`, to a table or to folders."""
        from rarefind.exchange.exports.sortings import FORMATS
        from rarefind.exchange.exports.target import chosen_format

        format = chosen_format(to, format, FORMATS)
        return self.plan_export(format, unsorted=unsorted)().write(to, overwrite)

    def plan_export(self, format: str, *, unsorted: bool) -> Callable[[], Export[ExportReport]]:
        """Settles what `export` would hold now, for a program that writes it later."""
        from rarefind.exchange.exports.sortings import sorting_export

        return partial(sorting_export, self._sorted(), format, unsorted=unsorted)

    def _add(self, record: SortingRecord, classes: Classes) -> None:
        store = self._store
        given = classes if isinstance(classes, Mapping) else dict.fromkeys(as_list(classes))
        described = {concept_name(name): description for name, description in given.items()}
        names = {*described, *(each.name for each in store.sortings.classes(record))}
        if not 0 < len(names) <= MOST_CLASSES:
            raise InvalidInputError(f"A sorting has from 1 to {MOST_CLASSES:,} classes.")
        # Texts are encoded first, so that nobody waits for the catalog meanwhile.
        new = {n: self._query(n, d) for n, d in described.items() if not store.searches.named(n)}
        if any(each.text for each in new.values()) and store.sortings.plain_text is None:
            store.sortings.plain_text = self._encoder().encode_text(PLAIN_TEXT)
        with store.database.writing():
            record = store.sortings.get(record.key) or record
            keys = [self._concept(record, name, new.get(name)) for name in described]
            store.sortings.put(record, concepts=[*dict.fromkeys(record.concepts + keys)])

    def _query(self, name: str, description: Description) -> SearchRecord:
        if isinstance(description, Search):
            return description._record()
        if description is None and not self._encoder().reads_text:
            return SearchRecord()
        if description is None or isinstance(description, str):
            return new_record(self._store, self._encoder, description or name, None, None, {})
        return new_record(self._store, self._encoder, None, None, description, {})

    def _concept(self, sorting: SortingRecord, name: str, query: SearchRecord | None) -> str:
        searches = self._store.searches
        if query and not searches.named(name):
            searches.add(query)
            searches.set_name(query.key, name)
        key = searches.require(name).key
        if (other := self._store.sortings.of_concept(key)) and other.key != sorting.key:
            raise ConflictError(
                f"{name!r} is already a class of {other.name!r}. Take it out there, "
                "or give this class another name."
            )
        return key

    def _record(self) -> SortingRecord:
        return self._store.sortings.require(self.key)

    def _classes(self) -> list[SearchRecord]:
        return self._store.sortings.classes(self._record())

    def _class(self, name: str, classes: list[SearchRecord] | None = None) -> SearchRecord:
        for each in classes or self._classes():
            if concept_name(str(name)) in (each.name, each.key):
                return each
        raise NotFoundError(
            f"{name!r} is not a class of {self.name!r}. Its classes are: {', '.join(self.classes)}."
        )

    def _sorted(self) -> Sorted:
        return self._searchers.current.sorted(self._record(), self._filters)
