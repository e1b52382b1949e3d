"""How right the verdicts of a watch are, on pictures that came after each concept was taught.

    python -m benchmarks.verdicts [DATA]

Half of a set is indexed, and each concept gets 50 marks from its text. The other half then arrives.
"""

from collections import Counter

import numpy as np

from benchmarks.feedback.data import SETS, as_ids, load
from benchmarks.papers.data import argument_parser
from rarefind.results.verdicts import REVIEW, Judge

CONCEPTS, ROUNDS = 30, 5


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--review", type=float, nargs=2, default=REVIEW)
    arguments = parser.parse_args()
    for name in SETS:
        whole, rng = load(arguments.data, name), np.random.default_rng(0)
        whole = whole.rows(rng.permutation(len(whole.vectors)))
        half = len(whole.vectors) // 2
        with whole.rows(np.arange(half)).collection() as photos:
            for concept in rng.permutation(len(whole.labels))[:CONCEPTS]:
                search = photos.search(vector=whole.texts[concept]).save(str(concept))
                for _ in range(ROUNDS):
                    ids = [hit.id for hit in search.suggest(10)]
                    yes = {image for image in ids if whole.labels[concept, int(image)]}
                    search.mark(yes=yes, no=set(ids) - yes)
            (judge := Judge(photos._searchers, None, arguments.review)).prepare()
            later = range(half, len(whole.vectors))
            photos.add_vectors(as_ids(later), whole.vectors[half:])
            counts = Counter(
                (bool(whole.labels[int(each.concept), int(each.id)]), each.verdict)
                for each in judge.verdicts([(row, "") for row in later])
            )
        for is_true, label in (True, "of the concept"), (False, "others"):
            own = {v: counts[is_true, v] for v in ("match", "review", "no match")}
            shares = ", ".join(f"{v} {n:,} ({n / sum(own.values()):.2%})" for v, n in own.items())
            print(f"{name}, {label}: {shares}")


if __name__ == "__main__":
    main()
