"""What each import added, so that it can be taken back as a whole. Kept among the settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from rarefind.store.database import Database
from rarefind.store.marks import Mark, Marks
from rarefind.store.metadata import Metadata
from rarefind.store.searches import now
from rarefind.store.settings import Settings

_RECORDS = "imports"

EarlierValues = dict[str, dict[int, str | None]]
"""For each metadata column, what some images had before. None is no value."""


@dataclass(frozen=True)
class ImportRecord:
    number: int
    kind: str
    source: str
    time: str
    added: int
    batches: tuple[int, int]
    """The start and stop of its marks' batches."""
    searches: list[str]
    """The keys of those that it made."""
    undone: str | None = None
    """When, if it was."""


@dataclass
class Changes:
    """What an import under way has to tell. Its marks and searches are seen without that."""

    added: int = 0
    earlier_values: EarlierValues = field(default_factory=dict)
    number: int | None = None
    """Given at the end, if anything has changed."""


class Imports:
    def __init__(
        self, database: Database, settings: Settings, marks: Marks, metadata: Metadata
    ) -> None:
        self._database, self._settings = database, settings
        self._marks, self._metadata = marks, metadata

    def all(self) -> list[ImportRecord]:
        return [ImportRecord(**record) for record in self._settings.get(_RECORDS, [])]

    @contextmanager
    def recording(self, kind: str, source: str) -> Iterator[Changes]:
        """One transaction, and a record of what it added."""
        with self._database.writing():
            first_batch, searches = self._next_batch(), self._live_searches()
            yield (changes := Changes())
            made = sorted(self._live_searches() - searches)
            if changes.added or changes.earlier_values or made:
                changes.number = len(records := self.all()) + 1
                batches = first_batch, self._next_batch()
                record = ImportRecord(
                    changes.number, kind, source, now(), changes.added, batches, made
                )
                self._save([*records, record])
                self._set_earlier_values(record, changes.earlier_values)

    def withdraw_marks(self, record: ImportRecord, time: str) -> tuple[int, int]:
        """Bring back what its marks replaced. Counts those, and the ones answered again since."""
        own = range(*record.batches)
        # From here on no other undo brings these back either.
        self._database.run_many(
            "INSERT INTO batches (origin, undoes) VALUES ('import', ?)", ((each,) for each in own)
        )
        gone = set(self._database.integers("SELECT undoes FROM batches WHERE undoes").tolist())
        latest: dict[tuple[str, int], Mark] = {}
        kept: dict[tuple[str, int], Mark] = {}
        touched = set()
        for mark in self._marks.log() if own else ():
            latest[pair := mark[:2]] = mark
            if mark.batch not in gone:
                kept[pair] = mark
            elif mark.batch in own:
                touched.add(pair)
        standing = [mark for mark in latest.values() if mark.batch in own]
        self._marks.append(
            kept[mark[:2]]._replace(time=time)
            if mark[:2] in kept
            else Mark(*mark[:2], None, mark.author, time, "import")
            for mark in standing
        )
        return len(standing), len(touched) - len(standing)

    def restore_values(self, record: ImportRecord) -> tuple[int, int]:
        """Likewise for metadata. A later import keeps its value, and inherits the earlier one."""
        own = self._earlier_values(record)
        count = sum(map(len, own.values()))
        for later in self.all()[record.number :] if own else ():
            theirs = self._earlier_values(later)
            for column in own.keys() & theirs.keys():
                for row in own[column].keys() & theirs[column].keys():
                    theirs[column][row] = own[column].pop(row)
            self._set_earlier_values(later, theirs)
        cells = [(row, name, value) for name in own for row, value in own[name].items()]
        if cells:
            self._metadata.set(cells)
        self._set_earlier_values(record, {})
        return len(cells), count - len(cells)

    def set_undone(self, record: ImportRecord, time: str) -> None:
        records = self.all()
        records[record.number - 1] = replace(record, undone=time)
        self._save(records)

    def _earlier_values(self, record: ImportRecord) -> EarlierValues:
        saved = self._settings.get(f"import {record.number}", {})
        return {name: dict(zip(*columns, strict=True)) for name, columns in saved.items()}

    def _set_earlier_values(self, record: ImportRecord, values: EarlierValues) -> None:
        columns = {name: [list(cells), list(cells.values())] for name, cells in values.items()}
        self._settings.set(f"import {record.number}", columns)

    def _save(self, records: list[ImportRecord]) -> None:
        self._settings.set(_RECORDS, list(map(vars, records)))

    def _next_batch(self) -> int:
        return int(self._database.value("SELECT max(batch) + 1 FROM batches"))

    def _live_searches(self) -> set[str]:
        return {key for (key,) in self._database.rows("SELECT key FROM searches WHERE NOT deleted")}
