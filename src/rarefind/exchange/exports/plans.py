"""An export whose images are settled, so that its file holds just what its user was told."""

from dataclasses import dataclass

import numpy as np

from rarefind.exchange.exports.concepts import export, would_skip
from rarefind.exchange.exports.target import ExportReport, Target
from rarefind.results.selection import Selection


@dataclass(frozen=True)
class ExportContents:
    """An image counts once for each concept."""

    yes: int
    no: int
    unmarked: int
    other_matches: int
    """The unmarked matches that are not among them."""
    skipped: int
    """Those that will be left out, since their files cannot be had."""
    first_skipped: str | None


@dataclass(frozen=True)
class ExportPlan:
    name: str
    format: str
    selections: list[Selection]

    def contents(self) -> ExportContents:
        answers: list[bool | None] = []
        others = 0
        for each in self.selections:
            results, rows = each.results, each.scored.rows
            answers += map(results.ranking.marks.by_row.get, rows.tolist())
            likely = np.setdiff1d(results.matches.rows, results.ranking.marks.rows)
            if each.frames is not None:
                likely, rows = results.events.of(likely), results.events.of(rows)
            others += len(np.setdiff1d(likely, rows))
        skipped = would_skip(self.selections, self.format)
        first = ": ".join(skipped[0]) if skipped else None
        yes, no, unmarked = map(answers.count, (True, False, None))
        return ExportContents(yes, no, unmarked, others, len(skipped), first)

    def write(self, to: Target) -> ExportReport:
        is_mixed = len(self.selections) > 1 or any(
            hit.mark is False for each in self.selections for hit in each.hits
        )
        return export(self.selections, to, self.format, overwrite=False, by_class=is_mixed)
