"""The information-theoretic instance for list decoding: one law that holds a share alpha of many Gaussians."""

from dataclasses import dataclass, field
from math import log, pi, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize_scalar
from scipy.special import ndtr

from sosrobust.arguments import Seed, check_count
from sosrobust.arrays import Floats
from sosrobust.errors import InputError
from sosrobust.hardness.directions import packing
from sosrobust.hardness.hidden import planted
from sosrobust.hardness.laws.line import by_rejection
from sosrobust.hardness.laws.pieces import Pieces
from sosrobust.hardness.limits import check_between, check_draws, rows_in
from sosrobust.rows import BLOCK_NUMBERS

# The radii searched. At the upper end two unit Gaussians share no mass in floating point.
LEAST_RADIUS, MOST_RADIUS = 1e-12, 80.0


@dataclass(frozen=True)
class Crowd:
    """The density bulk · φ + Σ_i (alpha · N(μ_i, I) - bulk · φ)₊, which is at least alpha · N(μ_i, I) for every i.

    So any of the `means`, all at distance `radius` from 0, may be the inliers'. With however many rows, a list of L
    guesses comes closer than `error` to at most L of them.
    """

    alpha: float
    radius: float
    error: float
    bulk: float
    means: Floats = field(repr=False)

    @property
    def dimension(self) -> int:
        """The number of columns."""
        return self.means.shape[1]

    def logpdf(self, X: ArrayLike) -> Floats:
        """The logarithm of the density at each row."""

        def of_part(part: Floats) -> Floats:
            # The density is bulk · φ · (1 + Σ_i (e^above_i - 1)).
            above = np.maximum(self.means @ part.T - self.radius * _edge(self.alpha, self.bulk, self.radius), 0)
            top = above.max(axis=0)
            above -= top
            excess = top + np.log(np.exp(above, out=above).sum(axis=0) - (len(above) - 1) * np.exp(-top))
            return log(self.bulk) - (np.vecdot(part, part) + self.dimension * log(2 * pi)) / 2 + excess

        def of_block(block: Floats) -> Floats:
            parts = np.array_split(block, -(-len(block) * len(self.means) // BLOCK_NUMBERS))
            return np.concatenate([of_part(part) for part in parts])

        return rows_in(X, self.dimension).scores(of_block)

    def pdf(self, X: ArrayLike) -> Floats:
        """The density at each row."""
        return np.exp(self.logpdf(X))

    def sample(self, n: int, rng: Seed = None) -> Floats:
        """n independent rows."""
        count, generator = check_draws(n, self.dimension), np.random.default_rng(rng)
        edge = _edge(self.alpha, self.bulk, self.radius)

        def excess_of(size: int) -> Floats:
            x = Pieces.of(1, self.radius, 1, edge).sample(size, generator)
            return x[generator.exponential(size=size) < self.radius * (x - edge)]

        values, in_excess = generator.standard_normal(count), generator.random(count) >= self.bulk
        values[in_excess] = by_rejection(int(in_excess.sum()), excess_of)
        return planted(values, self.means[generator.integers(len(self.means), size=count)] / self.radius, generator)


def crowd(alpha: float, count: int, d: int, rng: Seed = None) -> Crowd:
    """Hide `count` > 1 / alpha candidate means as far apart as this density allows: of order √log(1/alpha).

    Examples
    --------
    >>> instance = crowd(0.01, count=1000, d=1000, rng=0)
    >>> round(instance.radius, 1), round(instance.error, 1)
    (1.8, 1.3)
    """
    alpha = check_between(alpha, "alpha", 0, 1)
    if check_count(count, "count") * alpha <= 1:
        raise InputError(f"count must be above 1 / alpha = {1 / alpha:g}. Fewer Gaussians fit at any distance.")
    found = packing(count, d, rng)

    def radius_for(bulk: float) -> float:
        """The radius at which the density has mass 1."""

        def surplus(radius: float) -> float:
            edge = _edge(alpha, bulk, radius)
            return bulk + count * float(alpha * ndtr(radius - edge) - bulk * ndtr(-edge)) - 1

        return float(brentq(surplus, LEAST_RADIUS, MOST_RADIUS))

    least_bulk = (count * alpha - 1) / (count - 1)  # with less, the mass passes 1 even at radius 0
    bulk = float(minimize_scalar(lambda bulk: -radius_for(bulk), bounds=(least_bulk, 1), method="bounded").x)
    radius = radius_for(bulk)
    return Crowd(alpha, radius, radius * sqrt((1 - found.cosine) / 2), bulk, radius * found.directions)


def _edge(alpha: float, bulk: float, radius: float) -> float:
    """The point beyond which alpha · N(radius, 1) exceeds bulk · N(0, 1)."""
    return log(bulk / alpha) / radius + radius / 2
