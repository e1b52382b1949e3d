"""Reading the data sets, and the arguments that every experiment takes."""

import argparse
import csv
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import arff
from sklearn.preprocessing import StandardScaler, normalize

from rarefind.descriptors import COLUMNS
from rarefind.encoders import load_encoder
from rarefind.evaluation.concepts import Labelled, Split

LEAST_IMAGES_FOR_A_KEYWORD = 20


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    folder = os.environ.get("RAREFIND_DATA")
    parser.add_argument("data", type=Path, nargs="?" if folder else None, default=folder)
    return parser


def markdown_table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


class Report:
    """Tables that go to stdout as they are made, and to tables.md beside the figures."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "tables.md").write_text("")

    def table(self, title: str, header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
        text = f"## {title}\n\n{markdown_table(header, rows)}"
        print(text, flush=True)
        with open(self.folder / "tables.md", "a", encoding="utf-8") as file:
            print(text, file=file)


class Photos:
    """A folder with labels.csv, its pictures and their reference vectors."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with open(folder / "labels.csv", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        self.has_picture = np.array([bool(row["path"]) for row in rows])
        self.rows = [row for row in rows if row["path"]]

    def labels(self, column: str) -> tuple[list[str], np.ndarray]:
        """The column's common names, and which pictures have each."""
        named = [set(filter(None, row[column].split(";"))) for row in self.rows]
        counts = Counter(name for names in named for name in names)
        common = sorted(name for name in counts if counts[name] >= LEAST_IMAGES_FOR_A_KEYWORD)
        return common, np.array([[name in names for name in common] for names in named])

    def descriptors(self) -> dict[str, np.ndarray]:
        encoder = load_encoder("classic")
        pictures = (Image.open(self.folder / row["path"]).convert("RGB") for row in self.rows)
        vectors = np.vstack([encoder.encode([each]) for each in pictures], dtype=np.float64)
        return {name: vectors[:, columns] for name, columns in COLUMNS.items()}

    def splits(self, column: str) -> Iterator[tuple[str, Split]]:
        """Even rows to train and odd rows to test, for each kind of vector."""
        concepts, labels = self.labels(column)

        def split(vectors: np.ndarray) -> Split:
            whole = Labelled(vectors, labels)
            return Split(concepts, whole[0::2], whole[1::2]).measurable()

        descriptors = self.descriptors()
        for name in ("CH64", "WT128"):
            yield name, split(descriptors[name]).mapped(StandardScaler())
        embeddings = np.load(self.folder / "siglip2.npy")[self.has_picture]
        yield "SigLIP 2", split(normalize(embeddings.astype(np.float64)))


def scene(folder: Path) -> Split:
    """The scene set's own split. Its nominal attributes are the labels."""
    parts = []
    for name in ("train", "test"):
        table, columns = arff.loadarff(folder / f"scene-{name}.arff")
        concepts = [each for each in columns if columns[each][0] == "nominal"]
        vectors = np.column_stack([table[each] for each in columns if each not in concepts])
        parts.append(Labelled(vectors, np.column_stack([table[each] == b"1" for each in concepts])))
    return Split(concepts, *parts).mapped(StandardScaler())


def nus_wide_labels(folder: Path, part: str) -> tuple[list[str], np.ndarray]:
    """The concepts and the labels of part "Train" or "Test", from anywhere below `folder`."""
    prefix, suffix = "Lite_Labels_", f"_{part}.txt"
    files = {
        path.name.removeprefix(prefix).removesuffix(suffix): path
        for path in folder.rglob(f"{prefix}*{suffix}")
    }
    if not files:
        raise SystemExit(f"There is no {prefix}*{suffix} below {folder}.")
    concepts = sorted(files)
    return concepts, np.column_stack([np.loadtxt(files[each], np.int8) == 1 for each in concepts])


def nus_wide(folder: Path) -> Iterator[tuple[str, Split]]:
    """NUS-WIDE-LITE as distributed, for each feature set whose files are there."""
    for name, code in [("CH64", "CH"), ("WT128", "WT")]:
        for train_file in folder.rglob(f"Normalized_{code}_Lite_Train.dat"):
            parts = []
            for part in ("Train", "Test"):
                concepts, labels = nus_wide_labels(folder, part)
                path = train_file.with_name(f"Normalized_{code}_Lite_{part}.dat")
                vectors = np.loadtxt(path, ndmin=2)
                if len(vectors) != len(labels):
                    raise SystemExit(f"{path} has {len(vectors)} rows for {len(labels)} labels.")
                parts.append(Labelled(vectors, labels))
            yield name, Split(concepts, *parts).measurable()
