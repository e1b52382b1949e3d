"""Corrections of cameras' clocks, by folder.

The catalog keeps each date as it was read, and corrects it whenever it is asked for. So a
correction holds for files that come later, and removing it leaves no trace. Events go by the
uncorrected dates, since a shift changes no pause within a folder.
"""

from collections.abc import Mapping
from os import fsencode

from rarefind.common.paths import rebased
from rarefind.store.settings import Settings

_KEY = "clocks"


class Clocks:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def shifts(self) -> dict[str, int]:
        """The seconds to add to the dates in each folder."""
        return dict(self._settings.get(_KEY, {}))

    def set(self, shifts: Mapping[str, int]) -> None:
        self._settings.set(_KEY, shifts)
        self._settings.advance_version()

    def move(self, source: str, target: str) -> None:
        """Let the corrections in a folder, and any that it had from around it, follow it."""
        before = self.shifts()
        after = {folder: shift for folder, shift in before.items() if not folder.startswith(source)}
        for folder in sorted(before, key=len):
            if folder.startswith(source):
                after[rebased(folder, source, target)] = before[folder]
            elif source.startswith(folder):
                after[target] = before[folder]
        if after != before:
            self.set(after)


def corrected_date(settings: Settings) -> str:
    """SQL for the date of a row of `images`. The innermost folder of its file decides."""
    by_folder = Clocks(settings).shifts()
    if not by_folder:
        return "images.taken"
    folders = ((fsencode(folder), shift) for folder, shift in by_folder.items())
    cases = " ".join(
        f"WHEN substr(own.directory, 1, {len(folder)}) = x'{folder.hex()}' THEN {shift:d}"
        for folder, shift in sorted(folders, reverse=True)
    )
    shift = f"""SELECT CASE {cases} END AS shift FROM files AS own
                WHERE own.image = coalesce(images.first, images.row)
                AND NOT own.missing AND shift IS NOT NULL"""
    shifted = f"strftime('%Y-%m-%dT%H:%M:%S', images.taken, ({shift}) || ' seconds')"
    return f"coalesce(max({shifted}, '0001-01-01T00:00:00'), images.taken)"
