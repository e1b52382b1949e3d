"""The collection as a server holds it: for a long time, while other processes add to it."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from rarefind import Collection, RarefindError

_REST_FOR_EACH_SECOND = 20
_LONGEST_REST_SECONDS = 10


class ServedCollection(Collection):
    """Spends at most about a twentieth of its time on taking in new images.

    An indexer commits twice a second, and in a large collection getting ready to rank each new
    snapshot costs more than a search.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, create=False)
        self._catching_up = threading.Lock()
        self._rest_until = 0.0

    def refresh(self) -> None:
        with self._catching_up:
            began, before = time.monotonic(), self.snapshot
            if began >= self._rest_until:
                super().refresh()
            if self.snapshot is not before:
                self.scorer.gallery(self.snapshot)
                ended = time.monotonic()
                rest = min(_REST_FOR_EACH_SECOND * (ended - began), _LONGEST_REST_SECONDS)
                self._rest_until = ended + rest

    def end_rest(self) -> None:
        """Let the next refresh see everything, as it must once indexing is over."""
        with self._catching_up:
            self._rest_until = 0.0

    def warm_up(self) -> None:
        """Load what the first search needs. Whatever fails here is reported by that search."""
        with suppress(RarefindError):
            self.scorer.gallery(self.snapshot)
            if len(self) and self.encoder.reads_text:
                self.encoder.encode_text("a photo")
