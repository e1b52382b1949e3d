"""All images but those that may show some concepts. Doubt goes to leaving an image out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarefind.common.arrays import Mask, Rows, mask_of
from rarefind.errors import InvalidInputError
from rarefind.ranking.counts import Remaining
from rarefind.results.results import Results
from rarefind.results.searcher import Searcher
from rarefind.results.selection import concept_name
from rarefind.store import SearchRecord

DOUBT = 0.02
"""An image is left out from this chance of showing the concept."""


@dataclass(frozen=True)
class LeftOut:
    """What one concept kept out of an export, and how much of it may still be in."""

    concept: str
    matches: int
    doubtful: int
    """Unmarked images that are no match, but have more than the allowed chance."""
    related: int
    """Others in the same events and files as those."""
    remaining: Remaining
    """Its matches among the exported images."""


@dataclass(frozen=True, eq=False)
class Exclusion:
    kept: Rows
    excluded: Rows
    """Whether or not they pass the filters."""
    concepts: list[LeftOut]


def exclude(
    searcher: Searcher, searches: Sequence[SearchRecord], allowed: Mask, doubt: float
) -> Exclusion:
    """Each concept is judged on the whole collection, whatever filters it was saved with."""
    if not 0 < doubt <= 1:
        raise InvalidInputError(f"The doubt is a chance above 0 and up to 1, not {doubt}.")
    concepts = [searcher.results(search, {}) for search in searches]
    files = searcher.store.images.first_rows(len(allowed) if concepts else 0)
    reasons = [_reasons(results, files, doubt) for results in concepts]
    excluded = np.zeros_like(allowed)
    for *_, everything in reasons:
        excluded |= everything
    kept = np.flatnonzero(allowed & ~excluded)
    reports = []
    for results, masks in zip(concepts, reasons, strict=True):
        counts = np.diff([0, *((mask & allowed).sum() for mask in masks)]).tolist()
        matches, doubtful, related = counts
        remaining = results.among(kept).remaining()
        reports.append(LeftOut(concept_name(results), matches, doubtful, related, remaining))
    return Exclusion(kept, np.flatnonzero(excluded), reports)


def _reasons(results: Results, files: Rows, doubt: float) -> tuple[Mask, Mask, Mask]:
    """The matches; those and the doubtful; and all of their events and files too."""
    if (remaining := results.remaining()).state == "too early":
        raise InvalidInputError(
            f"Too little is known of {concept_name(results)!r} to leave it out. {remaining.advice}"
        )
    present, events = results.allowed, results.events.leaders
    matches = mask_of(results.matches.rows, len(present))
    suspects = matches | mask_of(_doubtful(results, doubt), len(present))
    cleared = mask_of(results.marked(False).rows, len(present))
    in_events = np.isin(events, events[suspects]) & present & ~cleared
    # A file goes whole or not at all, so a no on one of its frames cannot bring it back.
    return matches, suspects, np.isin(files, files[in_events]) & present


def _doubtful(results: Results, doubt: float) -> Rows:
    """Every image is scored: a search's shortlist may pass over one that is not near the top."""
    rows = np.setdiff1d(np.flatnonzero(results.allowed), results.ranking.marks.rows)
    ranking = results.ranking
    return rows[ranking.calibration.probabilities(ranking.unmarked.scores.of(rows).scores) >= doubt]
