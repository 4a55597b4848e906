"""Tests of the row norms, of the variance, and of higher moments by sum of squares."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import betaincinv, chdtri

from sosrobust import rounding
from sosrobust.arrays import Floats, Mask
from sosrobust.estimators.filtering import levels
from sosrobust.estimators.filtering.loop import Alarm, Branch
from sosrobust.estimators.filtering.positions import MOST_DIRECTIONS, Position
from sosrobust.estimators.filtering.scores.suspect import Suspect
from sosrobust.estimators.filtering.scores.trims import excessive, largest
from sosrobust.polynomials import sphere
from sosrobust.relaxations.bounded_moments import MomentProgram
from sosrobust.solvers.bracket import Bracket
from sosrobust.solvers.moments import solve_moments

# The most scores that one alarm holds: 160 MB.
MOST_SCORES = 40_000_000
# The gap to which the filter solves its programs. A radius moves by the gap over the degree.
FILTER_GAP = 0.04


def linear_suspects(position: Position, directions: Floats, most_variance: float = np.inf) -> list[Suspect]:
    """The points along each direction, or along the first few if there are very many points."""
    directions = directions[: max(MOST_SCORES // position.points.count, 2)]
    projections, steps = position.project(directions), np.abs(directions @ position.lattice.T).max(axis=1, initial=0)
    return [
        Suspect(
            scores, position.weights, position.dimension, direction=direction, most_variance=most_variance, step=step
        )
        for direction, scores, step in zip(directions, projections, steps, strict=True)
    ]


def used_directions(branch: Branch, position: Position) -> Floats:
    """The distinct directions of the rounds that removed most, in this position's coordinates."""
    heaviest = sorted(branch.rounds, key=lambda step: -step.removed)[:MOST_DIRECTIONS]
    if not heaviest or position.dimension == 0:
        return np.empty((0, position.dimension))
    directions = sphere.unit(position.from_columns(np.array([step.direction for step in heaviest])))
    return directions[sphere.distinct(directions)]


def norm_test(branch: Branch) -> Iterator[Alarm]:
    """Is any row farther from the mean than Gaussian rows get, or nearer?"""
    position = branch.subset.position
    count, dimension = position.mass, position.dimension
    risk = levels.ALARM_RISK / count
    if branch.subset.frame.metric is not None:
        least, level = chdtri(dimension, [1 - risk, risk])
    elif 0 < dimension < count - 2:  # Wilks: distances in the rows' own covariance have a Beta law
        least, level = (count - 1) * betaincinv(dimension / 2, (count - dimension - 1) / 2, [risk, 1 - risk])
    else:
        return
    squares = position.squared_norms
    if squares.max() > level or squares.min() < least:
        # Wilson and Hilferty: the cube root of a chi-square is nearly Gaussian.
        most_mean = np.inf if branch.subset.frame.metric is None else np.cbrt(level)
        suspects = [Suspect(np.cbrt(squares), position.weights, 1, most_mean=most_mean, terms=dimension)]
        excess = partial(largest, squares, position.weights)
        yield Alarm("norm", 2, float(squares.max()), float(level), position, suspects, excess, gaussian_only=True)


def spectral_test(branch: Branch, bound: float | None = None) -> Iterator[Alarm]:
    """Is the variance too large in some direction? The pseudoexpectation is uniform over those eigenvectors."""
    position = branch.subset.position
    level = levels.variance_alarm(position.mass, position.dimension) if bound is None else bound
    values, vectors = position.top_variances
    if values[0] <= level:
        return
    suspects = linear_suspects(position, vectors[values > level], level)
    energies = np.mean([suspect.scores**2 for suspect in suspects], axis=0)
    if len(suspects) > 1:
        mixed = Suspect(np.cbrt(energies), position.weights, position.dimension, parts=suspects)
        yield Alarm("variance", 2, float(values[0]), level, position, [mixed], stated=True)
    excess = partial(excessive, energies, position.weights)
    yield Alarm("variance", 2, float(values[0]), level, position, suspects, excess, stated=True)


@dataclass
class SosTest:
    """Is the moment of this degree certifiably below its level? If not, round the pseudoexpectation.

    `last` is the latest solve, from which the next one, and in the end the proof, starts.
    """

    degree: int
    bound: float | None = None
    solver: str = "structured"
    last: Bracket | None = None

    def __call__(self, branch: Branch) -> Iterator[Alarm]:
        position = branch.subset.position
        if position.dimension == 0:
            return
        level = self.bound or levels.sos_moment(position.mass, position.dimension, self.degree)
        program = MomentProgram.of(position.points, position.weights, self.degree)
        self.last = solve_moments(program, self.solver, gap=FILTER_GAP, threshold=level, warm_start=self.last)
        if self.last.lower <= level:
            return
        dual = self.last.pseudoexpectation
        suspects = linear_suspects(position, rounding.directions(dual)[:MOST_DIRECTIONS])

        def excess(target: float, limit: float) -> Mask:
            return excessive(rounding.scores(dual, position.points), position.weights, target, limit)

        yield Alarm("moment", self.degree, self.last.lower, level, position, suspects, excess, bool(self.bound))
