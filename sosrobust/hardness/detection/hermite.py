"""A two-sided test of one Hermite moment, in a direction that it searches for."""

from math import sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from sosrobust.arguments import Seed
from sosrobust.arrays import Floats
from sosrobust.errors import InputError
from sosrobust.hardness.detection.outcome import Outcome, clipped_rows
from sosrobust.hardness.laws.line import hermite_values
from sosrobust.hardness.limits import check_at_most, check_between
from sosrobust.polynomials import monomials
from sosrobust.polynomials.forms import Form
from sosrobust.polynomials.hermite import sample_tensors
from sosrobust.polynomials.limits import MAX_DEGREE, check_moment_program
from sosrobust.polynomials.sphere import unit
from sosrobust.rows import Rows

# The power method starts from this many of the unfolded tensor's singular vectors, and takes this many steps.
STARTS, STEPS = 8, 30


def hermite_test(X: ArrayLike | Rows, degree: int, level: float = 0.05, rng: Seed = None) -> Outcome:
    """Test whether E He_degree(<v, x>) = 0 for every unit v, as it is under N(0, I). The degree may be odd.

    A random half of the rows finds the v where that moment is largest in size. The other half measures it, and the
    statistic is its signed z-score. The standard error is the sample's or the Gaussian's, whichever is larger, so that
    a law that differs only at higher degrees passes. The p-value is the normal approximation.

    Examples
    --------
    >>> from sosrobust.hardness import hidden_direction, parallel_pancakes
    >>> instance = hidden_direction(parallel_pancakes(3), 10, rng=0)
    >>> outcome = hermite_test(instance.sample(20_000, rng=1), degree=4, rng=2)
    >>> outcome.rejected, outcome.statistic < 0, bool(abs(outcome.direction @ instance.direction) > 0.95)
    (True, True, True)
    """
    degree, level = check_at_most(degree, "degree", 1, MAX_DEGREE), check_between(level, "level", 0, 1)
    rows = clipped_rows(X)
    check_moment_program(rows.dimension, degree + degree % 2)
    if rows.count < 2:
        raise InputError("X needs at least 2 rows: one half finds the direction, and the other tests it.")
    halves = np.array_split(np.random.default_rng(rng).permutation(rows.count), 2)
    searched, tested = (rows.subset(np.sort(half)) for half in halves)
    direction = _largest_direction(sample_tensors(searched, np.ones(searched.count), degree)[-1])
    values = tested.scores(lambda block: hermite_values(block @ direction, degree)[-1])
    score = float(values.mean() * sqrt(tested.count) / max(values.std(), 1))
    return Outcome(float(2 * ndtr(-abs(score))), level, score, direction)


def _largest_direction(form: Form) -> Floats:
    """A unit v with |form(v)| as large as the shifted tensor power method finds. Odd forms get the positive side."""
    unfolded, lower = form.unfolded(), form.degree - 1
    slopes = unfolded * np.sqrt(monomials.multinomials(form.dimension, lower))[:, None]
    points = np.linalg.eigh(unfolded.T @ unfolded)[1].T[-STARTS:]
    best, best_value = points[-1], 0.0
    for _ in range(STEPS):
        gradients = monomials.evaluate(points.T, lower).T @ slopes
        values = np.vecdot(gradients, points)
        if abs(value := values[at := np.abs(values).argmax()]) > best_value:
            best, best_value = points[at] * (np.sign(value) if form.degree % 2 else 1), abs(value)
        if best_value == 0:
            break
        points = unit(np.sign(values)[:, None] * gradients + np.abs(values)[:, None] * points)
    return best
