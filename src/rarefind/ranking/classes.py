"""The classes of a sorting, fitted together to one corpus."""

from functools import cached_property

import numpy as np

from rarefind.common.arrays import Doubles, Mask, Rows
from rarefind.common.threads import in_parallel
from rarefind.estimators.feedback.class_prior import ClassPrior
from rarefind.estimators.feedback.classes import Guesses, fit_classes
from rarefind.estimators.feedback.views import Points
from rarefind.ranking.inputs import Query, read_query
from rarefind.retrieval.corpus import Corpus
from rarefind.retrieval.shards import BLOCK_ROWS
from rarefind.store import Store
from rarefind.store.sortings import SortingRecord

MOST_ANSWERS_FITTED = 20_000
PRIOR_SAMPLE = 3000


class ClassRanking:
    """Arrays of classes have a last column for none of them. An image that is marked no in every
    class is known to fit none, so it is open again once a class is added."""

    def __init__(self, store: Store, corpus: Corpus, sorting: SortingRecord) -> None:
        classes = store.sortings.classes(sorting)
        self.corpus, self.classes, count = corpus, classes, len(corpus.snapshot.present)
        with store.database.reading():
            answers = [store.marks.answers(each.key) for each in classes]
        marked = np.unique(np.concatenate([np.empty(0, np.int64), *map(np.concatenate, answers)]))
        self._marked = marked = marked[marked < count]
        self._yes, self._no = np.zeros((2, len(marked), len(classes) + 1), bool)
        for place, (yes, no) in enumerate(answers):
            self._yes[:, place], self._no[:, place] = np.isin(marked, yes), np.isin(marked, no)
        self._yes[:, -1] = self._no[:, :-1].all(axis=1)
        self.named = marked[self._yes.any(axis=1)]
        """The images whose classes a person has given."""

        # By content, so that the order of the answers changes nothing.
        taught = np.lexsort((corpus.images.members.checksums[marked], ~self._yes.any(axis=1)))
        taught = taught[:MOST_ANSWERS_FITTED]
        queries = {each.key: [read_query(store, corpus, each)] for each in classes}
        for part in map(store.searches.require, sorting.merged):
            if part.deleted:
                queries.get(sorting.merged[part.key], []).append(read_query(store, corpus, part))
        examples = [Points.join([*map(self._examples, own)]) for own in queries.values()]
        shown = np.eye(len(classes), len(classes) + 1, dtype=bool).repeat([*map(len, examples)], 0)
        texts = [[each.text for each in own if each.text is not None] for own in queries.values()]
        sample = corpus.images.large_sample[1][:PRIOR_SAMPLE]
        prior = ClassPrior.of(corpus.spaces, texts, store.sortings.plain_text, sample)
        self.model = fit_classes(
            corpus.spaces,
            prior,
            Points.join([corpus.images.points(marked[taught]), *filter(len, examples)]),
            np.vstack([self._yes[taught], shown]),
            np.vstack([self._no[taught], np.zeros_like(shown)]),
        )

    def guess(self, rows: Rows, points: Points | None = None) -> tuple[Mask, Rows, Doubles]:
        """Each image's classes, the first of them, and the chance of that. Marks stand."""

        def guess_block(start: int) -> Guesses:
            block = slice(start, start + BLOCK_ROWS)
            return self.model.guess(
                points[block] if points else self.corpus.images.points(rows[block])
            )

        parts = in_parallel(guess_block, range(0, max(len(rows), 1), BLOCK_ROWS))
        guesses = Guesses(*map(np.concatenate, zip(*parts, strict=True)))
        members, best, sureness = guesses.members, guesses.best, guesses.sureness
        places = np.flatnonzero(np.isin(rows, self._marked))
        own = np.searchsorted(self._marked, rows[places])
        yes, is_named = self._yes[own], self._yes[own].any(axis=1)
        kept = np.where(is_named[:, None], yes, members[places] & ~self._no[own])
        is_denied = ~kept.any(axis=1)
        kept[is_denied, -1] = True
        members[places], best[places] = kept, kept.argmax(axis=1)
        sureness[places[is_named]], sureness[places[is_denied]] = 1, 0
        return members, best, sureness

    def answers(self, named: Rows) -> Mask:
        answers: Mask = self._yes[np.searchsorted(self._marked, named)]
        return answers

    @cached_property
    def everything(self) -> tuple[Mask, Rows, Doubles]:
        """`guess` for all present images."""
        return self.guess(self.corpus.images.members.rows)

    def rows_of(self, key: str) -> Rows:
        """The present images in one class."""
        place = [each.key for each in self.classes].index(key)
        rows: Rows = self.corpus.images.members.rows[self.everything[0][:, place]]
        return rows

    def _examples(self, query: Query) -> Points:
        given = query.other_examples, query.carried[query.carried_relevant]
        parts = [self.corpus.spaces.points(each) for each in given if len(each)]
        return Points.join([self.corpus.images.points(query.example_rows), *parts])
