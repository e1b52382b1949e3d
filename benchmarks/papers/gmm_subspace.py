"""Paper 1's tables and figures, and what each of its options is worth.

    python -m benchmarks.papers.gmm_subspace [DATA] [--out FOLDER] [--sets corel5k scene ...]

NUS-WIDE-LITE is run only if its feature files lie in DATA/nus-wide-lite. LibSVM then takes hours.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from benchmarks.papers import data
from rarefind.estimators import GMMSubspaceClassifier, KernelSubspaceClassifier
from rarefind.evaluation import plots
from rarefind.evaluation.concepts import (
    GMM,
    KERNEL,
    METHODS,
    PAPER_PEERS,
    ConceptComparison,
    Method,
    Ranking,
    Split,
    all_at_once,
)
from rarefind.metrics import p2n_ratio

SETS = ["corel5k", "scene", "grocery", "nus-wide-lite"]
PEERS = [name for name in METHODS if name not in (GMM, KERNEL)]
OPTION_DIMENSIONS = {"corel5k CH64": 8, "corel5k WT128": 8, "scene": 16}


def balanced_weights(split: Split) -> Ranking:
    """Weigh each concept's positives up until they count as much as its negatives."""
    scores = [
        GMMSubspaceClassifier()
        .fit(split.train.vectors, labels, np.where(labels, 1 / p2n_ratio(labels), 1))
        .decision_function(split.test.vectors)
        for labels in split.train.labels.T
    ]
    return Ranking(np.array(scores))


def clear_rows_weighted(split: Split) -> Ranking:
    """Weigh each row by one over its number of labels."""
    weights = 1 / np.maximum(split.train.labels.sum(axis=1), 1)
    fitted = GMMSubspaceClassifier().fit(split.train.vectors, split.train.labels, weights)
    return Ranking(fitted.decision_function(split.test.vectors).T)


def gmm(**options: object) -> Method:
    return all_at_once(GMMSubspaceClassifier(**options))


OPTIONS: dict[str, Method] = {
    "as published": gmm(),
    "one component": gmm(n_components=1),
    "BIC": gmm(n_components="bic"),
    "AIC": gmm(n_components="aic"),
    "k-means": gmm(clustering="kmeans"),
    "replication 5": gmm(replication=5),
    "replication 25": gmm(replication=25),
    "nearest component": gmm(fusion="nearest"),
    "3 nearest components": gmm(fusion="nearest", n_nearest=3),
    "weighted by distance": gmm(fusion="weighted"),
    "replication 5, nearest": gmm(replication=5, fusion="nearest"),
    "replication 5, weighted": gmm(replication=5, fusion="weighted"),
    "positives weighted up to balance": balanced_weights,
    "rows weighted by 1 / labels": clear_rows_weighted,
    "kernel form": all_at_once(KernelSubspaceClassifier()),
    "kernel form, one component": all_at_once(KernelSubspaceClassifier(1)),
    "kernel form, spread 0": all_at_once(KernelSubspaceClassifier(spread=0)),
    "kernel form, 300 landmarks": all_at_once(KernelSubspaceClassifier(n_landmarks=300)),
}


def splits(folder: Path, name: str) -> Iterator[tuple[str, Split]]:
    if name == "scene":
        yield name, data.scene(folder / name)
        return
    if name == "nus-wide-lite":
        found = data.nus_wide(folder / name)
    else:
        found = data.Photos(folder / name).splits("keywords" if name == "corel5k" else "label")
    for vectors, split in found:
        yield f"{name} {vectors}", split


def summary(comparison: ConceptComparison) -> dict[str, str]:
    """One column of table I."""
    score = comparison.mean_average_precision
    ratios = p2n_ratio(comparison.split.train.labels.T)
    counts = comparison.rankings[GMM].n_components
    return {
        **{f"MAP, {name}": f"{score(name):.3f}" for name in METHODS},
        **{
            f"GMM's gain over {name}": f"{score(GMM) / score(name) - 1:+.0%}"
            for name in PAPER_PEERS
        },
        "GMM wins from those three": f"{comparison.share_won(GMM, [*PAPER_PEERS]):.0%}",
        "kernel form / best peer": f"{score(KERNEL) / max(map(score, PEERS)):.3f}",
        "kernel form wins from all": f"{comparison.share_won(KERNEL, [*METHODS]):.0%}",
        "concepts": str(len(ratios)),
        "P2N ratio, mean / median": f"{ratios.mean():.3f} / {np.median(ratios):.3f}",
        "components, mean / median": f"{counts.mean():.1f} / {np.median(counts):g}",
    }


def options_summary(split: Split, n_dimensions: int) -> dict[str, str]:
    """Each option's MAP in few dimensions, on the concepts that there have several components."""
    split = split.mapped(PCA(n_dimensions, random_state=0))
    counts = GMMSubspaceClassifier().fit(split.train.vectors, split.train.labels).n_components_
    precisions = ConceptComparison(split.only(counts > 1), OPTIONS).average_precisions
    published = precisions.pop("as published")
    column = {
        "dimensions": str(n_dimensions),
        "concepts": str(len(published)),
        "mean components": f"{counts[counts > 1].mean():.1f}",
        "MAP as published": f"{published.mean():.3f}",
    }
    for name, each in precisions.items():
        gains = 100 * (each - published) / published.mean()
        column[name] = f"{gains.mean():+.1f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.1f}%"
    return column


def write_columns(report: data.Report, title: str, columns: dict[str, dict[str, str]]) -> None:
    if columns:
        labels = next(iter(columns.values()))
        rows = [[label, *(column[label] for column in columns.values())] for label in labels]
        report.table(title, ["", *columns], rows)


def main(arguments: list[str] | None = None) -> None:
    parser = data.argument_parser(__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/gmm-subspace"))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options = parser.parse_args(arguments)
    report = data.Report(options.out)

    option_columns = {}
    for set_name in options.sets:
        columns = {}
        for name, split in splits(options.data, set_name):
            comparison = ConceptComparison(split)
            columns[name] = summary(comparison)
            stem = name.lower().replace(" ", "-")
            in_paper = ["whales", "fish"] if set_name == "nus-wide-lite" else []
            plots.roc_curves(comparison, in_paper).savefig(options.out / f"{stem}-roc.png")
            plots.concept_profile(comparison).savefig(options.out / f"{stem}-concepts.png")
            if name in OPTION_DIMENSIONS:
                option_columns[name] = options_summary(split, OPTION_DIMENSIONS[name])
        if not columns:
            print(f"Skipped {set_name}: its feature files are not there.", file=sys.stderr)
        write_columns(report, f"Table I on {set_name}", columns)
    write_columns(report, "Change in MAP by option, with its standard error", option_columns)


if __name__ == "__main__":
    main()
