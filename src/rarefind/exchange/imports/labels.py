"""Make concepts from a table of labels, or from a folder for each class."""

import getpass
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.cells import ANSWERS, folded
from rarefind.exchange.formats.folders import class_of
from rarefind.exchange.formats.marks import KNOWN_COLUMNS, Label, read_labels
from rarefind.exchange.imports.references import find_images, read_image_table
from rarefind.exchange.imports.report import ImportReport, allowed_unknown, importing
from rarefind.media.formats import IMAGE_SUFFIXES
from rarefind.media.sources import File, PathLike, folder_path
from rarefind.media.walk import walk
from rarefind.store import CATALOG_NAME, Mark, SearchRecord, Store
from rarefind.store.searches import concept_name, now

_SPLITS = ("train", "training", "val", "valid", "validation", "dev", "test")


def import_labels(
    store: Store,
    source: PathLike,
    concept: str | None,
    column: str | None,
    image_column: str | None,
    by: str | None,
    skip_unknown: bool,
    preview: bool,
) -> ImportReport:
    """Mark the images that a table or class folders label, making any concept that is new."""
    source = Path(source).expanduser()
    ignored = []
    unknown: dict[str, int | None]
    if source.is_dir():
        files, labels = _class_folders(source, concept)
        images = _images_of(store, files)
        unknown = {file.path: None for file, row in zip(files, images, strict=True) if row is None}

        def place(index: int) -> str:
            return files[index].path
    else:
        table, keys = read_image_table(source, image_column, KNOWN_COLUMNS)
        labels, used = read_labels(table, keys, concept, column)
        images, unknown = find_images(store, table, keys, {label.position for label in labels})
        ignored = table.names_apart_from(*keys, *used)
        place = table.place
    if not labels:
        raise InvalidInputError(f"{source} holds no labels.")
    any_known = any(images[label.position] is not None for label in labels)
    passed_over = allowed_unknown(source, unknown, any_known=any_known, skip=skip_unknown)

    with importing(store, preview):
        names = _spellings(store, (label.concept for label in labels))
        answers: dict[str, dict[int, Label]] = defaultdict(dict)
        for label in labels:
            if (image := images[label.position]) is not None:
                first = answers[names[label.concept]].setdefault(image, label)
                if first.relevant != label.relevant:
                    raise InvalidInputError(
                        f"{source}: {place(first.position)} and {place(label.position)} give one "
                        f"image both a yes and a no for {label.concept!r}. Remove one of them."
                    )
        counts = _mark(store, answers, by or getpass.getuser())
    return ImportReport(*counts, sorted(answers), passed_over, ignored)


def concept_key(store: Store, name: str, new: SearchRecord | None = None) -> str:
    """The key of the concept called `name`, which is made from `new` if there is none."""
    search = store.searches.named(concept_name(name))
    if search is None:
        search = new or SearchRecord()
        store.searches.add(search)
        store.searches.set_name(search.key, name)
    return search.key


def _spellings(store: Store, written: Iterable[str]) -> dict[str, str]:
    """One name for those that differ in case or a full stop: an existing one, or the commonest."""

    def essence(name: str) -> str:
        return folded(name).rstrip(".")

    existing = {concept.name for concept in store.searches.concepts() if concept.name}
    chosen = {essence(name): name for name in sorted(existing)}
    return {
        name: name if name in existing else chosen.setdefault(essence(name), name)
        for name, _ in Counter(written).most_common()
    }


def _mark(store: Store, answers: dict[str, dict[int, Label]], author: str) -> tuple[int, int, int]:
    """Add the marks that differ from those in force. Counts added, unchanged and replaced."""
    time, added, replaced = now(), 0, 0
    for name, labels in answers.items():
        key = concept_key(store, name)
        before = {mark.image: mark.relevant for mark in store.marks.current(key)}
        new = sorted(
            image for image, label in labels.items() if before.get(image) != label.relevant
        )
        store.marks.append(
            Mark(key, image, labels[image].relevant, author, time, "import") for image in new
        )
        added += len(new)
        replaced += len(before.keys() & new)
    return added, sum(map(len, answers.values())) - added, replaced


def _class_folders(folder: Path, concept: str | None) -> tuple[list[File], list[Label]]:
    """The pictures in a folder, each labelled by the subfolder that it lies under."""
    root = folder_path(folder)
    files = []
    for listing in walk(root, lambda directory: os.path.exists(directory + CATALOG_NAME)):
        if problem := listing.problems.get(b""):
            raise InvalidInputError(f"Nothing was imported: {listing.directory} {problem}.")
        files += [
            File(listing.directory + os.fsdecode(name), tuple(stamp))
            for name, *stamp in listing.files
            if os.path.splitext(os.fsdecode(name))[1].lower() in IMAGE_SUFFIXES
        ]
    files.sort()
    paths = [file.path[len(root) :].split(os.sep) for file in files]
    if all(len(parts) > 2 and folded(parts[0]) in _SPLITS for parts in paths):
        paths = [parts[1:] for parts in paths]
    classes = [parts[0] if len(parts) > 1 else "" for parts in paths]
    names = set(classes)
    meanings = {name: _class_label(folder, name, names, concept) for name in names}
    labelled = [(file, meanings[name]) for file, name in zip(files, classes, strict=True)]
    kept = [(file, meaning) for file, meaning in labelled if meaning]
    return [file for file, _ in kept], [Label(i, *meaning) for i, (_, meaning) in enumerate(kept)]


def _class_label(
    folder: Path, name: str, classes: set[str], concept: str | None
) -> tuple[str, bool] | None:
    """The concept and answer that a subfolder stands for; None if it is not wanted."""
    if concept is not None and classes == {""}:
        return concept, True
    if concept is not None and all(folded(other) in ANSWERS for other in classes):
        return concept, ANSWERS[folded(name)]
    if not name:
        raise InvalidInputError(
            f"{folder} holds pictures outside any class folder. Move them into one, "
            "or give a folder that holds only one concept's pictures and name it with --concept."
        )
    if {folded(other) for other in classes} == {"yes", "no"}:
        raise InvalidInputError(f"{folder} holds yes and no folders. Name their --concept.")
    meant, relevant = class_of(name)
    if concept is not None and folded(meant) != folded(concept):
        return None
    return concept_name(meant), relevant


def _images_of(store: Store, files: list[File]) -> list[int | None]:
    """The image in each file: by its path, or by its content for a copy or a link."""
    from rarefind.indexing.jobs import identify_files

    images = store.files.images_at(file.path for file in files)
    elsewhere = [position for position, image in enumerate(images) if image is None]
    ids = identify_files([files[position] for position in elsewhere])
    rows = store.images.rows_of(image_id for image_id in ids if isinstance(image_id, str))
    for position, image_id in zip(elsewhere, ids, strict=True):
        images[position] = rows.get(image_id) if isinstance(image_id, str) else None
    return images
