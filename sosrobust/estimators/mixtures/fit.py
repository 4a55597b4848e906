"""`robust_mixture`."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sosrobust.errors import InputError
from sosrobust.estimators.arguments import Seed, check_choice, check_count, check_eps
from sosrobust.estimators.clustering.partial import Node, Splitter
from sosrobust.estimators.filtering.budget import OVERLAP
from sosrobust.estimators.filtering.screening import screened
from sosrobust.estimators.mixtures import outliers, starts
from sosrobust.estimators.mixtures.background import without_background
from sosrobust.estimators.mixtures.coordinates import Coordinates
from sosrobust.estimators.mixtures.em import Fit, Problem
from sosrobust.estimators.mixtures.estimate import MixtureEstimate
from sosrobust.estimators.mixtures.model import Mixture
from sosrobust.estimators.mixtures.resizing import Resizer, whole_subset
from sosrobust.rows import Rows, as_rows

# With k=None, at most this many components are considered.
MOST_COMPONENTS = 16
# Rounds in which a misfitting component is split and the least useful one dropped.
REPAIRS = 3


def robust_mixture(
    X: ArrayLike | Rows, k: int | None, eps: float, covariance_type: str = "full", rng: Seed = None
) -> MixtureEstimate:
    """Learn a mixture of k Gaussians when a share `eps` of the rows may be adversarial.

    "full" clusters while it can, and decomposes the Hermite tensors of what remains. "spherical" starts from list
    decoding. Both end with an EM that resists outliers.

    Parameters
    ----------
    X : array of shape (n, d)
    k : int or None
        None chooses up to 16 components, by the Bayesian information criterion.
    eps : float in [0, 0.5)
    covariance_type : {"full", "spherical"}
    rng : seed or numpy Generator

    Examples
    --------
    >>> import numpy as np, sosrobust as sr
    >>> X = np.random.default_rng(0).standard_normal((3000, 3))
    >>> X[:1000] += 6
    >>> X[-100:] = 50
    >>> fit = sr.robust_mixture(X, 2, eps=0.05, rng=0)
    >>> fit.weights.round(2), int(fit.labels[-1])
    (array([0.66, 0.34]), -1)
    """
    rows, eps, generator = as_rows(X), check_eps(eps), np.random.default_rng(rng)
    most = min(MOST_COMPONENTS, rows.count) if k is None else check_count(k, "k")
    check_choice(covariance_type, "covariance_type", ("full", "spherical"))
    if most > rows.count:
        raise InputError(f"k = {k} is more than the {rows.count} rows.")
    spherical = covariance_type == "spherical"

    remaining = screened(rows, eps, generator)
    parts, tree = ([remaining], None) if spherical else Splitter(most, eps, rows.count, generator).run(remaining)
    weights = np.sum([part.all_weights() for part in parts], axis=0)
    coordinates = Coordinates.of(remaining.reweighted(weights[remaining.indices]), spherical, eps)
    problem = Problem(coordinates.points(rows), weights, eps, spherical)
    start = starts.from_hypotheses(problem, most, generator) if spherical else None
    if start is None:
        whole = whole_subset(problem)
        start = Mixture.joined([starts.gaussian_of(whole.part(p.indices)) for p in parts], [p.mass for p in parts])

    problem, fit = _resized(problem, start, most, generator, expected=k is not None)
    problem = replace(problem, weights=outliers.refiltered(problem, fit, generator))
    problem, fit = without_background(problem, problem.polish(fit), generator)
    return _result(problem, fit, k, tree, coordinates, rows)


def _resized(
    problem: Problem, start: Mixture, most: int, rng: np.random.Generator, expected: bool
) -> tuple[Problem, Fit]:
    """The fit with as many components as the rows call for, up to `most`."""
    resizer = Resizer(problem, rng)
    fit = resizer.grown(resizer.settle(start), most, expected)
    if (clumps := outliers.is_clump(fit.mixture, problem.eps, problem.mass) | outliers.is_remnant(problem, fit)).any():
        resizer, fit = resizer.without(fit, clumps)
        fit = resizer.grown(fit, most, expected)
    if len(fit.mixture) == most and (light := outliers.could_be_bad(resizer.problem, fit)).any():
        # A component that could be all outliers gives up its place if a heavier one needs it.
        other, heavy = resizer.without(fit, light)
        if len((regrown := other.grown(heavy, most)).mixture) == most:
            resizer, fit = other, regrown
    grown, fit = fit, resizer.shrunk(fit, most)
    for _ in range(REPAIRS if (len(fit.mixture) == most or fit is not grown) and most > 1 else 0):
        larger = resizer.grown(fit, most + 1 + most // 8)
        if larger is fit or not resizer.is_better(repaired := resizer.shrunk(larger, most), fit):
            break
        fit = repaired
    if expected:
        return outliers.with_small_groups(resizer.problem, fit, most, rng)
    return resizer.problem, fit


def _result(
    problem: Problem, fit: Fit, k: int | None, tree: Node | None, coordinates: Coordinates, rows: Rows
) -> MixtureEstimate:
    mixture, notes = fit.mixture.only(np.argsort(-fit.mixture.weights)), []
    shares = problem.posterior(replace(fit, mixture=mixture))[0]
    doubt, labels = 1 - problem.weights * (1 - shares[:, -1]), shares[:, :-1].argmax(axis=1)
    worst = np.argsort(-doubt, kind="stable")[: int(OVERLAP * problem.eps * rows.count)]
    labels[worst[doubt[worst] > 0.5]] = -1
    if k is not None and len(mixture) < k:
        notes.append(f"The rows support only {len(mixture)} of {k} components. The others have weight 0.")
        spare = mixture.only(np.zeros(k - len(mixture), int))
        mixture = Mixture.joined([mixture, spare], [1, 0])
    if len(coordinates.whitener) < rows.dimension:
        notes.append(
            f"The covariances are singular: the rows span {len(coordinates.whitener)} of {rows.dimension} dimensions."
        )
    found = mixture.mapped(coordinates.colouring, coordinates.origin)
    return MixtureEstimate(
        found.weights,
        found.means,
        tuple(notes),
        found.covariances,
        labels,
        tree,
        replace(fit, mixture=mixture),
        coordinates,
        rows,
        rows.names,
    )
