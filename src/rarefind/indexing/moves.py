"""Recognise what has moved, and let people's work follow it."""

from collections import Counter
from collections.abc import Iterable

from rarefind.catalog.folders import directory_of
from rarefind.common.paths import rebased
from rarefind.indexing.report import IndexReport
from rarefind.media.formats import RAW_SUFFIXES, suffix_of
from rarefind.media.sources import File, is_folder, stamp_of
from rarefind.store import FileRecord, Store


def follow_folder(store: Store, source: str, target: str) -> None:
    """Let all that names a folder, or one inside it, name its new place."""
    with store.database.writing():
        store.folders.move(source, target)
        store.clocks.move(source, target)
        for search in store.searches.all():
            if (folder := search.filters.get("folder", "")).startswith(source):
                moved = search.filters | {"folder": rebased(folder, source, target)}
                store.searches.set_options(search.key, filters=moved)


class Moves:
    """Those that one run of `index` comes upon."""

    def __init__(self, store: Store, report: IndexReport) -> None:
        self._store, self._report = store, report
        self._vanished: dict[int | None, list[str]] = {}
        """For each recognised image, its vanished files that no new file has explained."""
        self._directories: Counter[tuple[str, str]] = Counter()
        """How many files went from one directory to another."""
        self.replaced_images: set[int] = set()
        """Images that live on under a new id, because their tags were edited."""
        self.copies: list[str] = []
        """The new files of images that were known before."""

    def explain(self, recognised: list[tuple[File, int]]) -> list[FileRecord]:
        """Count each file as unchanged, moved or a copy. Returns the files that moved away."""
        unchecked = list({row for _, row in recognised} - self._vanished.keys())
        earlier = self._store.files.of_images(unchecked)
        vanished = [file for file in earlier if stamp_of(file.path) is None]
        # An image with no file left was dropped or overwritten, and is coming back.
        self._vanished |= {row: [""] for row in unchecked} | {file.image: [] for file in earlier}
        for gone in vanished:
            self._vanished[gone.image].append(gone.path)
        for file, row in recognised:
            if (before := self._store.files.at(file.path)) and before.image == row:
                self._report.unchanged += 1
            elif self._vanished[row]:
                self._directories[
                    directory_of(self._vanished[row].pop()), directory_of(file.path)
                ] += 1
                self._report.moved += 1
            else:
                self._report.copies += 1
                self.copies.append(file.path)
        return vanished

    def carry_over(self, successions: Iterable[tuple[int, int]]) -> None:
        """Editing a file's tags changes its id but not its pixels: people's work must follow."""
        for old, new in dict.fromkeys(successions):
            before, after = self._store.images.records([old, new])
            if before.pixel_digest is not None and before.pixel_digest == after.pixel_digest:
                self._carry(old, new, is_turned=before.sketch != after.sketch)

    def changing_pairs(self, files: Iterable[FileRecord]) -> list[tuple[int, int]]:
        """The old and new image of each RAW file that is about to gain or lose its JPEG."""
        raws = (file for file in files if suffix_of(file.path) in RAW_SUFFIXES)
        return [
            (known.image, raw.image)
            for raw in raws
            if (known := self._store.files.at(raw.path)) and not known.is_edited(raw.stamp or ())
            if known.image is not None and raw.image is not None and known.image != raw.image
        ]

    def carry_between_pairs(self, successions: Iterable[tuple[int, int]]) -> None:
        for old, new in successions:  # Boxes would not fit, since either may be cropped.
            self._carry(old, new, is_turned=True)

    def _carry(self, old: int, new: int, *, is_turned: bool) -> None:
        store = self._store
        self.replaced_images.add(old)
        is_gone = all(file.missing for file in store.files.of_images([old]))
        store.marks.carry(old, new, withdraw=is_gone, keep_boxes=not is_turned)
        store.metadata.set((new, *cell) for cell in store.metadata.of_images([old])[0].items())
        if not is_turned:
            store.images.copy_regions(old, new)

    def follow_folders(self) -> list[str]:
        """Follow the folders that were renamed, not just unplugged, and list their old names.

        Such a folder is gone, and most of its files have turned up elsewhere.
        """
        store, renamed = self._store, []
        indexed = tuple(store.folders.all("indexed"))
        filtered = (search.filters.get("folder") for search in store.searches.all())
        named = {*indexed, *store.folders.all("tiled"), *store.clocks.shifts()}
        for folder in sorted({*named, *filter(None, filtered)}):
            targets: Counter[str] = Counter()
            for (old, new), count in self._directories.items():
                if old.startswith(folder):
                    targets[new.removesuffix(old.removeprefix(folder))] += count
            if not targets or targets.total() < store.files.count_in(folder) or is_folder(folder):
                continue
            renamed.append(folder)
            [(target, count)] = targets.most_common(1)
            if target.startswith(indexed) and 2 * count > store.files.count_in(target):
                follow_folder(store, folder, target)
        return renamed
