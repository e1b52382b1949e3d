"""What an import did, and what it says of images that the collection does not have."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rarefind.errors import NotFoundError
from rarefind.exchange.formats.records import position_word
from rarefind.store import Store

_UNKNOWN_SHOWN = 3


@dataclass(frozen=True)
class ImportReport:
    """Counts are of marks, vectors, boxes or metadata values, whichever was imported."""

    added: int
    unchanged: int
    """Already in the collection."""
    replaced: int = 0
    """Those of `added` that took the place of another answer or value."""
    concepts: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """The images that were passed over, as the file names them."""
    ignored_columns: list[str] = field(default_factory=list)


class _OnlyAPreviewError(Exception):
    pass


@contextmanager
def importing(store: Store, preview: bool) -> Iterator[None]:
    """One transaction, which a `preview` rolls back, so that it reports what an import would."""
    with suppress(_OnlyAPreviewError), store.database.writing():
        yield
        if preview:
            raise _OnlyAPreviewError


def allowed_unknown(
    source: Path, unknown: Mapping[str, int | None], *, any_known: bool, skip: bool
) -> list[str]:
    """The unknown images, given with their lines, if the import may go on without them."""
    if not unknown or (skip and any_known):
        return list(unknown)
    shown = ", ".join(
        (repr(name[:200]) if name else "an empty cell")
        + ("" if line is None else f" ({position_word(source)} {line})")
        for name, line in list(unknown.items())[:_UNKNOWN_SHOWN]
    )
    if len(unknown) > _UNKNOWN_SHOWN:
        shown += f" and {len(unknown) - _UNKNOWN_SHOWN:,} more"
    raise NotFoundError(
        f"Nothing was imported: {source} names unknown images: {shown}. "
        + (
            "Index them first, or import the others with --skip-unknown."
            if any_known
            else "Index their folder first, and name each by its id or its path in that folder."
        )
    )
