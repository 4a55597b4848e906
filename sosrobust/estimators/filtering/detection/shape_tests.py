"""Affine-invariant tests, in the subset's own isotropic position. They need no bound on the covariance."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from sosrobust.arrays import Floats
from sosrobust.estimators.filtering import levels
from sosrobust.estimators.filtering.detection.moment_tests import linear_suspects
from sosrobust.estimators.filtering.detection.pursuit import least_normal_directions
from sosrobust.estimators.filtering.detection.quadratics import normal_scores, quadratic_values, widest_quadratic
from sosrobust.estimators.filtering.loop import Alarm, Branch, Test
from sosrobust.estimators.filtering.positions import MOST_DIRECTIONS, Position
from sosrobust.estimators.filtering.scores.suspect import Suspect
from sosrobust.estimators.filtering.scores.trims import excessive

# An axis of the quadratic counts as a direction of its own once it holds this share of the squared norm.
AXIS_SHARE = 0.05
# The pursuit's best directions are examined even when not significant, since a clump need not show in the moments.
ALWAYS_EXAMINED = 3
# A search makes about this many times sqrt(d) standard errors of noise, and fewer where a signal holds it.
LUCK = 1.0


def shape_tests(rng: np.random.Generator) -> list[Test]:
    """Both tests."""
    return [partial(quadratic_test, rng=rng), partial(pursuit_test, rng=rng)]


def quadratic_test(branch: Branch, rng: np.random.Generator) -> Iterator[Alarm]:
    """The fourth-moment filter's test: does some polynomial of degree 2 vary more than it would on Gaussian rows?"""
    position = branch.subset.isotropic
    dimension = position.dimension
    if not 0 < dimension**2 <= 4 * position.mass:  # with fewer rows, noise hides every signal
        return
    mass, (variance, matrix, slope) = position.searched(_widest_of_thinned, rng)
    level = levels.quadratic_variance(mass, dimension, levels.ALARM_RISK)
    if variance <= level:
        return
    values = position.points.scores(lambda block: quadratic_values(block, matrix, slope))
    curvatures, axes = np.linalg.eigh(matrix.astype(np.float64))
    shares = curvatures**2 + (slope @ axes) ** 2
    order = np.argsort(-shares)
    linear = linear_suspects(position, axes.T[order[shares[order] > AXIS_SHARE]])
    scores = normal_scores(values, curvatures, slope @ axes)
    whole = Suspect(scores, position.weights, dimension, terms=1 / (shares @ shares))
    suspects = [*linear, whole] if shares.max() > 0.5 else [whole, *linear]
    yield Alarm("quadratic", 4, variance, level, position, suspects, partial(excessive, values**2, position.weights))


def _widest_of_thinned(position: Position, rng: np.random.Generator) -> tuple[float, tuple[float, Floats, Floats]]:
    thinned = position.thinned(rng)
    return thinned.mass, widest_quadratic(thinned, rng)


def pursuit_test(branch: Branch, rng: np.random.Generator) -> Iterator[Alarm]:
    """Is there a direction in which the rows are not Gaussian?

    A cluster of a fifth of the rows or more does not raise the fourth moment, and among heavy-tailed inliers a small
    one need not be the largest. This local search finds both.
    """
    position = branch.subset.isotropic
    if not 0 < position.dimension < position.mass - 2:
        return
    directions, statistics, typical = position.searched(least_normal_directions, rng)
    level = levels.non_normality(position.dimension)
    # What a search reaches from a typical start. On Gaussian rows, the root of that start's statistic is about 2.
    by_noise = (level**0.5 + max(typical**0.5 - 2, 0)) ** 2
    significant = min(int(np.sum(statistics > by_noise)), MOST_DIRECTIONS)
    luck = LUCK * np.sqrt(position.dimension * by_noise / np.maximum(statistics, by_noise))
    for span in slice(significant), slice(significant, ALWAYS_EXAMINED):
        if len(directions[span]):
            found = zip(linear_suspects(position, directions[span]), luck[span], strict=False)
            suspects = [replace(suspect, luck=errors) for suspect, errors in found]
            yield Alarm("shape", 4, float(statistics[span][0]), level, position, suspects)
