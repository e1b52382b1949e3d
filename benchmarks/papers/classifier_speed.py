"""Time both classifiers beside `SVC` at NUS-WIDE-LITE's size, with its 81 real label sets.

    python -m benchmarks.papers.classifier_speed [DATA] [--svc-concepts 5]

The 128 columns are synthetic and depend weakly on the labels. `SVC` has one thread, so all get
one, and the figures are CPU seconds. `SVC` is timed on concepts at even steps through the order of
size, and scaled to all 81; that leaves out the few huge concepts on which it is slowest.
"""

import time

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.papers import data
from rarefind.estimators import GMMSubspaceClassifier, KernelSubspaceClassifier
from rarefind.evaluation.concepts import Labelled, Method, Split, all_at_once, one_by_one
from rarefind.metrics import average_precision

N_COLUMNS = 128
SIGNAL = 0.1


def timed(method: Method, split: Split) -> tuple[float, np.ndarray]:
    """The time to fit and score, and each concept's average precision."""
    started = time.process_time()
    with threadpool_limits(1):
        scores = method(split).scores
    return time.process_time() - started, average_precision(split.test.labels.T, scores)


def main() -> None:
    parser = data.argument_parser(__doc__)
    parser.add_argument("--svc-concepts", type=int, default=5)
    options = parser.parse_args()

    concepts, train = data.nus_wide_labels(options.data / "nus-wide-lite", "Train")
    _, test = data.nus_wide_labels(options.data / "nus-wide-lite", "Test")
    rng = np.random.default_rng(0)
    effects = rng.normal(scale=SIGNAL, size=(len(concepts), N_COLUMNS))
    parts = [
        Labelled(labels @ effects + rng.normal(size=(len(labels), N_COLUMNS)), labels)
        for labels in (train, test)
    ]
    split = Split(concepts, *parts)

    places = (np.arange(options.svc_concepts) + 0.5) * len(concepts) / options.svc_concepts
    sampled = np.isin(np.arange(len(concepts)), np.argsort(train.sum(axis=0))[places.astype(int)])
    seconds, precisions = timed(one_by_one(SVC()), split.only(sampled))
    svc_seconds = seconds * len(concepts) / sampled.sum()
    print(f"SVC took {seconds:.0f} s on {', '.join(split.only(sampled).concepts)}.\n")
    rows = [["SVC, scaled", f"{svc_seconds:.0f}", "", f"{precisions.mean():.3f}"]]
    for classifier in (GMMSubspaceClassifier(), KernelSubspaceClassifier()):
        seconds, precisions = timed(all_at_once(classifier), split)
        ratio, sampled_map = svc_seconds / seconds, precisions[sampled].mean()
        rows.append([classifier, f"{seconds:.1f}", f"{ratio:.0f}x", f"{sampled_map:.3f}"])
    print(data.markdown_table(["method", "seconds", "speed", "MAP on SVC's concepts"], rows))


if __name__ == "__main__":
    main()
