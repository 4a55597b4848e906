"""The arguments and sizes that are accepted, checked before any memory is taken."""

from numbers import Real

from numpy.typing import ArrayLike

from sosrobust.arguments import check_count
from sosrobust.errors import InputError, TooLargeError
from sosrobust.rows import Rows, as_rows

# Numbers in one array that is returned or formed: 2 GB in float64.
MAX_NUMBERS = 250_000_000
# Terms of a Hermite series. With so many, 0.99^k falls to 1e-9.
MAX_HERMITE_DEGREE = 2048


def check_at_most(value: object, name: str, least: int, most: int) -> int:
    """An integer from `least` to the stated limit `most`."""
    count = check_count(value, name, least)
    if count > most:
        raise TooLargeError(f"{name} is {count:,}, above the limit of {most:,}.")
    return count


def check_numbers(numbers: int, what: str, advice: str) -> None:
    """Refuse an array of more than MAX_NUMBERS entries."""
    if numbers > MAX_NUMBERS:
        raise TooLargeError(f"{what} would hold {numbers:,} numbers, and the limit is {MAX_NUMBERS:,}. {advice}")


def check_draws(n: object, dimension: int) -> int:
    """The size of a sample."""
    count = check_count(n, "n", 0)
    check_numbers(count * dimension, "The sample", "Draw it in parts.")
    return count


def check_between(value: object, name: str, low: float, high: float) -> float:
    """A number strictly between the two ends."""
    if not isinstance(value, Real) or not low < float(value) < high:
        raise InputError(f"{name} must be above {low:g} and below {high:g}, but is {value!r}.")
    return float(value)


def rows_in(X: ArrayLike | Rows, dimension: int) -> Rows:
    """A table with this many columns."""
    rows = as_rows(X)
    if rows.dimension != dimension:
        raise InputError(f"X has {rows.dimension} columns, but the law has {dimension}.")
    return rows
