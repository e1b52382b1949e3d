"""The progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from rarefind.indexing.report import OnProgress, Progress


class _RateColumn(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        return Text(f"{task.speed:,.1f}/s" if task.speed else "")


@contextmanager
def stage_bar() -> Iterator[OnProgress]:
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        _RateColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task, stage = bar.add_task("", total=None), ""

        def show(progress: Progress) -> None:
            nonlocal task, stage
            if progress.stage != stage:
                bar.remove_task(task)
                task, stage = bar.add_task(progress.stage.capitalize(), total=None), progress.stage
            bar.update(task, completed=progress.done, total=progress.total)

        yield show
