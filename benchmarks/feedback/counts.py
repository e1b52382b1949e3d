"""Whether `remaining`, `done` and audits can be believed, on the concepts that were held out.

    python -m benchmarks.feedback.counts [DATA] --work FOLDER [--kinds ...]

Each search of `endings` is marked truthfully for up to 200 marks and three for each match, or 60 if
its thing is absent. Intervals are judged after each page from 20 marks to MOST_JUDGED. The interval
score is Winkler's: the width, plus 20 times any miss. The audit is of 100, after 40 or 80 marks.
"""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.feedback.endings import KINDS, Case, Cases
from benchmarks.papers.data import argument_parser, markdown_table

MOST_JUDGED = 200
AUDIT = 100


def share(values: Iterable[bool]) -> str:
    return f"{np.mean(own):.0%}" if (own := list(values)) else ""


def followed(cases: Iterable[Case]) -> list[str]:
    intervals, recalls, is_done = [], [], []
    for case in cases:
        most, recall = 200 + 3 * len(case.wanted) if case.wanted else 60, None
        for answers in case.rounds(most):
            left = case.search.remaining()
            if 20 <= answers <= MOST_JUDGED:
                intervals.append((left.low, case.left, left.high))
            if recall is None and left.done and answers <= most:
                recall = case.found / len(case.wanted) if case.wanted else 1
            if answers >= MOST_JUDGED and (recall is not None or case.kind != "grocery"):
                break
        is_done.append(recall is not None)
        recalls += [recall] * is_done[-1]
    low, true, high = np.transpose(intervals)
    misses = np.maximum(low - true, true - high).clip(0)
    winkler = f"{np.mean(high - low + 20 * misses):.0f}"
    early = f"{sum(recall < 0.9 for recall in recalls)} of {len(recalls)}"
    return [str(len(is_done)), share(misses == 0), winkler, share(is_done), early]


def audited(cases: Iterable[Case]) -> list[str]:
    holds, widths = [], []
    for number, case in enumerate(cases):
        for _ in case.rounds(40 if number % 8 < 4 else 80):
            pass
        case.answer([hit.id for hit in case.search.audit(AUDIT, seed=number)])
        left, accuracy = case.search.remaining(), case.search.accuracy()
        right = len(case.wanted.intersection(hit.id for hit in case.search.matches()))
        precision = right / accuracy.matches if accuracy.matches else 1
        recall = right / len(case.wanted) if case.wanted else 1
        pairs = (left, case.left), (accuracy.precision, precision), (accuracy.recall, recall)
        holds.append([each.low - 1e-9 <= true <= each.high + 1e-9 for each, true in pairs])
        widths.append((left.high - left.low) / max(len(case.wanted), 1))
    return [" / ".join(map(share, zip(*holds, strict=True))), f"{np.median(widths):.2f}"]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--half", choices=["tuning", "held out"], default="held out")
    parser.add_argument("--most", type=int, help="searches of each kind")
    arguments = parser.parse_args()
    cases = Cases(arguments.data, arguments.work, arguments.half)
    header = ["", "searches", "interval holds", "interval score", "called done", "too soon"]
    print(
        markdown_table([*header, "audit: count / precision / recall held", "width / matches"], [])
    )
    for kind in arguments.kinds:
        rows = (judge(islice(cases.of(kind), arguments.most)) for judge in (followed, audited))
        print("|", " | ".join([kind, *(cell for row in rows for cell in row)]), "|", flush=True)


if __name__ == "__main__":
    main()
