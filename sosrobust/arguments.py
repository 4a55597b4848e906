"""Checks of the arguments that the public functions share."""

from fractions import Fraction
from numbers import Integral, Real

import numpy as np

from sosrobust.errors import InputError

Seed = int | np.random.Generator | np.random.SeedSequence | None


def check_eps(eps: object) -> float:
    """The share of bad rows, in [0, 1/2)."""
    if not isinstance(eps, Real) or not 0 <= float(eps) < 0.5:
        hint = (
            " With a majority of bad rows, use list_decode." if isinstance(eps, Real) and 0.5 <= float(eps) < 1 else ""
        )
        raise InputError(f"eps is the share of bad rows, at least 0 and below 0.5, but is {eps!r}.{hint}")
    return float(eps)


def check_share(value: object, name: str) -> float:
    """A share of the rows, in (0, 1]."""
    if not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise InputError(f"{name} is a share of the rows, above 0 and at most 1, but is {value!r}.")
    return float(value)


def check_positive(value: object, name: str) -> float:
    """A finite number above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a positive number, but is {value!r}.")
    return float(value)


def check_count(value: object, name: str, least: int = 1) -> int:
    """An integer of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be an integer of at least {least}, but is {value!r}.")
    return int(value)


def check_choice(value: object, name: str, choices: tuple[str, ...]) -> None:
    """One of some named options."""
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, but is {value!r}.")


def as_meant(share: float) -> Fraction:
    """The rational that a float stands for: 0.3 means 3/10, so that 3 rows of 10 may be bad."""
    simple = Fraction(share).limit_denominator(10**9)
    return simple if float(simple) == share else Fraction(share)
