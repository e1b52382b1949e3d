"""An audit's figures and method, as plain text to keep with a study."""

import math
import textwrap

import numpy as np

from rarefind.common.version import __version__
from rarefind.errors import InvalidInputError
from rarefind.ranking.counts import Accuracy, Interval
from rarefind.results.audits import open_draws
from rarefind.results.results import Results
from rarefind.store.draws import Audit

ESCAPE_CHANCE = 0.1

_METHOD = """\
Images were ranked by a model fitted to a person's yes and no answers. Each audit then drew a
systematic sample of the unanswered images, above and below the cutoff, with recorded and unequal
chances: higher where the model was in doubt or near the cutoff, and above zero everywhere. A person
answered every image drawn. The figures are posterior medians with 90% intervals. The prior is the
search's own estimate, from a model calibrated on public labelled collections. The likelihood is
that of the audit's answers, each at the rank that its image had when it was drawn.
The person's answers are taken to be right."""


def summary(accuracy: Accuracy) -> list[str]:
    def told(interval: Interval, form: str) -> str:
        estimate, low, high = (format(value, form) for value in vars(interval).values())
        return f"{estimate} (90% interval: {low} to {high})"

    return [
        f"Images that show it: {told(accuracy.total, ',.0f')}",
        f"Precision of the {accuracy.matches:,} matches: {told(accuracy.precision, '.0%')}",
        f"Recall of the matches: {told(accuracy.recall, '.0%')}",
    ]


def audit_report(results: Results) -> str:
    if unanswered := len(open_draws(results)):
        raise InvalidInputError(f"The audit has {unanswered:,} images still to answer.")
    if not (audits := results.ranking.finished_audits):
        raise InvalidInputError("This search has no audit yet. Draw one, and answer it.")
    search, marked = results.search, results.allowed[results.ranking.marks.rows]
    filters = " that pass its filters" * (
        results.allowed is not results.ranking.corpus.snapshot.present
    )
    paragraphs = [
        f"Audit of {search.name or search.text or search.key!r}, by rarefind {__version__}",
        f"Of {np.count_nonzero(results.allowed):,} images{filters}, {np.count_nonzero(marked):,} "
        f"were answered and {results.found:,} of those were yes. The matches are the yes answers "
        f"and the unanswered images that score {results.cutoff:.3f} or more.",
        *summary(results.accuracy()),
        *(_sample(results, audit) for audit in audits),
        f"Method. {_METHOD}",
        f"What no sample can rule out. {_limit(audits)}",
    ]
    return "\n\n".join(textwrap.fill(each, 100) for each in paragraphs) + "\n"


def _sample(results: Results, audit: Audit) -> str:
    """With the Horvitz-Thompson estimate: each find stands for 1 / its chance of being drawn."""
    then, answers = audit.details, results.ranking.marks.by_row
    is_find = np.array([answers.get(row, False) for row in audit.rows.tolist()])
    total = then["found"] + (is_find / audit.chances).sum()
    return (
        f"Sample of {then['time'][:10]}: {len(audit.rows):,} of {then['unmarked']:,} unanswered "
        f"images, {then['drawn_above_cutoff']:,} of them from the {then['above_cutoff']:,} above "
        f"the cutoff. {is_find.sum():,} were yes. From this sample alone and with no model "
        f"(Horvitz-Thompson), the number of images that show it is {total:,.0f}. That estimate is "
        "unbiased, but a single low-ranking find moves it far."
    )


def _limit(audits: list[Audit]) -> str:
    escape = math.prod(1 - audit.details["lowest_chance"] for audit in audits)
    if escape < ESCAPE_CHANCE:
        return (
            "Nearly every image was looked at. A thing that the person overlooked is not counted."
        )
    hidden = math.floor(math.log(ESCAPE_CHANCE) / math.log(escape))
    return (
        "A match that looks to the model like everything else is seldom drawn. As many as "
        f"{hidden:,} of those would all escape one time in ten. The intervals assume that such "
        "matches are no more common than in other collections. Only looking at every image rules "
        "them out."
    )
