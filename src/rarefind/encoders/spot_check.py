"""Holding a fast, rounded model to its float32 original on the user's own pictures."""

import logging
import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from rarefind.encoders.base import Floats, Pixels

PictureTower = Callable[[Pixels], Floats]
"""(n, side, side, 3) -> (n, 1 or 2, dimensions): each picture's vector, and then any texture."""

_LEAST_COSINE = 0.98
_FIRST_CHECKS = 2
_CHECKS_AFTER_FAILURE = 4
_PICTURES_BETWEEN_CHECKS = 256
_CHECKS_REMEMBERED = 8

logger = logging.getLogger(__name__)


class SpotChecked:
    """Runs `fast`, and now and then compares a batch's first picture with `exact`.

    A batch that fails is encoded by `exact`, and the next few are checked too. One odd
    picture costs no more than that; a second failure soon after ends the use of `fast`.
    """

    def __init__(self, fast: PictureTower, exact: PictureTower) -> None:
        self._fast, self._exact = fast, exact
        self._lock = threading.Lock()
        self._trusted = True
        self._checks_owed = _FIRST_CHECKS
        self._unchecked = 0
        self._agreements: deque[bool] = deque(maxlen=_CHECKS_REMEMBERED)

    def __call__(self, pixels: Pixels) -> Floats:
        if self._trusted:
            vectors = self._fast(pixels)
            sound = np.isfinite(vectors).all()  # half precision can overflow
            if sound and (not self._is_due(len(pixels)) or self._agrees(vectors[0], pixels[:1])):
                return vectors
        return self._exact(pixels)

    def _is_due(self, pictures: int) -> bool:
        with self._lock:
            self._unchecked += pictures
            if not self._checks_owed and self._unchecked < _PICTURES_BETWEEN_CHECKS:
                return False
            self._unchecked = 0
            return True

    def _agrees(self, outputs: Floats, picture: Pixels) -> bool:
        [truth] = self._exact(picture)
        lengths = np.linalg.norm(outputs, axis=-1) * np.linalg.norm(truth, axis=-1)
        agrees = bool((np.vecdot(outputs, truth) > _LEAST_COSINE * lengths).all())
        with self._lock:
            self._agreements.append(agrees)
            # Paid off only now, so that no other thread's batch slips by during a check.
            self._checks_owed = max(self._checks_owed - 1, 0) if agrees else _CHECKS_AFTER_FAILURE
            if self._trusted and self._agreements.count(False) > 1:
                self._trusted = False
                logger.warning("The fast model errs on these pictures; going on in float32.")
        return agrees
