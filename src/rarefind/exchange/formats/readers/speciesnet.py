"""SpeciesNet's predictions: from its detector, its classifier, or the ensemble of both."""

from collections.abc import Iterator
from typing import Any

from rarefind.exchange.formats.annotations import (
    FRACTIONS,
    Annotation,
    NamedPicture,
    Outline,
    number,
)
from rarefind.exchange.formats.cells import as_text
from rarefind.exchange.formats.source import LEAST_FOR_SPECIES, Source

_NO_SUBJECT = ("blank", "no cv result", "unknown", "")


def recognises(source: Source) -> bool:
    match source.document:
        case {"predictions": [{"filepath": _}, *_] | []}:
            return True
    return False


def read(source: Source) -> Iterator[Annotation]:
    for index, entry in enumerate(source.document["predictions"]):
        place = f"predictions[{index}]"
        with source.entry(place, "a 'filepath', and detections or classes as SpeciesNet has them"):
            picture = NamedPicture.named(entry["filepath"])
            if failures := entry.get("failures"):
                source.leave_out(
                    place, f"{', '.join(failures).lower()} failed on {picture.name!r}."
                )
            for detection in entry.get("detections") or ():
                with source.entry(place, "a 'bbox' of four numbers and a 'conf' in each detection"):
                    yield Annotation(
                        picture,
                        place,
                        as_text(detection.get("label")),
                        outline=Outline.of_extent(detection["bbox"], FRACTIONS),
                        confidence=number(detection["conf"]),
                    )
            taxon, score = _species(entry)
            # A taxon is id;class;order;family;genus;species;common name.
            name = next((part for part in reversed(taxon.split(";")) if part), "")
            if name not in _NO_SUBJECT:
                yield Annotation(picture, place, name, confidence=score)


def _species(entry: dict[str, Any]) -> tuple[str, float]:
    """The ensemble's verdict, or else the classifier's best guess."""
    if verdict := entry.get("prediction"):
        return verdict, number(entry.get("prediction_score", 1))
    found = entry.get("classifications") or {"scores": [], "classes": []}
    score, taxon = max(zip(found["scores"], found["classes"], strict=True), default=(0, ""))
    return taxon if score >= LEAST_FOR_SPECIES else "", score
