"""One run of `learn`: read the log, fit and validate a model, and put it into use."""

import dataclasses
from dataclasses import dataclass

from rarefind.errors import NotFoundError
from rarefind.estimators.feedback.model import Model
from rarefind.learning.fitting import PastSearch
from rarefind.learning.validation import Validation, choose_model
from rarefind.ranking.inputs import read_marks, read_query
from rarefind.ranking.training import gather_training
from rarefind.retrieval.corpus import Corpus, may_need_index
from rarefind.store import SearchRecord, Store

MOST_MARKS_OF_A_SEARCH = 200
MOST_VECTORS_HELD = 250_000
"""A longer log is learned from its newest searches."""
_LAST_LEARNING = "last learning"


@dataclass(frozen=True)
class LearnReport:
    changed: bool
    """Whether what is in use has changed."""
    reason: str
    searches: int
    marks: int
    before: float | None = None
    """Mean average precision of held-out searches started again from one find, with no learning."""
    after: float | None = None
    """The same with what was learned from the other searches."""
    gain: float | None = None
    """after / before - 1"""


def learn(store: Store, corpus: Corpus) -> LearnReport:
    log_length, searches, held = store.marks.last_number(), [], 0
    live = _teaching_searches(store)
    for record in reversed(store.searches.logged()):
        if record.key in live and held < MOST_VECTORS_HELD:
            searches.append(_past_search(store, corpus, record))
            held += len(searches[-1].views)
    marks, empty = (
        sum(len(each.rows) for each in searches),
        "The log is empty: mark some images first.",
    )
    validation = choose_model(searches, corpus) if marks else Validation(empty)
    reason, model, before, after = vars(validation).values()
    in_use = store.models.tokens()[-1:]
    if model and [model.token] == in_use:
        model, reason = None, "The model in use has already learned all that the log holds."
    if model and may_need_index(corpus.snapshot):
        Corpus(store, corpus.snapshot, model, corpus)  # Builds its index, so that no search waits.

    with store.database.writing():
        for token in outdated_models(store):
            store.models.remove(token)
        if model:
            store.models.add(model.token, model.as_arrays())
        changed = store.models.tokens()[-1:] != in_use
        if changed and not model:
            reason += " What was learned from searches that are now gone is forgotten."
        gain = after / before - 1 if before and after else None
        report = LearnReport(changed, reason, len(searches), marks, before, after, gain)
        store.settings.set(_LAST_LEARNING, [log_length, dataclasses.asdict(report)])
    return report


def last_learning(store: Store) -> tuple[int, LearnReport | None]:
    """The length of the log when `learn` last ran, and what it reported."""
    log_length, report = store.settings.get(_LAST_LEARNING, (0, None))
    return log_length, report and LearnReport(**report)


def roll_back(store: Store) -> None:
    if not (tokens := store.models.tokens()):
        raise NotFoundError("No learned model is in use, so there is nothing to roll back.")
    with store.database.writing():
        store.models.remove(tokens[-1])
        store.settings.set(_LAST_LEARNING, [last_learning(store)[0], None])  # Its gain is gone.


def outdated_models(store: Store) -> list[str]:
    """The tokens of the models that learned from a search which is now gone."""
    tokens = store.models.tokens()
    live = _teaching_searches(store) if tokens else set()
    models = zip(tokens, map(store.models.load, tokens), strict=True)
    return [token for token, model in models if model and not live >= {*model["keys"].tolist()}]


def _teaching_searches(store: Store) -> set[str]:
    """The keys of those that are not deleted, and have a mark that counts."""
    marked = {key for key, counts in store.marks.counts().items() if any(counts)}
    return marked & {search.key for search in store.searches.all() if not search.deleted}


def _past_search(store: Store, corpus: Corpus, record: SearchRecord) -> PastSearch:
    query, marks = read_query(store, corpus, record), read_marks(store, corpus, record)
    prior = Model.of_text(corpus.spaces, query.text)
    training = gather_training(corpus, query, marks, lambda _: prior, MOST_MARKS_OF_A_SEARCH)
    return PastSearch(
        key=record.key,
        text=query.text,
        views=training.views()[: training.own.stop],
        relevant=training.set.relevant[: training.own.stop],
        examples=training.set.examples,
        rows=marks.rows,
        found=frozenset(marks.rows[marks.relevant].tolist()),
    )
