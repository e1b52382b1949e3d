"""Mean average precision against the number of marks, for rarefind and its peers.

    python -m benchmarks.feedback.marks [DATA] [--noise 0.05] [--picture docs/images/marks.png]

Only even rows may be marked, ten a round, and precision is measured on odd rows. A search starts
from the concept's text, or from one random even-row example for each seed. The defaults were tuned
on the concepts of even index, so those of odd index are also reported alone, as "held out".
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.feedback.data import Labelled, load_sets, parser_with_encoder
from benchmarks.feedback.methods import PEERS, ROUND, Rarefind
from benchmarks.feedback.user import User
from benchmarks.papers.data import markdown_table

MARKS = (0, 10, 20, 50, 100)
FOUND_WITHIN = 50

Results = dict[tuple[str, str], dict[str, np.ndarray]]
"""For each set and start, and each method: (concept, seed, precision at MARKS then finds)."""


def run(data: Labelled, method: Callable, start: str, seeds: int, noise: float) -> np.ndarray:
    results = np.zeros((len(data.labels), seeds, len(MARKS) + 1))
    for concept, seed in np.ndindex(results.shape[:2]):
        user = User(data, concept, start, seed, noise)
        search, figures = method(user.start), results[concept, seed]
        for number, marked in enumerate(user.rounds(search, MARKS[-1])):
            if number * ROUND in MARKS:
                figures[MARKS.index(number * ROUND)] = user.precision(search.scores())
            if number * ROUND == FOUND_WITHIN:
                figures[-1] = user.truth[marked].sum()
    return results


def table(methods: dict[str, np.ndarray]) -> str:
    def cells(results: np.ndarray) -> list[str]:
        *precisions, found = results.mean(axis=(0, 1))
        return [*(f"{precision:.3f}" for precision in precisions), f"{found:.1f}"]

    rows = [[name, *cells(results)] for name, results in methods.items()]
    peers = np.max([methods[name][1::2].mean(axis=(0, 1)) for name in PEERS], axis=0)
    rows += [["best peer, held out", *cells(peers[None, None])]]
    rows += [["rarefind, held out", *cells(methods["rarefind"][1::2])]]
    return markdown_table(["marks", *MARKS, f"found in {FOUND_WITHIN}"], rows)


def draw(results: Results, path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(
        1, len(results), figsize=(3.1 * len(results), 3.3), layout="constrained", squeeze=False
    )
    colours = dict(zip(PEERS, ["#8c8c8c", "#c98a00", "#2a9d8f", "#4a72b0"], strict=True))
    for axis, ((name, start), methods) in zip(axes[0], results.items(), strict=True):
        for method, values in methods.items():
            style = {
                "color": colours.get(method, "#c1272d"),
                "linewidth": 1.2 if method in PEERS else 2.4,
            }
            axis.plot(
                MARKS, values.mean(axis=(0, 1))[:-1], "o-", markersize=3, label=method, **style
            )
        axis.set(title=f"{name}, from {start}", xlabel="marks", xticks=MARKS)
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(axis="y", alpha=0.25)
    axes[0, 0].set_ylabel("mean average precision")
    handles, names = axes[0, 0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=len(names), frameon=False)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = parser_with_encoder(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--noise", type=float, default=0.0, help="the share of wrong marks")
    parser.add_argument("--picture", type=Path, help="draw the curves here")
    parser.add_argument("--keep", type=Path, help="save each result here, and reuse those found")
    arguments = parser.parse_args()

    def kept(name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        if arguments.keep is None:
            return compute()
        path = arguments.keep / f"{arguments.encoder} {arguments.noise} {name}.npy"
        if not path.exists():
            arguments.keep.mkdir(parents=True, exist_ok=True)
            np.save(path, compute())
        return np.load(path)

    results: Results = {}
    for data in load_sets(arguments):
        vectors = data.prepared()
        for start in ["example"] if data.texts is None else ["text", "example"]:
            seeds = arguments.seeds if start == "example" or arguments.noise else 1
            with data.collection() as photos:
                methods = {"rarefind": partial(Rarefind, photos)}
                methods |= {name: partial(peer, vectors) for name, peer in PEERS.items()}
                results[data.name, start] = {
                    name: kept(
                        f"{data.name} {start} {seeds} {name}",
                        partial(run, data, method, start, seeds, arguments.noise),
                    )
                    for name, method in methods.items()
                }
            print(f"## {data.name}, from {start}\n\n{table(results[data.name, start])}", flush=True)
    if arguments.picture:
        draw(results, arguments.picture)


if __name__ == "__main__":
    main()
