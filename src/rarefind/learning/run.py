"""Learning from the log, so that every search improves the next: see docs/learning.md."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rarefind.errors import NotFoundError
from rarefind.estimators.feedback.model import Model
from rarefind.learning.fitting import PastSearch
from rarefind.learning.validation import choose_lesson
from rarefind.ranking.training_set import gather_teachers
from rarefind.results.searcher import LESSONS, Scorer, lesson_file
from rarefind.retrieval.corpus import Gallery
from rarefind.store import SearchRecord

if TYPE_CHECKING:
    from rarefind.collection import Collection

MOST_MARKS_OF_A_SEARCH = 200
MOST_VECTORS_HELD = 250_000
"""A longer log is learned from its newest searches."""


@dataclass(frozen=True)
class LearnReport:
    changed: bool
    """Whether a new model is now in use."""
    reason: str
    searches: int
    marks: int
    before: float | None = None
    """Mean average precision of held-out searches started again from one find, with no learning."""
    after: float | None = None
    """The same with what was learned from the other searches."""
    gain: float | None = None
    """after / before - 1"""


def learn(collection: "Collection") -> LearnReport:
    collection.refresh()
    store, scorer = collection.store, collection.scorer
    gallery = scorer.gallery(collection.snapshot)
    searches: list[PastSearch] = []
    marks = held = 0
    for record in reversed(store.searches.logged()):
        if not record.deleted and held < MOST_VECTORS_HELD:
            searches.append(_past_search(scorer, gallery, record))
            marks, held = marks + len(searches[-1].rows), held + len(searches[-1].vectors)
    if not marks:
        return LearnReport(False, "The log is empty: mark some images first.", 0, 0)

    verdict = choose_lesson(searches, gallery)
    lesson, reason, before, after = verdict.lesson, verdict.reason, verdict.before, verdict.after
    if lesson is not None and gallery.lesson is not None and lesson.token == gallery.lesson.token:
        lesson, reason = None, "The model in use has already learned all that the log holds."
    if lesson is not None:
        store.models.save_arrays(lesson_file(lesson.token), lesson.as_arrays())
        earlier = [token for token in store.settings.get(LESSONS, []) if token != lesson.token]
        _use(collection, [*earlier, lesson.token])
    gain = after / before - 1 if before and after else None
    return LearnReport(lesson is not None, reason, len(searches), marks, before, after, gain)


def roll_back(collection: "Collection") -> None:
    store = collection.store
    tokens = store.settings.get(LESSONS)
    if not tokens:
        raise NotFoundError("No learned model is in use, so there is nothing to roll back.")
    *kept, dropped = tokens
    _use(collection, kept)
    (store.models.folder / f"{lesson_file(dropped)}.npz").unlink(missing_ok=True)


def _use(collection: "Collection", tokens: list[str]) -> None:
    collection.scorer.prepare(collection.snapshot, tokens[-1] if tokens else None)
    collection.store.settings.set(LESSONS, tokens)


def _past_search(scorer: Scorer, gallery: Gallery, record: SearchRecord) -> PastSearch:
    query, answers = scorer.query(gallery, record), scorer.answers(gallery, record)
    prior = Model.of_text(gallery.space, query.text)
    teachers = gather_teachers(
        gallery, query, answers.thinned(MOST_MARKS_OF_A_SEARCH), lambda _: prior
    )
    return PastSearch(
        key=record.key,
        text=query.text,
        vectors=teachers.vectors(),
        relevant=teachers.evidence.relevant,
        examples=teachers.evidence.examples,
        rows=answers.rows,
        found=frozenset(answers.rows[answers.relevant].tolist()),
    )
