"""Which images of a concept an export holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict, Unpack

import numpy as np

from rarefind.errors import InvalidInputError
from rarefind.results.results import Hit, Results
from rarefind.results.tags import tag
from rarefind.retrieval.scores import Scored
from rarefind.retrieval.shards import MapShards


class Choice(TypedDict, total=False):
    """The default is the concept's matches."""

    top: int | None
    """This many of the best hits instead."""
    marked: bool | None
    """Only the images that a person marked yes (True) or no (False) instead."""
    negatives: bool
    """The no marks as well."""
    by_event: bool
    """Only the best image of each burst. Counts of visits come from `export_detections`."""


@dataclass(frozen=True, eq=False)
class Selection:
    """One concept's images to export, with the no marks last."""

    results: Results
    scored: Scored
    frames: np.ndarray | None
    """By event: how many selected images each stands for."""

    @property
    def concept(self) -> str:
        return concept_name(self.results)

    @cached_property
    def hits(self) -> list[Hit]:
        return self.results.hits(self.scored)


def concept_name(results: Results) -> str:
    search = results.search
    return (None if search.deleted else search.name) or search.text or "search"


def select_all(
    concepts: Sequence[Results], map_shards: MapShards, **choice: Unpack[Choice]
) -> list[Selection]:
    """`select` for many concepts, whose matches come from one pass over the vectors."""
    if choice.get("top") is not None or choice.get("marked") is not None:
        return [select(results, **choice) for results in concepts]
    return [
        select(*both, **choice) for both in zip(concepts, tag(concepts, map_shards), strict=True)
    ]


def select(
    results: Results,
    matches: Scored | None = None,
    *,
    top: int | None = None,
    marked: bool | None = None,
    negatives: bool = False,
    by_event: bool = False,
) -> Selection:
    """Apply a `Choice` to a search, whose `matches` may be known already."""
    if top is not None and marked is not None:
        raise InvalidInputError("Export either the top hits or the marked images, not both.")
    if marked is not None:
        parts = [results.marked(marked)]
    elif top is not None:
        parts = [results.top(top, unmarked=False)]
    else:
        parts = [results.matches if matches is None else matches]
    if negatives and marked is not False:
        parts.append(results.marked(False))
    if not by_event:
        return Selection(results, Scored.join(parts), None)
    places, frames = zip(*map(results.best_of_events, parts), strict=True)
    best = [part[own] for part, own in zip(parts, places, strict=True)]
    return Selection(results, Scored.join(best), np.concatenate(frames))
