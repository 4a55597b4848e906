"""Tests of whether a Gaussian of covariance I has mean zero, with and without corruption."""

from math import ceil, exp, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.special import chdtrc

from sosrobust.arguments import Seed, check_eps
from sosrobust.arrays import Floats
from sosrobust.errors import TooLargeError
from sosrobust.estimators.mean import robust_mean
from sosrobust.hardness.detection.outcome import Outcome, clipped_rows, direction_of
from sosrobust.hardness.limits import check_at_most, check_between
from sosrobust.rows import Rows, as_rows

# The null is simulated this many times over 1 / level, so that the critical tail holds about 100 of the draws.
SIMULATIONS = 200
# At this level the simulation holds 2e7 numbers. So many steps of it take about a minute.
LEAST_LEVEL, MAX_SIMULATED_STEPS = 1e-5, 10**9
# The side of the matrix whose top eigenvalue is taken: 0.8 GB.
MAX_SCATTER_SIDE = 10_000
# The tolerant test clips projections here, which keeps 68% of a small shift and lets a bad row move a score by 2.
CLIP = 1.0


def noiseless_mean_test(X: ArrayLike | Rows, level: float = 0.05) -> Outcome:
    """Test N(0, I) against N(μ, I) by n |mean|², which is chi-square. It needs about √d / |μ|² rows.

    One bad row can cancel the mean, and with it all power.
    """
    level, rows = check_between(level, "level", 0, 1), clipped_rows(X)
    return _mean_outcome(rows, _mean(rows), level)


def robust_mean_test(X: ArrayLike | Rows, level: float = 0.05, rng: Seed = None) -> Outcome:
    """Test N(0, I) against N(μ, I) with some rows corrupted. Its level is exact, and it need not know their share.

    To cancel the mean, a share eps of the rows must raise the variance along μ by about |μ|² / eps. So the test looks
    at the mean and at the largest variance, which are independent under N(0, I), and reports the more extreme.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((1000, 50)) + 0.1
    >>> X[:50] -= X.sum(axis=0) / 50
    >>> noiseless_mean_test(X).rejected, robust_mean_test(X, rng=0).rejected
    (False, True)
    """
    level, rows = check_between(level, "level", LEAST_LEVEL, 1), clipped_rows(X)
    side = check_at_most(min(rows.count, rows.dimension), "The smaller side of X", 1, MAX_SCATTER_SIDE)
    simulations = ceil(SIMULATIONS / level)
    if side * simulations > MAX_SIMULATED_STEPS:
        least_level = side * SIMULATIONS / MAX_SIMULATED_STEPS
        raise TooLargeError(f"level={level:g} takes too long to calibrate at this size. The least is {least_level:g}.")
    mean = _mean(rows)
    outcomes = [_mean_outcome(rows, mean, level)]
    if rows.count > 1:
        scatter, axis = _largest_scatter(rows, mean)
        chance = _wishart_tail(scatter, rows.count - 1, rows.dimension, simulations, rng)
        outcomes.append(Outcome(chance, level, scatter / (rows.count - 1), axis))
    extreme = min(outcomes, key=lambda outcome: outcome.p_value)
    least = extreme.p_value
    return Outcome(least * (2 - least) if rows.count > 1 else least, level, extreme.statistic, extreme.direction)


def tolerant_mean_test(X: ArrayLike | Rows, eps: float, level: float = 0.05, rng: Seed = None) -> Outcome:
    """Test μ = 0 when a share eps of the rows may be corrupted under the null too. Its level is at most `level`.

    The statistic is the mean clipped projection on `robust_mean`'s estimate. On clean rows its largest value over all
    directions has mean at most √(d / n), by contraction, and is 1 / √n-Lipschitz. Bad rows add at most 2 eps CLIP.
    """
    eps, level, rows = check_eps(eps), check_between(level, "level", 0, 1), as_rows(X)
    direction = direction_of(robust_mean(rows, eps, covariance=1.0, degree=2, rng=rng).mean)
    score = float(clipped_rows(rows).sum(lambda block: np.clip(block @ direction, -CLIP, CLIP).sum())) / rows.count
    excess = max(sqrt(rows.count) * (score - 2 * eps * CLIP) - sqrt(rows.dimension), 0)
    return Outcome(exp(-(excess**2) / 2), level, score, direction)


def _mean(rows: Rows) -> Floats:
    return rows.sum(lambda block: block.sum(axis=0)) / rows.count


def _mean_outcome(rows: Rows, mean: Floats, level: float) -> Outcome:
    statistic = rows.count * float(mean @ mean)
    return Outcome(float(chdtrc(rows.dimension, statistic)), level, statistic, direction_of(mean))


def _largest_scatter(rows: Rows, mean: Floats) -> tuple[float, Floats]:
    """The top eigenpair of Σ (x - mean)(x - mean)ᵀ, through the smaller of the two Gram matrices."""

    def gram(points: Floats) -> Floats:
        return points.T @ points

    def top(matrix: Floats) -> tuple[float, Floats]:
        values, vectors = eigh(matrix, subset_by_index=[len(matrix) - 1] * 2)
        return float(values[0]), vectors[:, 0]

    if rows.count >= rows.dimension:
        return top(rows.sum(lambda block: gram(block - mean)))
    columns = (rows.take(slice(None)) - mean).T
    value, combination = top(gram(columns))
    return value, direction_of(columns @ combination)


def _wishart_tail(value: float, freedom: int, dimension: int, simulations: int, rng: Seed) -> float:
    """The Monte Carlo p-value of a Wishart matrix's top eigenvalue.

    That matrix has the spectrum of B Bᵀ, for a bidiagonal B of independent chi entries. The spectrum lies below `value`
    exactly when value · I - B Bᵀ has positive pivots, so each simulation takes min(freedom, dimension) steps.
    """
    generator, (short, long) = np.random.default_rng(rng), sorted((freedom, dimension))
    carried = np.zeros(simulations)  # what the earlier rows take from the next pivot, for the draws still below
    for step in range(short):
        pivots = value - carried - generator.chisquare(long - step, len(carried))
        carried, pivots = carried[pivots > 0], pivots[pivots > 0]
        if step < short - 1:
            carried = generator.chisquare(short - 1 - step, len(carried)) * (value - carried) / pivots
    return (1 + simulations - len(carried)) / (1 + simulations)
