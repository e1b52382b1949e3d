"""Time `SemanticSubspace` beside metric-learn's MMC, and as the constraints grow.

    python -m benchmarks.papers.metric_speed [DATA] [--mmc-python PYTHON]

metric-learn 0.7.0 needs an environment of its own, with scikit-learn 1.5: name its interpreter.
All figures are CPU seconds on one thread.
"""

import os
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers import data
from benchmarks.papers.semantic_subspace import as_published, standardised_descriptors
from rarefind.evaluation.retrieval import SimulatedLog

# MMC holds a 510 x 510 matrix for each dissimilar pair: 362 GB for all of them, 1 GB for these.
MMC_DISSIMILAR_PAIRS = 500
MMC_MOST_SECONDS = 20
MMC_PROGRAM = """
import signal, sys, time, numpy, metric_learn
given = numpy.load(sys.argv[1])
pairs, signs = given["pairs"], given["signs"]
started = time.process_time()
signal.signal(signal.SIGPROF, lambda *_: sys.exit())
signal.setitimer(signal.ITIMER_PROF, float(sys.argv[2]))
try:
    metric_learn.MMC().fit(pairs, signs)
finally:
    print(time.process_time() - started)
"""
PAIRS_FOR_EACH_ROW = 20


def fit_seconds(X: np.ndarray, similar: np.ndarray, dissimilar: np.ndarray) -> float:
    """The best of three fits."""
    times = []
    for _ in range(3):
        started = time.process_time()
        as_published().fit(X, similar=similar, dissimilar=dissimilar)
        times.append(time.process_time() - started)
    return min(times)


def mmc_seconds(python: Path, X: np.ndarray, similar: np.ndarray, dissimilar: np.ndarray) -> float:
    sample = np.random.default_rng(0).permutation(dissimilar)[:MMC_DISSIMILAR_PAIRS]
    signs = np.repeat([1, -1], [len(similar), len(sample)])
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "pairs.npz")
        np.savez(file, pairs=X[np.vstack([similar, sample])], signs=signs)
        one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = [python, "-c", MMC_PROGRAM, file, str(MMC_MOST_SECONDS)]
        return float(subprocess.check_output(command, env=one_thread))


def race(folder: Path, python: Path) -> None:
    X, labels = standardised_descriptors(folder)
    log = SimulatedLog.draw(labels, seed=0)
    given = X[log.rows], log.similar, log.dissimilar
    ours, theirs = fit_seconds(*given), mmc_seconds(python, *given)
    print(f"SemanticSubspace, all {len(log.dissimilar)} dissimilar pairs: {ours:.2f} s")
    outcome = "stopped unfinished" if theirs > 0.99 * MMC_MOST_SECONDS else "finished"
    print(
        f"MMC, {MMC_DISSIMILAR_PAIRS} of them: {outcome} at {theirs:.1f} s ({theirs / ours:.0f}x)\n"
    )


def growth() -> None:
    rng = np.random.default_rng(0)
    rows = []
    for n_pairs in (10_000, 100_000, 1_000_000):
        X = rng.normal(size=(n_pairs // PAIRS_FOR_EACH_ROW, 510))
        similar, dissimilar = rng.integers(len(X), size=(2, n_pairs // 2, 2))
        seconds = fit_seconds(X, similar, dissimilar)
        tracemalloc.start()
        as_published().fit(X, similar=similar, dissimilar=dissimilar)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append([f"{n_pairs:,}", f"{len(X):,}", f"{seconds:.2f}", f"{peak / 1e6:.0f}"])
    print(data.markdown_table(["pairs", "rows of 510", "seconds", "peak MB"], rows))


def main() -> None:
    parser = data.argument_parser(__doc__)
    parser.add_argument("--mmc-python", type=Path)
    options = parser.parse_args()
    with threadpool_limits(1):
        if options.mmc_python:
            race(options.data / "corel5k", options.mmc_python)
        growth()


if __name__ == "__main__":
    main()
