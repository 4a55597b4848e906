"""STAT(tolerance): given a function f into [-1, 1], answer E f(X) to within the tolerance."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import ceil, log
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from sosrobust.arguments import Seed
from sosrobust.arrays import Floats
from sosrobust.errors import InputError, TooLargeError
from sosrobust.hardness.limits import check_between
from sosrobust.rows import BLOCK_NUMBERS, Rows, as_rows, real_array

# Maps rows of shape (n, d) to values of shape (n,), or to (n, q) for q queries at once.
Query = Callable[[Floats], ArrayLike]

# The default chance that a call's answers are not all within the tolerance.
RISK = 1e-3
# Numbers drawn from a law for one call: about a minute's work.
MAX_DRAWN = 4 * 10**9
# On a law, the adversary spends this share of the tolerance on estimating the truth. Its draws grow as 1 / share².
ESTIMATION_SHARE = 0.25


@runtime_checkable
class Sampler(Protocol):
    """A law in d dimensions, such as `HiddenDirection` or `Crowd`."""

    @property
    def dimension(self) -> int: ...

    def sample(self, n: int, rng: Seed = None) -> Floats: ...


class StatOracle(ABC):
    """Answers queries about a `source`: a law, or a table that stands for the uniform law on its rows.

    `queries` counts the functions answered, and `rows_used` the rows of the source that were read or drawn.
    """

    def __init__(self, source: Sampler | ArrayLike, tolerance: float, rng: Seed = None, *, risk: float = RISK) -> None:
        self._source = source if isinstance(source, Sampler) else as_rows(source)
        self.tolerance = check_between(tolerance, "tolerance", 0, 1)
        self.dimension, self.queries, self.rows_used = self._source.dimension, 0, 0
        self._risk, self._rng = check_between(risk, "risk", 0, 1), np.random.default_rng(rng)

    def __call__(self, query: Query) -> Floats:
        """The answer, or one for each column of the query's values."""
        width = _values(query, np.zeros((1, self.dimension))).size
        answers = self._answer(query, width)
        self.queries += width
        return answers[()]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(tolerance={self.tolerance:g}, queries={self.queries})"

    @abstractmethod
    def _answer(self, query: Query, width: int) -> Floats: ...

    def _draws_for(self, accuracy: float, width: int) -> int:
        """Hoeffding's inequality, for each of `width` means."""
        count = ceil(2 * log(2 * width / self._risk) / accuracy**2)
        most = np.iinfo(np.int64).max if isinstance(self._source, Rows) else MAX_DRAWN // self.dimension
        if count > most:
            raise TooLargeError(
                f"tolerance={self.tolerance:g} takes {count:,} draws a call, and the limit here is {most:,}. "
                "Raise it, or pass a table of rows in place of a law."
            )
        return count


class SampledOracle(StatOracle):
    """Answers each call with the mean of a fresh sample of about 2 log(2 / risk) / tolerance² rows.

    Examples
    --------
    >>> oracle = SampledOracle([[0.0], [1.0], [2.0], [3.0]], tolerance=0.01, rng=0)
    >>> bool(abs(oracle(lambda x: x[:, 0] > 2) - 0.25) <= 0.01), oracle.queries
    (True, 1)
    """

    def _answer(self, query: Query, width: int) -> Floats:
        count, source = self._draws_for(self.tolerance, width), self._source
        self.rows_used += count
        if isinstance(source, Rows):  # only how often each row is drawn matters
            return _table_mean(query, width, source, self._rng.multinomial(count, _uniform(source)) / count)
        return _drawn_mean(query, width, count, source.dimension, lambda n: source.sample(n, self._rng))


class AdversarialOracle(StatOracle):
    """Gives the answer for N(0, I) whenever the tolerance allows, and otherwise the nearest one that it does.

    This is the oracle of the lower bound. `revealing` counts the answers of the second kind. While it is 0, the
    algorithm has learnt nothing of the source. The answers for N(0, I) come from a sample as large as the source's.
    """

    revealing = 0

    def _answer(self, query: Query, width: int) -> Floats:
        source, room = self._source, self.tolerance
        source_rng, decoy_rng = self._rng.spawn(2)  # so that the decoy's draws do not depend on the source
        if isinstance(source, Rows):
            count, truth = source.count, _table_mean(query, width, source, _uniform(source))
        else:
            count, room = self._draws_for(ESTIMATION_SHARE * room, width), (1 - ESTIMATION_SHARE) * room
            truth = _drawn_mean(query, width, count, self.dimension, lambda n: source.sample(n, source_rng))
        decoy = _drawn_mean(
            query, width, count, self.dimension, lambda n: decoy_rng.standard_normal((n, self.dimension))
        )
        self.rows_used += count
        self.revealing += int(np.sum(np.abs(decoy - truth) > room))
        return np.asarray(np.clip(decoy, truth - room, truth + room))


def _values(query: Query, points: Floats) -> Floats:
    values = real_array(query(points), "A query's value")
    if values.ndim not in (1, 2) or len(values) != len(points) or not values.size:
        raise InputError(f"A query must map {len(points)} rows to as many values, but gave shape {values.shape}.")
    if values.dtype != bool and not -1 <= values.min() <= values.max() <= 1:
        raise InputError(f"A query's values must lie in [-1, 1], but run from {values.min():g} to {values.max():g}.")
    return values


def _uniform(rows: Rows) -> Floats:
    return np.full(rows.count, 1 / rows.count)


def _spans(count: int, numbers_per_row: int) -> list[slice]:
    step = max(1, BLOCK_NUMBERS // numbers_per_row)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def _table_mean(query: Query, width: int, rows: Rows, shares: Floats) -> Floats:
    spans = _spans(rows.count, rows.dimension + width)
    return np.asarray(sum(shares[span] @ _values(query, rows.take(span)) for span in spans))


def _drawn_mean(query: Query, width: int, count: int, dimension: int, draw: Callable[[int], Floats]) -> Floats:
    sizes = (span.stop - span.start for span in _spans(count, dimension + width))
    return np.asarray(sum(np.full(size, 1 / count) @ _values(query, draw(size)) for size in sizes))
