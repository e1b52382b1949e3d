"""Labelled vectors, and collections made of them."""

import argparse
import csv
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.papers.data import argument_parser
from rarefind import Collection
from rarefind.encoders import load_encoder
from rarefind.estimators.kernel import reciprocal, unit_rows

SETS = ("corel5k", "grocery")
PROMPT = "a photo of "


@dataclass(frozen=True, eq=False)
class Labelled:
    name: str
    vectors: np.ndarray
    """As the encoder gave them."""
    labels: np.ndarray
    """(n_concepts, n_images)"""
    texts: np.ndarray | None
    is_descriptor: bool = False

    def rows(self, kept: np.ndarray) -> Labelled:
        return replace(self, vectors=self.vectors[kept], labels=self.labels[:, kept])

    def prepared(self) -> np.ndarray:
        """What the peers rank: unit vectors, standardised first if they are descriptors."""
        vectors = self.vectors
        if self.is_descriptor:
            vectors = (vectors - vectors.mean(axis=0)) * reciprocal(vectors.std(axis=0))
        return unit_rows(vectors)

    @contextmanager
    def collection(self) -> Iterator[Collection]:
        """A temporary collection in which each image's id is its row."""
        with tempfile.TemporaryDirectory() as folder, Collection(folder, "external") as photos:
            photos.add_vectors(as_ids(range(len(self.vectors))), self.vectors)
            yield photos


def as_ids(rows) -> list[str]:
    return [str(row) for row in rows]


def load(data: Path, name: str, encoder: str = "siglip2") -> Labelled:
    """The concepts are those that have a text: corel5k's keywords on 20 to 100 images, and
    grocery's classes."""
    folder = data / name
    with open(folder / "labels.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    words = [
        line.removeprefix(PROMPT) for line in (folder / "siglip2-text.txt").read_text().splitlines()
    ]
    tags = [set(row.get("keywords", row["label"]).split(";")) for row in rows]
    labels = np.array([[word in own for own in tags] for word in words])
    if encoder == "classic":
        classic = load_encoder("classic")
        pictures = (Image.open(folder / row["path"]).convert("RGB") for row in rows)
        vectors = np.vstack([classic.encode([picture]) for picture in pictures])
    else:
        vectors = np.load(folder / f"{encoder}.npy").astype(np.float32)
    texts = (
        np.load(folder / "siglip2-text.npy").astype(np.float32) if encoder == "siglip2" else None
    )
    return Labelled(name, vectors, labels, texts, encoder == "classic")


def parser_with_encoder(description: str | None) -> argparse.ArgumentParser:
    parser = argument_parser(description)
    parser.add_argument(
        "--encoder",
        choices=["siglip2", "dinov2", "classic"],
        default="siglip2",
        help="all but siglip2 run on corel5k alone, from examples",
    )
    return parser


def load_sets(arguments: argparse.Namespace) -> Iterator[Labelled]:
    for name in SETS if arguments.encoder == "siglip2" else SETS[:1]:
        yield load(arguments.data, name, arguments.encoder)
