"""Results a page at a time, perhaps with each event as one stack, and how far a search has got."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rarefind.catalog.records import ImageInfo, describe
from rarefind.common.arrays import Doubles
from rarefind.ranking.counts import Remaining
from rarefind.ranking.score_sample import Histogram
from rarefind.results.audits import AuditProgress, audit_progress, open_draws
from rarefind.results.news import new_matches
from rarefind.results.results import Hit, Results
from rarefind.retrieval.scores import Scored

Tab = Literal["best", "teach", "matches", "yes", "no", "doubted", "audit", "new"]

HISTOGRAM_BINS = 40


@dataclass(frozen=True)
class Stack(Hit, ImageInfo):
    """A hit with what is known of its image. `frames` are the ids that it stands for."""

    frames: list[str] = field(kw_only=True)


@dataclass(frozen=True)
class Tally:
    yes: int
    no: int
    events: int
    """How many events hold a yes."""


@dataclass(frozen=True)
class SearchProgress:
    images: int
    """How many the collection held when this was worked out."""
    passing: int
    """How many of them pass the filters."""
    marked: Tally
    doubted: int
    remaining: Remaining
    histogram: Histogram
    cutoff_is_chosen: bool
    audit: AuditProgress | None


def page(
    results: Results, tab: Tab, count: int, seen: Sequence[int], *, by_event: bool
) -> list[Stack]:
    """The next `count` results after those `seen`, however marks have since changed the order."""
    depth = count + len(seen)
    while True:
        scored, probabilities = _first(results, tab, depth)
        if by_event:
            places, _ = results.best_of_events(scored)
            is_seen = np.isin(results.events.of(scored.rows[places]), results.events.of(seen))
        else:
            places, is_seen = np.arange(len(scored)), np.isin(scored.rows, seen)
        places = places[~is_seen][:count]
        if len(places) == count or len(scored) != depth:
            break
        depth *= 3
    chances = None if probabilities is None else probabilities[places]
    return _stacks(results, scored[places], chances, by_event=by_event)


def frames(results: Results, row: int) -> list[Stack]:
    """The frames of an image's event that pass the filters, oldest first."""
    rows = results.events.in_order(row, results.allowed)
    return _stacks(results, results.ranking.scores.of(rows), None, by_event=False)


def progress(results: Results) -> SearchProgress:
    ranking, search = results.ranking, results.search
    marks = ranking.marks[results.allowed[ranking.marks.rows]]
    found = marks.rows[marks.relevant]
    return SearchProgress(
        images=len(ranking.corpus.images.members.rows),
        marked=Tally(len(found), len(marks.rows) - len(found), len({*results.events.of(found)})),
        passing=int(results.allowed.sum()),
        doubted=len(results.doubted(len(marks.rows))[0]),
        remaining=results.remaining(),
        histogram=results.histogram(HISTOGRAM_BINS),
        cutoff_is_chosen=search.cutoff is not None or search.wanted_recall is not None,
        audit=audit_progress(results),
    )


def _first(results: Results, tab: Tab, depth: int) -> tuple[Scored, Doubles | None]:
    """At least the first `depth` images of a tab, or all that it has."""
    match tab:
        case "best":
            return results.top(depth, unmarked=True), None
        case "teach":
            return results.suggest(depth), None
        case "matches":
            return results.matches, None
        case "new":
            return new_matches(results, with_last_seen=True), None
        case "doubted":
            return results.doubted(depth)
        case "audit":
            return results.ranking.scores.of(open_draws(results)), None
        case "yes" | "no":
            return results.marked(tab == "yes"), None


def _stacks(
    results: Results, scored: Scored, probabilities: Doubles | None, *, by_event: bool
) -> list[Stack]:
    store, events, rows = results.store, results.events, scored.rows
    members = events.members(rows, results.allowed) if by_event else [*rows[:, None]]
    return [
        Stack(**vars(image) | vars(hit), frames=store.images.ids(own) if len(own) > 1 else [hit.id])
        for hit, image, own in zip(
            results.hits(scored, probabilities), describe(store, events, rows), members, strict=True
        )
    ]
