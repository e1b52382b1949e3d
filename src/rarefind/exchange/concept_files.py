"""A concept in a file of its own, to apply to another collection with the same encoder.

The file holds the vectors of the query and of the marks, in safetensors. It holds no fitted model,
since the negative model is the collection: the one that loads it fits its own.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rarefind.catalog.encoder import require_same_encoder
from rarefind.common.arrays import balanced_places
from rarefind.errors import InvalidInputError
from rarefind.estimators.feedback.views import PART, TEXTURE, WHOLE
from rarefind.exchange.formats.records import reading
from rarefind.exchange.formats.writing import new_file
from rarefind.media.sources import PathLike
from rarefind.ranking.inputs import MOTION
from rarefind.ranking.ranking import ESTIMATORS
from rarefind.results.results import Results
from rarefind.store import Example, SearchRecord, Store
from rarefind.store.marks import ORIGINS

FORMAT = "rarefind concept 1"
MOST_MARKS_CARRIED = 4000
MOST_VECTORS = 2 * MOST_MARKS_CARRIED


def write_concept(results: Results, path: PathLike, *, overwrite: bool) -> None:
    search, training = results.search, results.ranking.training
    first, relevant = training.set.examples, training.set.relevant
    kept = balanced_places(relevant[first : training.own.stop], MOST_MARKS_CARRIED)
    views = training.views()[np.r_[:first, first + kept]]
    # The other views, and the motion, have a row for each example and then for each mark.
    arrays: dict[str, np.ndarray] = {**views.vectors, MOTION: views.motion[:, None]}
    arrays["examples"], arrays["marks"] = np.split(arrays.pop(WHOLE), [first])
    arrays["relevant"] = relevant[first + kept]
    if (text := results.ranking.query.text) is not None:
        arrays["text"] = text
    about = {
        "name": None if search.deleted else search.name,
        "text": search.text,
        "estimator": search.estimator,
        "encoder": results.store.settings.get("encoder"),
        "origins": training.origins[kept].tolist(),
    }
    with new_file(Path(path).expanduser(), overwrite=overwrite, durable=True) as file:
        file.write(save(arrays, {"format": FORMAT, "about": json.dumps(about)}))


def read_concept(store: Store, path: PathLike) -> tuple[str, SearchRecord]:
    """The concept's name, and a search that is not yet stored."""
    with reading(source := Path(path).expanduser()):
        try:
            about, arrays = _read(source)
        except (SafetensorError, LookupError, TypeError, ValueError) as error:
            raise InvalidInputError(f"{source} is not a concept file, or is damaged.") from error
    require_same_encoder(store, about["encoder"] | {"dimensions": arrays["marks"].shape[1]}, source)
    answers = [(True, None)] * len(arrays["examples"])
    answers += zip(arrays["relevant"].tolist(), about["origins"], strict=True)
    further = arrays.keys() & {TEXTURE, PART, MOTION}
    examples = [
        Example(vector, None, None, *answers[row], {view: arrays[view][row] for view in further})
        for row, vector in enumerate([*arrays["examples"], *arrays["marks"]])
    ]
    options = {"estimator": about["estimator"]}
    record = SearchRecord(about["text"], arrays.get("text"), examples, options)
    return about["name"] or source.stem, record


def _read(source: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with safe_open(source, "numpy") as file:
        metadata, names = file.metadata(), file.keys()
        shapes = {name: tuple(file.get_slice(name).get_shape()) for name in names}
        (examples, dimensions), (marks,) = shapes["examples"], shapes["relevant"]
        expected = {
            "examples": (examples, dimensions),
            "marks": (marks, dimensions),
            "relevant": (marks,),
            "text": (dimensions,),
            TEXTURE: (examples + marks, dimensions),
            PART: (examples + marks, dimensions),
            MOTION: (examples + marks, 1),
        }
        if not shapes.items() <= expected.items() or examples + marks > MOST_VECTORS:
            raise ValueError(shapes)
        arrays = {name: file.get_tensor(name) for name in {"marks", *names}}
    about = {"origins": ["unknown"] * marks} | json.loads(metadata["about"])
    if not (
        metadata["format"] == FORMAT
        and all(isinstance(about[key], str | None) for key in ("name", "text"))
        and about["estimator"] in ESTIMATORS
        and isinstance(about["encoder"], dict)
        and len(about["origins"]) == marks
        and all(origin in ORIGINS for origin in about["origins"])
        and all(a.dtype == (bool if n == "relevant" else np.float32) for n, a in arrays.items())
        and all(np.isfinite(array).all() for array in arrays.values())
    ):
        raise ValueError(about)
    return about, arrays
