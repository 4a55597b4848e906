"""Rational arithmetic that errs in a known direction, and a rigorous bound on a largest eigenvalue."""

import math
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction

import numpy as np
from flint import fmpz

from sosrobust.arrays import Floats

# Covers every underflow in the verifier; docs/guarantees.md derives it.
UNDERFLOW = Fraction(1, 1 << 800)
# Claims are rounded outward by this share, so that a machine whose BLAS rounds differently proves them too.
PORTABILITY_SLACK = Fraction(1, 10**7)
CLAIM_DIGITS = 8
ROOT_BITS = 56


class NoProofError(Exception):
    """The witness does not establish the bound that it is meant to."""


def rounding(operations: int) -> Fraction:
    """A bound on the relative error of so many float64 operations in a row: twice the classical k·u."""
    return Fraction(operations, 1 << 52)


def exact(value: float | np.floating) -> Fraction:
    """A computed float as a rational."""
    if not math.isfinite(value):
        raise NoProofError("The computation overflows float64")
    return Fraction(float(value))


def root_above(value: Fraction, degree: int) -> Fraction:
    """A rational just above the root, checked exactly."""
    if value <= 0:
        return Fraction(0)
    top, bottom = value.numerator, value.denominator
    shift = ROOT_BITS - (top.bit_length() - bottom.bit_length()) // degree
    up, down = max(shift, 0), max(-shift, 0)
    scaled = -(-(top << up * degree) // (bottom << down * degree))  # value·2^(shift·degree), rounded up
    root = int(fmpz(scaled).root(degree))
    while root**degree < scaled:
        root += 1
    return Fraction(root << down, 1 << up)


def norm_above(array: Floats) -> Fraction:
    """A bound on the Euclidean, or Frobenius, norm."""
    largest = max(array.max(initial=0), -array.min(initial=0))
    if not exact(largest):
        return Fraction(0)
    scaled = (array / largest).ravel()  # squares can then neither overflow nor all vanish
    return exact(largest) * root_above(exact(scaled @ scaled), 2) * (1 + rounding(array.size + 4))


def eigenvalue_above(matrix: Floats, level: float) -> Fraction:
    """A bound, a little above `level`, on xᵀ matrix x over unit x.

    level·I - matrix = L Lᵀ + E for any L, so level + |E|_F is a bound. Cholesky only proposes L; E is then measured.
    """
    slack = -matrix
    slack[np.diag_indices_from(slack)] += level
    try:
        factor = np.linalg.cholesky(slack)
    except np.linalg.LinAlgError:
        raise NoProofError("The Gram matrix has an eigenvalue beyond the witness's level") from None
    unseen = rounding(len(matrix) + 2) * (norm_above(factor) ** 2 + norm_above(slack))
    slack -= factor @ factor.T
    return exact(level) + norm_above(slack) * (1 + rounding(1)) + unseen + UNDERFLOW


def eigenvalue_range(matrix: Floats) -> tuple[Fraction, Fraction]:
    """Bounds on the least and the largest eigenvalue of a small symmetric matrix."""
    return -largest_eigenvalue(-matrix), largest_eigenvalue(matrix)


def largest_eigenvalue(matrix: Floats) -> Fraction:
    """`eigenvalue_above`, at a level that the verifier finds for itself."""
    margin = float(rounding(64 * len(matrix)) * norm_above(matrix) + UNDERFLOW)
    return eigenvalue_above(matrix, float(np.linalg.eigvalsh(matrix)[-1]) + margin)


def claimable(value: Fraction) -> Fraction:
    """A short decimal safely above a derived upper bound."""
    padded = value + abs(value) * PORTABILITY_SLACK
    context = Context(prec=CLAIM_DIGITS, rounding=ROUND_CEILING)
    return Fraction(context.divide(Decimal(padded.numerator), Decimal(padded.denominator)))
