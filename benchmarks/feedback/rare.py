"""How many of a really rare concept's images are found within 50 marks.

    python -m benchmarks.feedback.rare [DATA]

corel5k and grocery are joined, and each concept in turn is thinned to five images, about one in
2,000. Any image may be marked. An example start uses one of the five, which leaves four to find.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.linalg import block_diag

from benchmarks.feedback.data import SETS, Labelled, load
from benchmarks.feedback.methods import PEERS, Rarefind
from benchmarks.feedback.user import User
from benchmarks.papers.data import argument_parser, markdown_table

KEPT = 5
MARKS = 50
MOST_AT_ONCE = 16


def thinned(data: Labelled, random: np.random.Generator) -> Iterator[tuple[Labelled, list[int]]]:
    """Copies of the set, each with a few concepts thinned that share no image."""
    waiting = random.permutation(len(data.labels)).tolist()
    while waiting:
        group: list[int] = []
        kept = np.ones(len(data.vectors), bool)
        for concept in waiting:
            if len(group) < MOST_AT_ONCE and not (data.labels[group] & data.labels[concept]).any():
                group.append(concept)
                kept[random.permutation(np.flatnonzero(data.labels[concept]))[KEPT:]] = False
        waiting = [concept for concept in waiting if concept not in group]
        yield data.rows(kept), group


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    sets = [load(arguments.data, name) for name in SETS]
    both = Labelled(
        "both",
        np.vstack([data.vectors for data in sets]),
        block_diag(*(data.labels for data in sets)),
        np.vstack([data.texts for data in sets]),
    )
    set_of = [data.name for data in sets for _ in data.labels]
    columns = [(name, start) for name in SETS for start in ("text", "example")]
    found = defaultdict(list)
    for seed in range(arguments.seeds):
        for data, concepts in thinned(both, np.random.default_rng(seed)):
            vectors, everything = data.prepared(), np.ones(len(data.vectors), bool)
            with data.collection() as photos:
                for concept, start in ((c, s) for c in concepts for s in ("text", "example")):
                    user = User(data, concept, start, seed, markable=everything)
                    searches = {name: peer(vectors, user.start) for name, peer in PEERS.items()}
                    for name, search in {
                        "rarefind": Rarefind(photos, user.start),
                        **searches,
                    }.items():
                        finds = user.truth[user.finish(search, MARKS)].sum()
                        found[name, set_of[concept], start].append(finds)
    rows = [
        [name, *(f"{np.mean(found[name, *column]):.2f}" for column in columns)]
        for name in ["rarefind", *PEERS]
    ]
    print(markdown_table(["found", *(f"{name}, {start}" for name, start in columns)], rows))


if __name__ == "__main__":
    main()
