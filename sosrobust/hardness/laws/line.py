"""Calculus on the line under the Gaussian weight: densities, Hermite polynomials and quadrature."""

from collections.abc import Callable
from functools import cache
from math import log, pi, sqrt

import numpy as np
from scipy.special import ndtr, roots_legendre

from sosrobust.arrays import Floats

# Gauss-Legendre nodes per panel. They integrate a Gaussian over one deviation to rounding error.
PANEL_NODES = 16
# Panels one deviation wide, out to where a Gaussian's tail is below 1e-23.
GAUSSIAN_KNOTS = np.arange(-10.0, 11.0)

legendre_rule = cache(roots_legendre)


def log_gaussian(x: Floats, mean: Floats | float = 0.0, deviation: Floats | float = 1.0) -> Floats:
    """The log density of N(mean, deviation²)."""
    with np.errstate(over="ignore"):
        return -0.5 * np.square((x - mean) / deviation) - np.log(deviation) - log(2 * pi) / 2


def gaussian_mass(low: Floats, high: Floats) -> Floats:
    """The mass of N(0, 1) on [low, high], to full relative accuracy in both tails."""
    signs = np.where(low > 0, -1, 1)
    return np.abs(ndtr(signs * high) - ndtr(signs * low))


def hermite_values(x: Floats, degree: int, scale: Floats | float = 1.0) -> Floats:
    """scale · h_k(x) for k = 0 to degree, along a new first axis. h_k = He_k / √k! is orthonormal under N(0, 1)."""
    values = np.zeros((degree + 2, *x.shape))  # the last row stands for h_(-1) = 0
    values[0] = scale
    for k in range(degree):
        values[k + 1] = (x * values[k] - sqrt(k) * values[k - 1]) / sqrt(k + 1)
    return values[:-1]


def panels(low: Floats, high: Floats, count: int = PANEL_NODES) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights for each interval, along a new last axis."""
    nodes, weights = legendre_rule(count)
    half = (high - low)[..., None] / 2
    return low[..., None] + half * (nodes + 1), half * weights


def integral(function: Callable[[Floats], Floats], knots: Floats) -> float:
    """The integral from the least knot to the greatest, of a function that is smooth between neighbours."""
    knots = np.unique(knots)
    nodes, weights = panels(knots[:-1], knots[1:])
    return float(function(nodes.ravel()) @ weights.ravel())


def by_rejection(count: int, accepted_of: Callable[[int], Floats]) -> Floats:
    """`count` draws, where `accepted_of(n)` gives the survivors of n proposals."""
    draws = np.empty(0)
    while len(draws) < count:
        draws = np.r_[draws, accepted_of(count - len(draws))]
    return draws
