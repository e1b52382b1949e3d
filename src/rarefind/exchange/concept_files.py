"""A concept in a file of its own, to apply to another collection with the same encoder.

The file holds the vectors of the query and of the marks, in safetensors. It holds no fitted model,
since the negative model is the collection: the one that loads it fits its own.
"""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rarefind.errors import ConflictError, EncoderError, InvalidInputError, NotFoundError
from rarefind.media.sources import PathLike, reason
from rarefind.ranking.training_set import Answers
from rarefind.results.searcher import ESTIMATORS
from rarefind.store import SearchRecord, Store
from rarefind.store.disk import Shelf

if TYPE_CHECKING:
    from rarefind.search import Search

FORMAT = "rarefind concept 1"
MOST_MARKS_CARRIED = 4000
MOST_VECTORS = 2 * MOST_MARKS_CARRIED


def write_concept(search: "Search", path: PathLike, *, overwrite: bool) -> None:
    target, collection = Path(path).expanduser(), search.collection
    if os.path.lexists(target) and not overwrite:
        raise ConflictError(f"{target} exists. Choose another name, or ask to overwrite it.")
    ranking = collection.scorer.ranking(collection.snapshot, search.record)
    vectors, evidence = ranking.teachers.vectors(), ranking.teachers.evidence
    marks = Answers(np.arange(len(vectors)), evidence.relevant)
    marks = marks[marks.rows >= evidence.examples].thinned(MOST_MARKS_CARRIED)
    arrays = {
        "examples": vectors[: evidence.examples],
        "marks": vectors[marks.rows],
        "relevant": marks.relevant,
    }
    if ranking.query.text is not None:
        arrays["text"] = ranking.query.text
    about = {
        "name": search.name,
        "text": search.text,
        "estimator": search.estimator,
        "encoder": collection.store.settings.get("encoder"),
    }
    with Shelf(target.parent).replacing(target.name) as file:
        file.write(save(arrays, {"format": FORMAT, "about": json.dumps(about)}))


def read_concept(store: Store, path: PathLike) -> tuple[str, SearchRecord]:
    """The concept's name, and a search that is not yet stored."""
    source = Path(path).expanduser()
    try:
        about, arrays = _read(source)
    except FileNotFoundError:
        raise NotFoundError(f"There is no file at {source}.") from None
    except OSError as error:
        raise InvalidInputError(f"{source} {reason(error)}.") from error
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise InvalidInputError(f"{source} is not a concept file, or is damaged.") from error

    ours, theirs = store.settings.get("encoder"), about["encoder"]
    dimensions = arrays["marks"].shape[1]
    # A model folder may be named differently here; its revision is a hash of its content.
    is_same = all(ours[key] == theirs.get(key) for key in ours.keys() - {"name"})
    if not is_same or store.settings.get("dimensions") not in (None, dimensions):
        raise EncoderError(
            f"{source} was made with another encoder ({theirs.get('name')}, {dimensions} values) "
            f"than this collection ({ours['name']}), so its vectors mean nothing here."
        )
    vectors = np.concatenate([arrays["examples"], arrays["marks"]])
    record = SearchRecord(
        text=about["text"],
        vector=arrays.get("text"),
        examples=(None,) * len(vectors),
        example_vectors=vectors if len(vectors) else None,
        options={"carried": arrays["relevant"].tolist(), "estimator": about["estimator"]},
    )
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
        }
        if not shapes.items() <= expected.items() or examples + marks > MOST_VECTORS:
            raise ValueError(shapes)
        arrays = {name: file.get_tensor(name) for name in {"marks", *names}}
    about = json.loads(metadata["about"])
    if not (
        metadata["format"] == FORMAT
        and all(isinstance(about[key], str | None) for key in ("name", "text"))
        and about["estimator"] in ESTIMATORS
        and isinstance(about["encoder"], dict)
        and all(a.dtype == (bool if n == "relevant" else np.float32) for n, a in arrays.items())
        and all(np.isfinite(array).all() for array in arrays.values())
    ):
        raise ValueError(about)
    return about, arrays
