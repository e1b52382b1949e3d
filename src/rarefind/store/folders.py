"""What the user has asked for whole folders. Each path ends in a separator."""

from collections.abc import Iterable
from os import fsdecode, fsencode
from typing import Literal

from rarefind.common.paths import rebased
from rarefind.store.database import Database
from rarefind.store.files import folder_span

Role = Literal["indexed", "tiled", "dropped", "changed", "pooled"]
"""The last two are notes on single directories: files have changed there since its frames were
compared, or some of its frames are compared with those in the directories beside it."""


class Folders:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, role: Role) -> list[str]:
        found = self._database.rows("SELECT path FROM folders WHERE role = ?", role)
        return [fsdecode(path) for (path,) in found]

    def add(self, role: Role, folder: str) -> None:
        """Only the outermost of nested folders is kept."""
        if not folder.startswith(tuple(self.all(role))):
            with self._database.writing():
                self.remove(role, folder)
                self._database.rows("INSERT INTO folders VALUES (?, ?)", role, fsencode(folder))

    def note(self, role: Role, directories: Iterable[str], instead_of: Iterable[str] = ()) -> None:
        database = self._database
        with database.writing():
            sql = "DELETE FROM folders WHERE role = ? AND path = ?"
            database.run_many(sql, ((role, fsencode(each)) for each in instead_of))
            sql = "INSERT OR IGNORE INTO folders VALUES (?, ?)"
            database.run_many(sql, ((role, fsencode(each)) for each in directories))

    def include(self, folder: str, *, tiles: bool) -> None:
        """Have `folder` indexed from now on, even if it was dropped, and perhaps tiled."""
        self.add("indexed", folder)
        if folder in self.all("dropped"):
            self.remove("dropped", folder)
        if tiles:
            self.add("tiled", folder)

    def remove(self, role: Role, folder: str) -> None:
        """Take the role from `folder` and from the folders inside it."""
        with self._database.writing():
            self._database.rows(
                "DELETE FROM folders WHERE role = ? AND path >= ? AND path < ?",
                role,
                *folder_span(folder),
            )

    def move(self, source: str, target: str) -> None:
        roles: tuple[Role, ...] = ("indexed", "tiled", "dropped")
        with self._database.writing():
            for role in roles:
                before = self.all(role)
                self.remove(role, source)
                for folder in before:
                    if folder.startswith(source):
                        self.add(role, rebased(folder, source, target))
                    elif source.startswith(folder):
                        self.add(role, target)
