"""What `learn` gains for a first, unmarked example query, and which part of it gains that.

    python -m benchmarks.feedback.log [DATA] [--encoder classic]

For two of every three concepts, two example searches of 30 marks are logged on even rows, with 5%
of the marks wrong. Queries are other random even-row examples, and precision is on odd rows.
The last rows replace the tuned choices of `learn` with one part at a time.
"""

from unittest.mock import patch

import numpy as np

from benchmarks.feedback.data import Labelled, load_sets, parser_with_encoder
from benchmarks.feedback.methods import Rarefind
from benchmarks.feedback.user import User
from benchmarks.papers.data import markdown_table
from rarefind import Collection
from rarefind.learning.fitting import Strengths
from rarefind.learning.validation import Validation, fit_log

PARTS = {
    "semantic subspace alone": Strengths(0, 0.5, 0),
    "shrinking alone": Strengths(0.25, 0, 0),
    "prototypes alone": Strengths(0, 0, 0.1),
    "shrinking and prototypes": Strengths(0.25, 0, 0.1),
    "all three": Strengths(0.25, 0.5, 0.1),
}


def write_log(data: Labelled, photos: Collection, first_seed: int) -> None:
    for concept, search in np.ndindex(len(data.labels), 2):
        if concept % 3:
            user = User(data, concept, "example", first_seed + search, noise=0.05)
            user.finish(Rarefind(photos, user.start), 30)


def precisions(data: Labelled, queries: int, scores_from) -> np.ndarray:
    """Mean average precision of the logged concepts, and of the others."""
    users = [User(data, c, "example", seed) for c, seed in np.ndindex(len(data.labels), queries)]
    found = np.reshape([user.precision(scores_from(user.start)) for user in users], (-1, queries))
    is_logged = np.arange(len(found)) % 3 > 0
    return np.array([found[is_logged].mean(), found[~is_logged].mean()])


def compare(data: Labelled, queries: int, seed: int) -> str:
    vectors = data.prepared()
    found = {"cosine": precisions(data, queries, lambda row: vectors @ vectors[row])}
    with data.collection() as photos:

        def first_queries() -> np.ndarray:
            return precisions(data, queries, lambda row: Rarefind(photos, row).scores())

        write_log(data, photos, first_seed=1000 + 2 * seed)
        found["before learn"] = first_queries()
        report = photos.learn()
        found["after learn"] = first_queries()
        for name, strengths in PARTS.items():

            def fixed(searches, corpus, strengths=strengths) -> Validation:
                return Validation("", fit_log(searches, corpus.plain_spaces, strengths))

            with patch("rarefind.learning.run.choose_model", fixed):
                photos.learn()
            found[name] = first_queries()
    cosine, before = found["cosine"][0], found["before learn"][1]
    rows = [
        [name, f"{logged:.3f}", f"{logged / cosine:.3f}", f"{other:.3f}", f"{other / before:.3f}"]
        for name, (logged, other) in found.items()
    ]
    header = ["", "logged concepts", "/ cosine", "other concepts", "/ before"]
    return f"## {data.name}\n\n{report}\n\n{markdown_table(header, rows)}"


def main() -> None:
    parser = parser_with_encoder(__doc__)
    parser.add_argument("--queries", type=int, default=10, help="for each concept")
    parser.add_argument("--seed", type=int, default=0, help="of the log")
    arguments = parser.parse_args()
    for data in load_sets(arguments):
        print(compare(data, arguments.queries, arguments.seed), flush=True)


if __name__ == "__main__":
    main()
