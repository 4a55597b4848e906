"""The hidden-direction law: a given law along one direction, and standard Gaussian across it."""

from dataclasses import dataclass, field
from math import log, pi

import numpy as np
from numpy.typing import ArrayLike

from sosrobust.arguments import Seed
from sosrobust.arrays import Floats, Mask, read_only
from sosrobust.errors import InputError
from sosrobust.hardness.laws.law import Law, check_law
from sosrobust.hardness.limits import MAX_NUMBERS, check_at_most, check_draws, rows_in
from sosrobust.polynomials.sphere import unit
from sosrobust.rows import finite_array


@dataclass(frozen=True)
class HiddenDirection:
    """P_v(x) = A(<v, x>) φ(x - <v, x> v). It is within total variation `law.eps` of its inliers' Gaussian."""

    law: Law
    direction: Floats = field(repr=False)

    @property
    def dimension(self) -> int:
        """The number of columns."""
        return len(self.direction)

    @property
    def inlier_mean(self) -> Floats:
        """What a robust estimator of the mean should find."""
        return self.law.shift * self.direction

    @property
    def inlier_covariance(self) -> Floats:
        """What a robust estimator of the covariance should find."""
        return np.eye(self.dimension) + (self.law.variance - 1) * np.outer(self.direction, self.direction)

    def logpdf(self, X: ArrayLike) -> Floats:
        """The logarithm of the density at each row."""

        def of_block(block: Floats) -> Floats:
            along = block @ self.direction
            across = block - np.outer(along, self.direction)
            return self.law.logpdf(along) - (np.vecdot(across, across) + (self.dimension - 1) * log(2 * pi)) / 2

        return rows_in(X, self.dimension).scores(of_block)

    def pdf(self, X: ArrayLike) -> Floats:
        """The density at each row."""
        return np.exp(self.logpdf(X))

    def sample(self, n: int, rng: Seed = None) -> Floats:
        """n independent rows."""
        count, generator = check_draws(n, self.dimension), np.random.default_rng(rng)
        return planted(self.law.sample(count, generator), self.direction, generator)

    def good_rows(self, X: ArrayLike, rng: Seed = None) -> Mask:
        """Mark the rows of a sample that an adversary would have left alone, had it begun with the inliers' sample.

        Each row is unmarked with probability at most `law.eps`.
        """
        chances = rows_in(X, self.dimension).scores(lambda block: self.law.inlier_chance(block @ self.direction))
        return np.random.default_rng(rng).random(len(chances)) < chances


def hidden_direction(law: Law, d: int, rng: Seed = None, *, direction: ArrayLike | None = None) -> HiddenDirection:
    """Hide the law in d dimensions, along a uniformly random direction or a given one.

    Examples
    --------
    >>> from sosrobust.hardness import parallel_pancakes
    >>> hidden_direction(parallel_pancakes(3), 20, rng=0).sample(1000, rng=1).shape
    (1000, 20)
    """
    check_law(law)
    d = check_at_most(d, "d", 1, MAX_NUMBERS)
    # A child stream, so that a sample drawn with the same seed is independent of the direction.
    vector = np.random.default_rng(rng).spawn(1)[0].standard_normal(d) if direction is None else direction
    vector = finite_array(vector, "direction")
    if vector.shape != (d,) or not vector.any():
        raise InputError(f"direction must be a vector of length d={d} that is not zero, but has shape {vector.shape}.")
    return HiddenDirection(law, read_only(unit(vector[None] / np.abs(vector).max())[0]))


def planted(values: Floats, directions: Floats, rng: np.random.Generator) -> Floats:
    """Standard Gaussian rows, with each one's coordinate along its unit direction replaced by a value."""
    rows = rng.standard_normal((len(values), directions.shape[-1]))
    rows += (values - np.vecdot(rows, directions))[:, None] * directions
    return rows
