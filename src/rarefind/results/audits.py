"""Starting a search's audit, and how far it has got."""

from dataclasses import dataclass

import numpy as np

from rarefind.common.arrays import Rows
from rarefind.errors import InvalidInputError
from rarefind.ranking.audit import audit_chances, draw
from rarefind.ranking.counts import Accuracy
from rarefind.results.results import Results, checked_count
from rarefind.store.searches import now

MOST_DRAWS = 10_000


@dataclass(frozen=True)
class AuditProgress:
    """Of a search's latest audit."""

    drawn: int
    unanswered: int
    accuracy: Accuracy | None
    """Once every draw is answered."""


def open_draws(results: Results) -> Rows:
    """What the latest audit still asks about, whatever the filters."""
    ranking = results.ranking
    return ranking.unanswered(ranking.audits[-1]) if ranking.audits else np.empty(0, np.int64)


def audit_progress(results: Results) -> AuditProgress | None:
    if not (audits := results.ranking.audits):
        return None
    unanswered = len(open_draws(results))
    return AuditProgress(
        len(audits[-1].rows), unanswered, None if unanswered else results.accuracy()
    )


def start_audit(results: Results, count: int, seed: int | None) -> None:
    """Draw and store an audit of a stored search, unless one of this size is still open.

    Drawing again until the sample pleases would spoil its chances.
    """
    if not 0 < checked_count(count) <= MOST_DRAWS:
        raise InvalidInputError(f"An audit draws from 1 to {MOST_DRAWS:,} images, not {count:,}.")
    ranking, asked = results.ranking, open_draws(results)
    if len(asked) and ranking.audits[-1].details["asked"] == count and results.allowed[asked].all():
        return
    rows = np.flatnonzero(results.allowed & ranking.unmarked.allowed)
    if not len(rows):
        return
    ranked = ranking.unmarked.scores.of(rows).ranked()
    matches = len(results.matches) - results.found
    chances = audit_chances(ranking.calibration.probabilities(ranked.scores), matches, count)
    drawn = draw(chances, np.random.default_rng(seed))
    # Among all that will be left, if filters have hidden their share of those.
    ranks = (
        (drawn - np.arange(len(drawn))) * np.count_nonzero(ranking.unmarked.allowed) // len(rows)
    )
    details = {
        "time": now(),
        "asked": int(count),
        "unmarked": len(rows),
        "found": results.found,
        "above_cutoff": matches,
        "drawn_above_cutoff": int(np.count_nonzero(drawn < matches)),
        "marked": len(ranking.marks.rows),
        "ranks": dict(zip(map(str, ranked.rows[drawn]), ranks.tolist(), strict=True)),
        "lowest_chance": float(chances.min()),
    }
    by_row = dict(zip(ranked.rows[drawn].tolist(), chances[drawn].tolist(), strict=True))
    results.store.draws.add(results.search.key, by_row, details)
