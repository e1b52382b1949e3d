"""Figures of the comparisons. They need the `plots` extra."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rarefind.errors import import_extra
from rarefind.evaluation.concepts import GMM, ConceptComparison
from rarefind.evaluation.retrieval import CUT_OFFS, Curves
from rarefind.metrics import p2n_ratio

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def panels(n_rows: int, n_columns: int) -> tuple[Figure, list[Axes]]:
    """A figure and its panels, row by row. It needs no screen."""
    figure = import_extra("matplotlib.figure", "plots").Figure(
        figsize=(3.6 * max(n_columns, 2), 2.9 * n_rows + 0.5), dpi=90, layout="constrained"
    )
    axes = list(figure.subplots(n_rows, n_columns, squeeze=False).ravel())
    for each in axes:
        each.grid(alpha=0.3)
    return figure, axes


def add_legend(figure: Figure) -> None:
    """One legend below all the panels, from the lines of the first."""
    lines = figure.axes[0].get_legend_handles_labels()
    n_columns = int(figure.get_figwidth() / 2.3)
    figure.legend(*lines, loc="outside lower center", ncols=n_columns, frameon=False)


def concept_profile(comparison: ConceptComparison) -> Figure:
    """The P2N ratios and the numbers of components, sorted (paper 1's figures 2 to 4)."""
    figure, (ratios, components) = panels(1, 2)
    split = comparison.split
    for name, part in [("training", split.train), ("test", split.test)]:
        ratios.plot(np.sort(p2n_ratio(part.labels.T))[::-1], ".", label=name)
    ratios.set(xlabel="concepts, sorted", ylabel="positives / negatives", yscale="log")
    ratios.legend()
    counts = np.sort(comparison.rankings[GMM].n_components)[::-1]
    components.bar(np.arange(len(counts)), counts, width=1)
    components.set(xlabel="concepts, sorted", ylabel="Gaussian components")
    for each in (ratios.xaxis, components.xaxis, components.yaxis):
        each.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return figure


def roc_curves(comparison: ConceptComparison, concepts: Sequence[str] = ()) -> Figure:
    """Each method's ROC curve on some concepts; by default the rarest, middle and commonest."""
    names = comparison.split.concepts
    by_size = np.argsort(comparison.split.test.labels.sum(axis=0), kind="stable")
    typical = dict.fromkeys(by_size[[0, len(by_size) // 2, -1]].tolist())
    chosen = [names.index(concept) for concept in concepts] or list(typical)
    figure, axes = panels(1, len(chosen))
    for panel, concept in zip(axes, chosen, strict=True):
        for method in comparison.rankings:
            curve = comparison.roc(method, concept)
            panel.plot(curve.false_positive_rate, curve.true_positive_rate, label=method)
        panel.set_title(names[concept], parse_math=False)
        panel.set(xlabel="false positive rate", ylabel="true positive rate")
    add_legend(figure)
    return figure


def retrieval_curves(curves: Mapping[str, Mapping[str, Curves]]) -> Figure:
    """Precision and recall against the number retrieved, by gallery (paper 2's figure 3)."""
    figure, axes = panels(2, len(curves))
    for column, (gallery, methods) in enumerate(curves.items()):
        precision, recall = axes[column :: len(curves)]
        for method, each in methods.items():
            precision.plot(CUT_OFFS, each.precision, label=method)
            recall.plot(CUT_OFFS, each.recall)
        precision.set(title=gallery, ylabel="precision")
        recall.set(xlabel="images retrieved", ylabel="recall")
    add_legend(figure)
    return figure
