"""Paper 2's curves and sweeps, on the log images and on images that no method has seen.

python -m benchmarks.papers.semantic_subspace [DATA] [--out FOLDER] [--seeds 5] [--set grocery]
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.preprocessing import scale

from benchmarks.papers import data
from rarefind.estimators import DCA, RCA, Mahalanobis, SemanticSubspace, Xing
from rarefind.evaluation import plots
from rarefind.evaluation.retrieval import (
    EUCLIDEAN,
    LEARNERS,
    SEMANTIC,
    Curves,
    Learner,
    SimulatedLog,
    compare_metrics,
    from_log,
)

Run = dict[str, dict[str, Curves]]

SWEEPS = {
    "beta": [0, 0.5, 1, 2, 4, 7, 10, 20],
    "n_components": [5, 10, 15, 23, 30, 40, 60, 100, 200, 510],
}


def as_published(**changes: float) -> SemanticSubspace:
    """The paper's values. It gives no gamma."""
    published = SemanticSubspace(
        23, n_similar_neighbors=4, n_dissimilar_neighbors=4, gamma=1, beta=7
    )
    return published.set_params(**changes)


VARIANTS: dict[str, Learner] = {
    "Semantic subspace, the paper's values": from_log(as_published()),
    "Mahalanobis, least ridge": from_log(Mahalanobis()),
    "RCA, 23 dimensions, least ridge": from_log(RCA(23)),
    "DCA, 23 dimensions, least ridge": from_log(DCA(23)),
    "Xing, diagonal": from_log(Xing(diagonal=True, max_pairs=20_000, tol=1e-5)),
}


def mean_of(runs: Sequence[Run], methods: Sequence[str]) -> Run:
    def mean(curves: list[Curves]) -> Curves:
        precisions, recalls = zip(*((each.precision, each.recall) for each in curves), strict=True)
        return Curves(np.mean(precisions, axis=0), np.mean(recalls, axis=0))

    return {
        gallery: {name: mean([run[gallery][name] for run in runs]) for name in methods}
        for gallery in runs[0]
    }


def compare(X: np.ndarray, logs: Sequence[SimulatedLog], report: data.Report) -> None:
    learners = {**LEARNERS, **VARIANTS}
    runs = [compare_metrics(X, log, learners) for log in logs]
    galleries = list(runs[0])

    def at_20(method: str) -> np.ndarray:
        return np.array(
            [[run[each][method].precision_at(20) for run in runs] for each in galleries]
        )

    report.table(
        f"Precision at 20: mean and deviation over {len(logs)} seeds",
        ["method", *galleries],
        [
            [name, *(f"{row.mean():.3f} ± {row.std():.3f}" for row in at_20(name))]
            for name in learners
        ],
    )
    ratios = at_20(SEMANTIC) / at_20(EUCLIDEAN)
    report.table(
        f"{SEMANTIC} / {EUCLIDEAN}",
        ["seed", *galleries],
        [[seed, *(f"{ratio:.2f}" for ratio in row)] for seed, row in enumerate(ratios.T)],
    )
    plots.retrieval_curves(mean_of(runs, [*LEARNERS])).savefig(report.folder / "curves.png")


def sweep(X: np.ndarray, logs: Sequence[SimulatedLog], report: data.Report) -> None:
    figure, panels = plots.panels(1, len(SWEEPS))
    for panel, (parameter, values) in zip(panels, SWEEPS.items(), strict=True):
        learners = {str(value): from_log(as_published(**{parameter: value})) for value in values}
        means = mean_of([compare_metrics(X, log, learners) for log in logs], [*learners])
        rows = []
        for gallery, curves in means.items():
            precisions = [each.precision_at(50) for each in curves.values()]
            panel.plot(values, precisions, ".-", label=gallery)
            rows.append([gallery, *(f"{each:.3f}" for each in precisions)])
        panel.set(xlabel=parameter, ylabel="precision at 50")
        report.table(f"Precision at 50 by {parameter}", [parameter, *values], rows)
    panels[-1].set_xscale("log")
    plots.add_legend(figure)
    figure.savefig(report.folder / "sweeps.png")


def standardised_descriptors(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """The 510 values and the class labels of a set of photos."""
    photos = data.Photos(folder)
    return scale(photos.descriptors()["SSL510"]), photos.labels("label")[1]


def main(arguments: list[str] | None = None) -> None:
    parser = data.argument_parser(__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/semantic-subspace"))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--set", default="corel5k")
    options = parser.parse_args(arguments)

    X, labels = standardised_descriptors(options.data / options.set)
    logs = [SimulatedLog.draw(labels, seed) for seed in range(options.seeds)]
    report = data.Report(options.out)
    compare(X, logs, report)
    sweep(X, logs, report)


if __name__ == "__main__":
    main()
