"""A collection's method that keeps up with its folders."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from rarefind.catalog.lookup import as_list
from rarefind.collection.base import CollectionBase
from rarefind.indexing.report import IndexReport, OnProgress, ignore_progress
from rarefind.media.sources import PathLike
from rarefind.results.verdicts import REVIEW, Judge, Verdict


class WatchMethods(CollectionBase):
    def watch(
        self,
        *sources: PathLike | Iterable[PathLike],
        concepts: Iterable[str] | None = None,
        review: tuple[float, float] = REVIEW,
        stop: threading.Event | None = None,
        progress: OnProgress = ignore_progress,
        on_report: Callable[[IndexReport], object] = lambda report: None,
    ) -> Iterator[Verdict]:
        """`index`, and then index files as they arrive, for as long as you iterate or until `stop`.

        Gives a verdict for each new picture and each of `concepts`, or of all. Probabilities
        between the two of `review` are left to a person. `on_report` is told of each run.
        """
        from rarefind.indexing.run import Sources
        from rarefind.indexing.watch import Watch

        paths = itertools.chain.from_iterable(map(as_list, sources))
        found = Sources.find(paths) if sources else None
        names = None if concepts is None else as_list(concepts)
        judge = Judge(self._searchers, names, review)
        watch = Watch(self._store, found, self._encoder, self._workers(None), progress)

        def finish() -> None:
            self.refresh()
            self._prepare(progress)
            judge.prepare(afresh=True)

        def verdicts() -> Iterator[Verdict]:
            if names != []:  # Or the first verdict would wait for it.
                self.encoder.load()
            with closing(watch.steps(stop or threading.Event(), finish)) as steps:
                for step in steps:
                    judge.prepare()
                    if step:
                        self.refresh()
                        on_report(step.report)
                        for files in step.arrivals if names != [] else ():
                            yield from judge.verdicts(files)

        return verdicts()
