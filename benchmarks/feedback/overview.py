"""How many classes an overview misses, beside the pictures nearest to k-means centres.

    python -m benchmarks.feedback.overview [DATA]

Each draw takes some classes at random from a set's even rows, in sizes that fall with their rank.
There are twice as many groups as classes, and a class is shown if it is on a cover. The odd rows
were used for tuning.
"""

import csv

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.feedback.data import SETS, load
from benchmarks.papers.data import argument_parser, markdown_table
from rarefind.estimators.kernel import unit_rows

DRAWS = [(20, 1.2, 2), (40, 1.0, 3), (50, 0.8, 3), (12, 1.3, 3)]
"""The number of classes, the power by which their sizes fall from 80, and the least size."""


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=6)
    arguments = parser.parse_args()
    table = []
    for name in SETS:
        data = load(arguments.data, name)
        with open(arguments.data / name / "labels.csv", encoding="utf-8") as file:
            labels = np.array([row["label"] for row in csv.DictReader(file)])
        totals = np.zeros(3, int)
        for seed, (count, power, least) in enumerate(DRAWS * arguments.seeds):
            random, kept = np.random.default_rng(seed), np.zeros(len(labels), bool)
            for rank, label in enumerate(random.permutation(np.unique(labels))[:count], 1):
                own = 2 * np.flatnonzero(labels[::2] == label)
                kept[random.permutation(own)[: max(least, int(80 / rank**power))]] = True
            units = unit_rows(data.vectors[kept])
            means = KMeans(2 * count, random_state=seed).fit(units)
            with data.rows(kept).collection() as photos:
                covers = [int(group.cover) for group in photos.overview(2 * count)]
            shown = labels[kept][means.transform(units).argmin(axis=0)], labels[kept][covers]
            totals += count, *(count - len({*each}) for each in shown)
        table.append([name, *map(str, totals), f"{totals[2] / totals[1]:.2f}"])
    print(markdown_table(["", "classes", "k-means misses", "rarefind misses", "ratio"], table))


if __name__ == "__main__":
    main()
