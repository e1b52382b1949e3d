"""Any other folder: pictures sorted into a folder for each class, or tagged with keywords."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.annotations import Annotation, NamedPicture
from rarefind.exchange.formats.cells import ANSWERS, folded
from rarefind.exchange.formats.folders import class_of
from rarefind.exchange.formats.keywords import Keyword, embedded_keywords, sidecar_keywords
from rarefind.exchange.formats.questions import ALL, Choice, ImportQuestionError, ask_for_concept
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table import some

Tagged = dict[NamedPicture, set[Keyword]]

_SPLITS = ("train", "training", "val", "valid", "validation", "dev", "test")
_PLACE_OR_TIME = re.compile(
    r"(station|site|cam|camera|trap|ct|plot|deployment|location|loc|transect|card|sd|batch|box|roll)"
    r"([\W_]*\d.*|[\W_]+.*|[a-z])|dcim|\d{3}\w{5}|(19|20)\d\d.*|[a-z]{1,3}[\W_]?\d+"
)
_PICTURES_TRIED = 200


def recognises(source: Source) -> bool:
    return source.path.is_dir() or source.path.suffix.lower() == ".xmp"


def read(source: Source) -> Iterable[Annotation]:
    if source.purpose == "boxes":
        raise InvalidInputError(f"{source.path} holds no boxes of YOLO, VOC or Camtrap DP.")
    if source.purpose == "metadata":
        return _keyword_metadata(_tagged(source, source.pictures))
    folders, level = _folders(source), source.options.get("level")
    if level is None and not source.options.get("keywords"):
        level = _certain_level(source, folders)
    if level is None:
        return _keyword_labels(source, _tagged(source, source.pictures))
    return _class_labels(source, folders, level)


def _folders(source: Source) -> dict[Path, tuple[str, ...]]:
    """The folders that each picture lies in, below any split into training and test sets."""
    folders = {path: path.parent.parts[len(source.root.parts) :] for path in source.pictures}
    if all(len(names) > 1 and folded(names[0]) in _SPLITS for names in folders.values()):
        return {path: names[1:] for path, names in folders.items()}
    return folders


def _certain_level(source: Source, folders: dict[Path, tuple[str, ...]]) -> int | None:
    """The level of folders that names the concepts, or None if keywords do."""
    concept, paths = source.options.get("concept"), set(folders.values())
    depth = max(map(len, paths), default=0)
    levels = [sorted({names[at] for names in paths if len(names) > at}) for at in range(depth)]
    known = len(source.problems)
    sample = _tagged(source, source.pictures[:: len(source.pictures) // _PICTURES_TRIED + 1])
    del source.problems[known:]  # They count only if keywords are imported.
    found = {keyword for keywords in sample.values() for keyword in keywords}
    words = sorted({keyword[-1] for keyword in found})
    if not depth and not (words and concept and folders):
        return None if words or not folders else 0
    if depth == 1 and not words and not any(map(_PLACE_OR_TIME.fullmatch, map(folded, levels[0]))):
        return 1
    choices = [
        Choice("level", number, f"The folders {some(names, 4)}")
        for number, names in enumerate(levels, 1)
    ]
    choices += _keyword_choices(found) if words else []
    if concept:
        choices.append(Choice("level", 0, f"Every picture shows {concept!r}"))
    raise ImportQuestionError(f"Which of these name the concepts in {source.root.name}?", choices)


def _class_labels(
    source: Source, folders: dict[Path, tuple[str, ...]], level: int
) -> Iterator[Annotation]:
    concept = source.options.get("concept")
    classes = {path: names[level - 1] for path, names in folders.items() if 0 < level <= len(names)}
    are_answers = {folded(name) for name in classes.values()} <= ANSWERS.keys()
    if not concept and not level:
        raise ask_for_concept(
            f"The pictures in {source.root.name} have no keywords, and lie outside any class "
            "folder. What do they all show?"
        )
    if not concept and {folded(name) for name in classes.values()} == {"yes", "no"}:
        raise ask_for_concept("What do the folders yes and no answer for?")
    for path in folders:
        picture, place = _picture(path), source.relative(path)
        if concept and not level:
            yield Annotation(picture, place, concept)
        elif path not in classes:
            source.leave_out(place, "it lies outside any class folder.")
        elif concept and are_answers:
            yield Annotation(picture, place, concept, ANSWERS[folded(classes[path])])
        else:
            yield Annotation(picture, place, *class_of(classes[path]))


def _picture(path: Path) -> NamedPicture:
    return NamedPicture((str(path),), is_file=True)


def _tagged(source: Source, pictures: Sequence[Path]) -> Tagged:
    """Each picture's keywords. Those of a sidecar take the place of the picture's own."""
    owners: dict[Path, list[Path]] = {}
    for path in source.pictures:
        for name in (path, path.with_suffix("")):  # a.jpg.xmp or a.xmp
            owners.setdefault(name, []).append(path)
    tagged: Tagged = {}
    for sidecar in source.files(".xmp"):
        with source.entry(place := source.relative(sidecar), "to be well-formed XMP"):
            named = [*map(_picture, owners.get(sidecar.with_suffix(""), ()))]
            if keywords := sidecar_keywords(sidecar):
                for picture in named or [NamedPicture.named(place.rpartition(".")[0])]:
                    tagged.setdefault(picture, set()).update(keywords)
    for path in pictures:
        with source.entry(source.relative(path), "well-formed tags"):
            if _picture(path) not in tagged and (keywords := embedded_keywords(path)):
                tagged[_picture(path)] = keywords
    return tagged


def _keyword_labels(source: Source, tagged: Tagged) -> Iterator[Annotation]:
    """The last word of a keyword is its concept. A branch may be of places or people instead."""
    choices = _keyword_choices({keyword for keywords in tagged.values() for keyword in keywords})
    branch = source.options.get("keywords")
    if branch is None and len(choices) > 2 and not source.options.get("concept"):
        raise ImportQuestionError("Which keywords say what the pictures show?", choices)
    for picture, keywords in tagged.items():
        for keyword in sorted(keywords):
            if branch in (None, ALL) or folded(branch or "") in map(folded, keyword[:-1]):
                yield Annotation(picture, picture.name, keyword[-1])


def _keyword_choices(keywords: set[Keyword]) -> list[Choice]:
    branches: dict[str, list[str]] = {}
    for top, *below in sorted(keywords):
        if below:
            branches.setdefault(top, []).append(below[-1])
    words = sorted({keyword[-1] for keyword in keywords})
    return [
        *(
            Choice("keywords", top, f"The keywords under {top!r}: {some(leaves, 4)}")
            for top, leaves in branches.items()
        ),
        Choice("keywords", ALL, f"All their keywords: {some(words, 4)}"),
    ]


def _keyword_metadata(tagged: Tagged) -> Iterator[Annotation]:
    """A column for each branch of the hierarchy, and `keywords` for the rest."""
    for picture, keywords in tagged.items():
        values = [(k[0] if len(k) > 1 else "keywords", k[-1]) for k in sorted(keywords)]
        yield Annotation(picture, picture.name, values=values)
