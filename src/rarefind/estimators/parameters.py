"""The kinds of parameter that estimators take, and the checks made when they are fitted."""

from collections.abc import Collection
from dataclasses import dataclass
from math import isfinite
from numbers import Integral, Real
from typing import Literal

import numpy as np
from sklearn.utils import check_random_state

from rarefind.errors import InvalidInputError

Auto = Literal["auto"]
Seed = int | np.random.RandomState | None

FLOATS = [np.float64, np.float32]


@dataclass(frozen=True)
class Numbers:
    """The values that a parameter may take, and how to say so."""

    description: str
    kind: type
    allows_zero: bool = False

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, Real) or not isinstance(value, self.kind):
            return False
        number = float(value)
        return isfinite(number) and (number > 0 or (number == 0 and self.allows_zero))


COUNT = Numbers("a whole number, 1 or more", Integral)
POSITIVE = Numbers("a number above 0", Real)
NON_NEGATIVE = Numbers("a number, 0 or more", Real, allows_zero=True)


def check_parameter(
    estimator: object, name: str, numbers: Numbers | None = None, choices: Collection[object] = ()
) -> None:
    """Refuse a parameter that is neither one of `numbers` nor one of `choices`."""
    value = getattr(estimator, name)
    if (numbers and value in numbers) or any(value == choice for choice in choices):
        return
    allowed = [*([numbers.description] if numbers else []), *map(repr, choices)]
    raise InvalidInputError(
        f"{type(estimator).__name__}'s {name} must be {' or '.join(allowed)}, but is {value!r}."
    )


def draw_seed(random_state: Seed) -> int:
    """One seed for all concepts, so that none depends on which others are fitted with it."""
    return int(check_random_state(random_state).randint(2**30))
