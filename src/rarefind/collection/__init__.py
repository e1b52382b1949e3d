"""The collection: the one object through which programs, the commands and the page work."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from numpy.typing import ArrayLike

from rarefind.browsing import Browser
from rarefind.catalog import records
from rarefind.catalog.encoder import RecordedEncoder
from rarefind.catalog.filters import Filters, checked_filters
from rarefind.catalog.lookup import as_list
from rarefind.collection.clocks import ClockMethods
from rarefind.collection.exports import ExportMethods
from rarefind.collection.images import ImageMethods
from rarefind.collection.imports import ImportMethods
from rarefind.collection.watching import WatchMethods
from rarefind.encoders import DEFAULT_ENCODER, load_encoder
from rarefind.errors import NotFoundError
from rarefind.hits import Hits
from rarefind.indexing.examples import ExampleLike
from rarefind.learning import run as learning
from rarefind.media.sources import PathLike
from rarefind.results.overview import Group, groups_of
from rarefind.results.searcher import SearcherManager
from rarefind.results.tags import tag
from rarefind.search import Search, new_record
from rarefind.sorting import Classes, Sorting
from rarefind.store import CATALOG_NAME, SearchRecord, Store

if TYPE_CHECKING:
    from distributed import Client


class Collection(ImageMethods, ImportMethods, ExportMethods, ClockMethods, WatchMethods):
    """A folder with the catalog, vectors, marks and models for any number of image folders.

    It sees a fixed set of images until its own next write or `refresh()`. Threads may share it,
    and other processes may open the same folder.

    `encoder` is fixed when the collection is made: "siglip2" (the default), "dinov2", "classic",
    "external", a model folder or a Hugging Face name. `tiles=True` also stores vectors for parts
    of each picture. With `create=False`, a collection that does not exist is an error.
    """

    def __init__(
        self,
        path: PathLike,
        encoder: PathLike | None = None,
        *,
        tiles: bool = False,
        create: bool = True,
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        # Loaded before the store is made, so that a typo creates nothing.
        name = None if encoder is None else os.fspath(encoder)
        is_new = create and not self.exists(path)
        loaded = load_encoder(name or DEFAULT_ENCODER) if is_new else None
        self._store = Store(self.path, create=create)
        self._encoder = RecordedEncoder(self._store, name, loaded)
        if tiles:
            self._store.settings.set("tiles", True)
        self._searchers = SearcherManager(self._store)

    @staticmethod
    def exists(path: PathLike) -> bool:
        return (Path(path).expanduser() / CATALOG_NAME).exists()

    @classmethod
    def restore(cls, backup: PathLike, path: PathLike) -> Self:
        """Make a new collection from a file of `backup`, and open it."""
        from rarefind.exchange.backup import restore_backup

        restore_backup(Path(backup).expanduser(), Path(path).expanduser().resolve())
        return cls(path, create=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Collection({str(self.path)!r}, {len(self):,} images)"

    def close(self) -> None:
        self._store.close()

    def discard_if_empty(self) -> None:
        """Delete the collection if it holds no image and no search."""
        self._store.discard_if_empty()

    @property
    def browser(self) -> Browser:
        return Browser(self._searchers)

    # Searches

    def search(
        self,
        text: str | None = None,
        like: ExampleLike | Iterable[ExampleLike] = (),
        *,
        vector: ArrayLike | None = None,
        **filters: Unpack[Filters],
    ) -> Search:
        """Start a search from a text, examples or both. A `vector` stands in for the text."""
        return self._search(new_record(self._store, self._encoder, text, like, vector, filters))

    def concept(self, name: str) -> Search:
        """Reopen a search by its name, or by its `key`."""
        return self._search(self._store.searches.require(name))

    def concepts(self) -> list[records.ConceptInfo]:
        return records.concepts(self._store)

    def restore_concept(self, name: str) -> Search:
        """Undo the latest deletion of a concept with this name."""
        if (deleted := self._store.searches.last_deleted(name)) is None:
            raise NotFoundError(f"No deleted concept is named {name!r}.")
        return self._search(deleted).save(name)

    def _search(self, record: SearchRecord) -> Search:
        return Search(self._searchers, self._encoder, record)

    # Sorting everything

    def sort(self, classes: Classes, name: str = "classes") -> Sorting:
        """Share out every image among some classes. If the sorting exists, it gains the new ones.

        A class is a name, or in a mapping it has a description or a vector too. An existing
        concept of that name becomes the class.
        """
        return Sorting.make(self._searchers, self._encoder, name, classes)

    def sorting(self, name: str) -> Sorting:
        """Reopen a sorting by its name, or by its `key`."""
        return Sorting(self._searchers, self._encoder, self._store.sortings.require(name).key)

    def sortings(self) -> list[Sorting]:
        return [self.sorting(each.key) for each in self._store.sortings.all()]

    def overview(self, count: int = 40, **filters: Unpack[Filters]) -> list[Group]:
        """Groups of like images, largest first. A small, odd group counts as much as any."""
        overview = self._searchers.current.overview(count, checked_filters(self._store, filters))
        return groups_of(self._store, overview)

    # Learning and reuse

    def learn(self) -> learning.LearnReport:
        """Learn from the log, and use the result if it helps searches that were held out."""
        self.refresh()
        with self._changing():
            return learning.learn(self._store, self._searchers.current.corpus)

    def rollback(self) -> None:
        """Go back to what was in use before the latest `learn` that changed something."""
        with self._changing():
            learning.roll_back(self._store)

    def last_learning(self) -> tuple[int, learning.LearnReport | None]:
        """The length of the log when `learn` last ran, and what it reported."""
        return learning.last_learning(self._store)

    @property
    def log_length(self) -> int:
        """How many marks have ever been made, replaced and withdrawn ones too."""
        return self._store.marks.last_number()

    @property
    def learned_models(self) -> int:
        """How many times `rollback` can be called; 0 if nothing learned is in use."""
        return len(self._store.models.tokens())

    def load_concept(self, path: PathLike, name: str | None = None) -> Search:
        """`import_concept`, and open it."""
        (name,) = self.import_concept(path, concept=name).concepts
        self.refresh()
        return self.concept(name)

    def tags(
        self, concepts: Iterable[str] | None = None, *, client: Client | None = None
    ) -> dict[str, Hits]:
        """The matches of some concepts or of all, from one exact pass, perhaps on a cluster."""
        searcher = self._searchers.current
        names = [each.name for each in self.concepts()] if concepts is None else as_list(concepts)
        results = [searcher.results(self._store.searches.require(name)) for name in names]
        found = zip(names, results, tag(results, self._workers(client).map), strict=True)
        return {name: Hits(each.hits(matches)) for name, each, matches in found}
