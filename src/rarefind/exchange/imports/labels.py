"""Make concepts from the labels that people gave."""

import getpass
from collections import Counter, defaultdict
from collections.abc import Iterable

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.annotations import Annotation
from rarefind.exchange.formats.cells import folded
from rarefind.exchange.formats.questions import ALL, NONE, Choice, ImportQuestionError
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table import some
from rarefind.exchange.imports.findings import Findings
from rarefind.exchange.imports.metadata import Counts, as_columns, store_values
from rarefind.exchange.imports.pictures import Images
from rarefind.exchange.imports.report import ImportReport, importing, nothing_to_import
from rarefind.store import Mark, SearchRecord, Store
from rarefind.store.searches import concept_name, now

Answers = dict[str, dict[int, bool]]
"""For each concept, its images' yes or no."""


def import_labels(
    store: Store, source: Source, by: str | None, skip_unknown: bool, preview: bool
) -> ImportReport:
    """Mark the images that a source labels, making any concept that is new."""
    findings = Findings.read(store, source, skip_unknown)
    labels = _of_pictures(source, _of_concept(source, findings.of_people()))
    detected = as_columns(findings.detected(source))
    with importing(store, "labels", source.path, preview) as changes:
        answers = _answers(store, source, labels, findings.images)
        if not answers and not detected:
            raise nothing_to_import(source, "labels")
        counts = _mark(store, answers, by or getpass.getuser())
        store_values(store, detected, changes)
        changes.added = counts.added
    return ImportReport(*counts, sorted(answers), number=changes.number).with_remarks(source)


def concept_key(store: Store, name: str, new: SearchRecord | None = None) -> str:
    """The key of the concept called `name`, which is made from `new` if there is none."""
    search = store.searches.named(concept_name(name))
    if search is None:
        search = new or SearchRecord()
        store.searches.add(search)
        store.searches.set_name(search.key, name)
    return search.key


def _of_concept(source: Source, labels: list[Annotation]) -> list[Annotation]:
    if not (concept := source.options.get("concept")) or not labels:
        return labels
    named = sorted({label.name for label in labels})
    if not (wanted := {name for name in named if folded(name) == folded(concept)}):
        raise InvalidInputError(f"{source.path} has labels of {some(named)}, but not {concept!r}.")
    return [label for label in labels if label.name in wanted]


def _of_pictures(source: Source, labels: list[Annotation]) -> list[Annotation]:
    shared = {label.picture for label in labels if label.of_sequence}
    if not shared or (chosen := source.options.get("sequences")) == ALL:
        return labels
    if chosen is None:
        raise ImportQuestionError(
            f"The labels of {len(shared):,} pictures were given to their whole sequence, in which "
            "some may show nothing. Should each of them be marked?",
            [
                Choice("sequences", ALL, "Yes, mark every picture of a sequence"),
                Choice("sequences", NONE, "No, take only the labels of single pictures"),
            ],
        )
    source.notes.append(f"Pictures whose sequence's label was not taken: {len(shared):,}.")
    return [label for label in labels if not label.of_sequence]


def _answers(store: Store, source: Source, labels: list[Annotation], images: Images) -> Answers:
    """Of a whole clip or document, a no is true of every image, but a yes only of some."""
    names = _spellings(store, (label.name for label in labels))
    firsts: dict[str, dict[int, Annotation]] = defaultdict(dict)
    disputed, partly = set(), set()
    for label in labels:
        if (name := names.get(label.name)) is None:
            source.leave_out(label.place, f"{label.name[:60]!r} is no concept's name.")
            continue
        rows = images[label.picture]
        if label.relevant and len(rows) > 1:
            partly.add((rows := rows[:1])[0])
        for row in rows:
            if (first := firsts[name].setdefault(row, label)).relevant != label.relevant:
                disputed.add((name, row))
                other = source.describe(first.place)
                source.leave_out(label.place, f"it and {other} say both yes and no to {name!r}.")
    if partly:
        source.notes.append(
            f"Clips or documents whose yes went to their first frame or page: {len(partly):,}."
        )
    for name, row in disputed:
        del firsts[name][row]
    return {
        name: {row: label.relevant for row, label in own.items()}
        for name, own in firsts.items()
        if own
    }


def _spellings(store: Store, written: Iterable[str]) -> dict[str, str]:
    """One name for those that differ in case or a full stop: an existing one, or the commonest."""

    def essence(name: str) -> str:
        return folded(name).rstrip(".")

    existing = {concept.name for concept in store.searches.concepts() if concept.name}
    chosen = {essence(name): name for name in sorted(existing)}
    names = {}
    for text, _ in Counter(written).most_common():
        try:
            name = concept_name(text)
        except InvalidInputError:
            continue
        names[text] = name if name in existing else chosen.setdefault(essence(name), name)
    return names


def _mark(store: Store, answers: Answers, author: str) -> Counts:
    """Add the marks that differ from those in force."""
    time, marks, replaced = now(), [], 0
    for name, labels in answers.items():
        key = concept_key(store, name)
        before = {mark.image: mark.relevant for mark in store.marks.current(key)}
        new = sorted(image for image, answer in labels.items() if before.get(image) != answer)
        marks += [Mark(key, image, labels[image], author, time, "import") for image in new]
        replaced += len(before.keys() & new)
    store.marks.append(marks)
    return Counts(len(marks), sum(map(len, answers.values())) - len(marks), replaced)
