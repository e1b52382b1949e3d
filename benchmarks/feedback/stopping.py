"""Whether `matches`, `remaining`, the probabilities and `doubted` can be believed after 50 marks.

    python -m benchmarks.feedback.stopping [DATA] [--picture reliability.png]

Marks are made as in the `marks` benchmark, and every figure is about the images left unmarked.
An absent concept is a text of one set, searched for in the other, with 20 no marks.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.feedback.data import SETS, Labelled, load
from benchmarks.feedback.methods import Rarefind
from benchmarks.feedback.user import User
from benchmarks.papers.data import argument_parser, markdown_table
from rarefind import Collection

MARKS = 50
BINS = np.array([0, 0.02, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.98, 1.001])


class Outcome(NamedTuple):
    concept: int
    f1: float
    best_f1: float
    is_covered: bool
    width: float
    reliability: np.ndarray
    """For each bin of probability: its images, the sum of their probabilities, and its matches."""


def outcomes(data: Labelled, photos: Collection, start: str, seeds: int) -> Iterator[Outcome]:
    for concept, seed in np.ndindex(len(data.labels), seeds):
        user = User(data, concept, start, seed)
        method = Rarefind(photos, user.start)
        is_left = ~user.finish(method, MARKS)
        if start == "example":
            is_left[user.start] = False
        left = int(user.truth[is_left].sum())
        hits = [
            hit for hit in method.search.top(len(photos), unmarked=True) if is_left[int(hit.id)]
        ]
        truth = user.truth[[int(hit.id) for hit in hits]]
        matched = [int(hit.id) for hit in method.search.matches() if is_left[int(hit.id)]]
        probabilities = np.array([hit.probability for hit in hits])
        remaining = method.search.remaining()
        yield Outcome(
            concept,
            f1=2 * user.truth[matched].sum() / (len(matched) + left),
            best_f1=np.max(2 * truth.cumsum() / (np.arange(1, len(hits) + 1) + left)),
            # The example is an unmarked match too.
            is_covered=remaining.low <= left + (start == "example") <= remaining.high,
            width=(remaining.high - remaining.low) / left,
            reliability=np.array(
                [
                    np.histogram(probabilities, BINS, weights=w)[0]
                    for w in (None, probabilities, 1.0 * truth)
                ]
            ),
        )


def summary(found: list[Outcome]) -> list[str]:
    _, f1, best_f1, is_covered, width, _ = zip(*found, strict=True)
    ratio = np.mean(f1) / np.mean(best_f1)
    return [
        f"{np.mean(f1):.3f}",
        f"{ratio:.2f}",
        f"{np.mean(is_covered):.0%}",
        f"{np.median(width):.2f}",
    ]


def absent_matches(data: Labelled, photos: Collection, texts: np.ndarray) -> list[int]:
    counts = []
    for text in texts:
        method = Rarefind(photos, text)
        for _ in range(2):
            rows = method.ask(np.ones(len(data.vectors), bool))
            method.tell(rows, np.zeros(len(rows), bool))
        counts.append(len(method.search.matches()))
    return counts


def slips_doubted(data: Labelled, photos: Collection) -> tuple[int, int, int]:
    """With 5% of marks wrong: the slips, the marks doubted, and the slips among those."""
    totals = np.zeros(3, int)
    for concept in range(len(data.labels)):
        user = User(data, concept, "text", noise=0.05)
        method = Rarefind(photos, user.start)
        is_slip = user.finish(method, MARKS) & (user.answers != user.truth)
        doubted = [int(hit.id) for hit in method.search.doubted(MARKS)]
        totals += is_slip.sum(), len(doubted), is_slip[doubted].sum()
    return tuple(totals)


def draw(curves: dict[str, np.ndarray], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axis = plt.subplots(figsize=(4.2, 4), layout="constrained")
    axis.plot([0, 1], [0, 1], color="0.8")
    for name, (images, expected, matches) in curves.items():
        axis.plot(expected / images, matches / images, "o-", markersize=3, label=name)
    axis.set(xlabel="probability given", ylabel="share that are matches", title="After 50 marks")
    axis.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--picture", type=Path, help="draw the reliability plot here")
    arguments = parser.parse_args()
    sets = [load(arguments.data, name) for name in SETS]
    rows, curves = [], {}
    for data, other in zip(sets, sets[::-1], strict=True):
        with data.collection() as photos:
            for start, seeds in ("text", 1), ("example", arguments.seeds):
                name, found = f"{data.name}, {start}", list(outcomes(data, photos, start, seeds))
                rows.append([name, *summary(found)])
                rows.append([f"{name}, held out", *summary([o for o in found if o.concept % 2])])
                curves[name] = sum(outcome.reliability for outcome in found)
            counts = np.array(absent_matches(data, photos, other.texts))
            slips, doubted, caught = slips_doubted(data, photos)
        print(
            f"{data.name}: an absent concept has {counts.mean():.2f} matches on average, "
            f"{counts.max()} at most, and none for {np.mean(counts == 0):.0%}. "
            f"{caught} of {slips} slips are among the {doubted} marks doubted."
        )
    header = ["", "F1", "of the best cutoff's", "interval holds the count", "width / count"]
    print(f"\n{markdown_table(header, rows)}")
    if arguments.picture:
        draw(curves, arguments.picture)


if __name__ == "__main__":
    main()
