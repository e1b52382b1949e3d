"""Comparing the methods on a collection, with its concepts' marks as the labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.preprocessing import normalize, scale

from rarefind.errors import InvalidInputError
from rarefind.evaluation import plots
from rarefind.evaluation.concepts import ConceptComparison, Labelled, Split
from rarefind.evaluation.retrieval import Curves, SimulatedLog, compare_metrics

if TYPE_CHECKING:
    from rarefind import Collection

LEAST_YES = 4
MOST_IMAGES = 8000


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well each method finds a collection's concepts."""

    classifiers: ConceptComparison
    curves: Mapping[str, Mapping[str, Curves]]
    """As [gallery][method]; empty unless two concepts differ."""
    left_out: Sequence[str]
    """Concepts with too few marks to measure."""

    def summary(self) -> dict[str, Any]:
        """The figures, as plain values."""
        comparison, split = self.classifiers, self.classifiers.split
        return {
            "images": len(split.train.labels) + len(split.test.labels),
            "concepts": list(split.concepts),
            "left_out": list(self.left_out),
            "classifiers": {
                method: {
                    "map": comparison.mean_average_precision(method),
                    "auc": comparison.mean_auc(method),
                    "share_won": comparison.share_won(method, [*comparison.rankings]),
                    "average_precision": dict(zip(split.concepts, each.tolist(), strict=True)),
                }
                for method, each in comparison.average_precisions.items()
            },
            "precision_at_20": {
                gallery: {name: each.precision_at(20) for name, each in methods.items()}
                for gallery, methods in self.curves.items()
            },
        }

    def save_plots(self, folder: Path) -> list[Path]:
        """Write the figures into a folder, and return their paths."""
        figures = {
            "rarefind-roc.png": plots.roc_curves(self.classifiers),
            "rarefind-concepts.png": plots.concept_profile(self.classifiers),
        }
        if self.curves:
            figures["rarefind-retrieval.png"] = plots.retrieval_curves(self.curves)
        folder.mkdir(parents=True, exist_ok=True)
        for name, figure in figures.items():
            figure.savefig(folder / name)
        return [folder / name for name in figures]


def evaluate(
    collection: Collection,
    concepts: Sequence[str] = (),
    *,
    all_images: bool = False,
    seed: int = 0,
    on_method: Callable[[str], object] = lambda name: None,
) -> Evaluation:
    """Compare the methods on some concepts, or on all.

    The images are those marked in any concept, or with `all_images` every image. For each concept,
    those not marked yes count as no.
    """
    rng = np.random.default_rng(seed)
    present = set(collection.ids)
    marks = {each.name: collection.concept(each.key).marks for each in collection.concepts()}
    asked = [collection.concept(name).name or name for name in concepts] or [*marks]
    yes = {
        name: {id for id, mark in marks.get(name, {}).items() if mark} & present for name in asked
    }
    yes = {name: ids for name, ids in yes.items() if len(ids) >= LEAST_YES}
    if not yes:
        raise InvalidInputError(
            f"No concept has the {LEAST_YES} yes marks that an evaluation needs. Mark more "
            "images, or bring labels in with `rarefind import labels`."
        )

    candidates = present if all_images else present & set().union(*marks.values())
    ids = _sample(candidates, [*yes.values()], rng)
    vectors = collection.vectors(ids).astype(np.float64)
    is_classic = collection.status().encoder == "classic"
    whole = Labelled(
        scale(vectors) if is_classic else normalize(vectors),
        np.array([[id in each for each in yes.values()] for id in ids]),
    )
    events = np.unique([image.event for image in collection.describe(ids)], return_inverse=True)[1]
    training = halve(whole.labels, events, rng)
    split = Split([*yes], whole[training], whole[~training]).measurable()
    if not split.concepts:
        raise InvalidInputError(
            "No concept has both yes and no images in two separate events. Mark more images, or "
            "count the unmarked ones as no with --all-images."
        )

    classifiers = ConceptComparison(split, on_method=on_method)
    # One image of each event: any metric finds another frame of the same burst.
    distinct = whole[np.unique(events, return_index=True)[1]]
    log = SimulatedLog.draw(distinct.labels, seed)
    can_learn = len(log.similar) and len(log.dissimilar)
    curves = compare_metrics(distinct.vectors, log, on_method=on_method) if can_learn else {}
    return Evaluation(classifiers, curves, [name for name in asked if name not in split.concepts])


def halve(labels: np.ndarray, events: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of about half the rows of each concept, rarest first, that never splits an event."""
    side = np.full(events.max() + 1, -1)
    rarest_first = labels.T[np.argsort(labels.sum(axis=0), kind="stable")]
    for concept in [*rarest_first, np.ones(len(events), dtype=bool)]:
        own = np.unique(events[concept])
        free = rng.permutation(own[side[own] < 0])
        n_lacking = (len(own) + 1) // 2 - np.count_nonzero(side[own] == 1)
        side[free] = np.arange(len(free)) < n_lacking
    training: np.ndarray = side[events] == 1
    return training


def _sample(candidates: set[str], yes: list[set[str]], rng: np.random.Generator) -> list[str]:
    """At most `MOST_IMAGES` ids. Concepts share half the places evenly, so rare ones stay."""

    def some(ids: set[str], most: int) -> set[str]:
        ordered = sorted(ids)
        return {ordered[place] for place in rng.permutation(len(ordered))[:most]}

    kept = set().union(*(some(each, MOST_IMAGES // 2 // len(yes)) for each in yes))
    return sorted(kept | some(candidates - kept, MOST_IMAGES - len(kept)))
