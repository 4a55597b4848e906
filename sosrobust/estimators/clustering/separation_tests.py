"""Tests for separated components, in isotropic position. Each alarm's scores roughly tell two groups apart.

Components apart in mean, thin ones included, make a direction skewed or of low kurtosis. Components of different
spread give it high kurtosis. Components apart only in Frobenius distance give some quadratic a large variance.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sosrobust import rounding
from sosrobust.estimators.filtering import levels
from sosrobust.estimators.filtering.detection.moment_tests import FILTER_GAP, linear_suspects
from sosrobust.estimators.filtering.detection.quadratics import quadratic_values
from sosrobust.estimators.filtering.loop import Alarm, Branch
from sosrobust.estimators.filtering.positions import MOST_DIRECTIONS, Position
from sosrobust.estimators.filtering.scores.suspect import Suspect
from sosrobust.polynomials.forms import Form
from sosrobust.polynomials.gram import gram_basis
from sosrobust.relaxations.bounded_moments import MomentProgram
from sosrobust.relaxations.pseudoexpectation import SpherePseudoexpectation
from sosrobust.solvers.floor import solve_floor
from sosrobust.solvers.moments import solve_moments

# Eigenvalues of the moment matrix below this share of the largest add nothing to its span.
SPAN_SHARE = 1e-3


def axes_test(branch: Branch) -> Iterator[Alarm]:
    """Look along the principal axes. On few rows, a searched direction is too noisy to show many groups in a line."""
    position = branch.subset.isotropic
    if position.dimension > 1:
        yield Alarm("principal axis", 2, 1.0, 1.0, position, linear_suspects(position, position.leading_axes()))


def sos_separation_test(branch: Branch) -> Iterator[Alarm]:
    """Try to certify that every direction's kurtosis is near 3, from below and from above. Round each failure."""
    position = branch.subset.isotropic
    if position.dimension == 0:
        return
    program = MomentProgram.of(position.points, position.weights, 4)
    ceiling = levels.sos_moment(position.mass, position.dimension, 4)
    floor = 9 / ceiling  # as far below 3, in ratio, as the ceiling is above

    low = solve_floor(program, gap=FILTER_GAP, threshold=floor)
    if low.upper < floor:
        yield Alarm("moment floor", 4, low.upper, floor, position, _directions(position, low.pseudoexpectation))
    high = solve_moments(program, gap=FILTER_GAP, threshold=ceiling)
    if high.lower > ceiling:
        alarm = Alarm("moment", 4, high.lower, ceiling, position, _directions(position, high.pseudoexpectation))
        yield alarm
        yield replace(alarm, suspects=[_quadratic(position, program, high.pseudoexpectation)])


def _directions(position: Position, dual: SpherePseudoexpectation) -> list[Suspect]:
    return linear_suspects(position, rounding.directions(dual)[:MOST_DIRECTIONS])


def _quadratic(position: Position, program: MomentProgram, dual: SpherePseudoexpectation) -> Suspect:
    """Among the quadratics that Ẽ's squares <v, z>² span, the one that varies most on the rows."""
    dimension, basis = position.dimension, gram_basis(position.dimension, 4)
    shares, vectors = np.linalg.eigh(basis.matrix(dual.tensor(4)))
    span, mean = vectors[:, shares > SPAN_SHARE * shares[-1]], Form.of(np.eye(dimension), dimension).entries
    covariance = program.matrix - np.outer(mean, mean)
    best = span @ np.linalg.eigh(span.T @ covariance @ span)[1][:, -1]
    # One step of the power method lets in what the few directions of a low-rank Ẽ leave out.
    matrix = Form(dimension, 2, (covariance @ best - 2 * best) / basis.scale).dense()
    values = position.points.scores(lambda block: quadratic_values(block, matrix, np.zeros(dimension)))
    return Suspect(values, position.weights, dimension)
