"""A second try at a fit that has fewer components than expected: spheres along the principal axes, all at once.

Splitting stalls in two ordinary cases. Among many groups in a line or a grid, no single split gains much. And with few
rows, no split pays for a covariance of its own, however far apart the groups are.
"""

from dataclasses import replace

import numpy as np

from sosrobust.arrays import Floats
from sosrobust.estimators.filtering import levels
from sosrobust.estimators.mixtures import starts
from sosrobust.estimators.mixtures.em import Fit, Problem
from sosrobust.estimators.mixtures.model import Mixture
from sosrobust.estimators.mixtures.resizing import Resizer

# The spheres are fitted to this many rows for each component.
ROWS_PER_SPHERE = 400


def completed(problem: Problem, fit: Fit, k: int, rng: np.random.Generator) -> tuple[Problem, Fit]:
    """The fit that should predict new rows best: this one, or one with more components, which may be tied."""
    tied, position = replace(problem, tied=True), problem.subset.isotropic
    if position.dimension == 0:
        return problem, fit
    trials = [tied.settle(_spheres(problem, axes, k, rng)) for axes in position.principal_axes(k - 1)]
    shared = Resizer(tied, k, True, rng).shrunk(max(trials, key=lambda trial: _merit(tied, trial)))
    if len(shared.mixture) <= len(fit.mixture):
        return problem, fit
    rivals = (problem, problem.polish(fit, 1)), (tied, shared), (problem, problem.settle(shared))
    return max(rivals, key=lambda rival: _merit(*rival))


def _spheres(problem: Problem, axes: Floats, k: int, rng: np.random.Generator) -> Mixture:
    """Up to k spheres along these orthogonal axes of the isotropic position, in the problem's coordinates."""
    subset, lengths = problem.subset, np.linalg.norm(axes, axis=1)
    spreads = lengths / np.sqrt(np.mean(lengths**2))
    projection = (axes * (spreads / lengths)[:, None]) @ subset.whitener
    sample = problem.restricted(problem.weights, ROWS_PER_SPHERE * k, rng)
    points = sample.points.mapped(lambda block: (block - subset.mean) @ projection.T, len(axes), dtype=np.float64)
    along = Problem(points, sample.weights, problem.eps, True, np.empty((0, len(axes))))
    start = starts.from_hypotheses(along, k, rng) or starts.gaussian_of(along.subset)
    found = Resizer(along, k, True, rng).run(start)[1].mixture.mapped(np.diag(1 / spreads), np.zeros(len(axes)))
    return found.lifted(axes / lengths[:, None]).mapped(subset.covariance @ subset.whitener.T, subset.mean).thickened()


def _merit(problem: Problem, fit: Fit) -> float:
    """The log-likelihood, less what it gains by fitting noise.

    That is Akaike's count with Hurvich and Tsai's correction for few rows. A tied component is charged what a search
    for a direction makes of Gaussian rows.
    """
    dimension, count, mass = problem.points.dimension, len(fit.mixture), problem.mass
    rows, means = (np.array([mass]), count) if problem.tied else (mass * fit.mixture.weights, 1)
    optimism = rows * dimension * (dimension + 1 + 2 * means) / (2 * np.maximum(rows - dimension - means - 1, 1))
    search = (count - 1) * (levels.non_normality(dimension) / 2 - dimension)
    return fit.score * mass - float(optimism.sum()) - search
