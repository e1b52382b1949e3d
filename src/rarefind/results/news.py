"""The matches that have arrived since a search was last looked at."""

import numpy as np

from rarefind.results.results import Results
from rarefind.results.searcher import Searcher
from rarefind.retrieval.scores import Scored
from rarefind.store import Store
from rarefind.store.seen import Seen


def unseen(searcher: Searcher, key: str) -> int:
    """How many there are, through the search's own filters. No new image means no fitting."""
    search = searcher.store.searches.require(key)
    seen = Seen.of(search.options)
    has_news = seen is not None and seen.last < len(searcher.snapshot.present)
    return len(new_matches(searcher.results(search))) if has_news else 0


def new_matches(results: Results, *, with_last_seen: bool = False) -> Scored:
    """The unmarked ones, best first; perhaps with those that the last look was for."""
    if (seen := _seen(results.store, results.search.key)) is None:
        return Scored.none()
    matches = results.matches
    is_new = matches.rows >= (seen.before if with_last_seen else seen.last)
    return matches[is_new & ~np.isin(matches.rows, results.ranking.marks.rows)]


def mark_seen(searcher: Searcher, key: str) -> None:
    """Up to this searcher's images. A look that finds nothing new leaves the last one standing."""
    store, rows = searcher.store, len(searcher.snapshot.present)
    if (seen := _seen(store, key)) and seen.last < rows:
        before = seen.last if unseen(searcher, key) else seen.before
        store.searches.set_options(key, seen=Seen(before, rows))


def _seen(store: Store, key: str) -> Seen | None:
    """Read afresh, since results outlive a look."""
    return Seen.of(search.options) if (search := store.searches.get(key)) else None
