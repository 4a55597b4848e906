"""Corrupted Gaussian mixtures of named shapes."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sosrobust.arguments import Seed, check_choice, check_count, check_eps
from sosrobust.arrays import Floats, Integers
from sosrobust.datasets.attacks import ATTACKS, Plan
from sosrobust.datasets.contamination import random_map
from sosrobust.estimators.mixtures.model import Mixture
from sosrobust.polynomials.sphere import unit

# (k, d, separation, rng) -> means and covariances
Shape = Callable[[int, int, float, np.random.Generator], tuple[Floats, Floats]]


@dataclass(frozen=True)
class MixtureSample:
    """Rows from `truth`, with the component of each, or -1 for a bad row."""

    X: Floats = field(repr=False)
    labels: Integers = field(repr=False)
    truth: Mixture


def _centres(k: int, d: int, separation: float, rng: np.random.Generator) -> Floats:
    """Points whose closest pair is `separation` apart: a simplex if it fits, and else random ones on a sphere."""
    points = np.eye(k, d) if k <= d else unit(rng.standard_normal((k, d))) if d > 1 else np.arange(k)[:, None] * 1.0
    gaps = np.linalg.norm(points[:, None] - points, axis=2) + np.diag(np.full(k, np.inf))
    return points * separation / gaps.min()


def _random_shapes(k: int, d: int, condition: float, rng: np.random.Generator) -> Floats:
    roots = np.array([random_map(d, condition, rng) for _ in range(k)])
    return roots @ roots.mT / condition**0.5


def _pancakes(k: int, d: int, separation: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    covariance = np.diag(np.r_[(k * separation / 2) ** -2, np.ones(d - 1)])
    return np.outer(np.arange(k) * 2 / k, np.eye(d)[0]), np.array([covariance] * k)


def _overlapping(k: int, d: int, separation: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    variances = np.ones((k, d))
    variances[:, :3] = np.exp(rng.uniform(-0.7, 0.7, variances[:, :3].shape))
    return _centres(k, d, separation / 5, rng), variances[:, None] * np.eye(d)


SHAPES: dict[str, Shape] = {
    "spherical": lambda k, d, separation, rng: (_centres(k, d, separation, rng), np.array([np.eye(d)] * k)),
    "ellipsoids": lambda k, d, separation, rng: (_centres(k, d, separation, rng), _random_shapes(k, d, 9, rng)),
    # Thin and parallel, so that they are apart in no direction of large variance.
    "pancakes": _pancakes,
    # Apart in relative Frobenius distance alone.
    "same means": lambda k, d, separation, rng: (np.zeros((k, d)), _random_shapes(k, d, separation**2, rng)),
    # A fifth of the separation, which no clustering resolves.
    "overlapping": _overlapping,
}


def mixture(
    n: int,
    d: int,
    k: int,
    eps: float,
    shape: str = "ellipsoids",
    attack: str = "fog",
    *,
    separation: float = 8.0,
    imbalance: float = 1.0,
    distance: float | None = None,
    clusters: int | None = None,
    rng: Seed = None,
) -> MixtureSample:
    """`imbalance` is the heaviest weight over the lightest. The attack is placed in isotropic position."""
    check_choice(shape, "shape", tuple(SHAPES))
    check_choice(attack, "attack", tuple(ATTACKS))
    generator, bad = np.random.default_rng(rng), round(check_eps(eps) * check_count(n, "n"))
    weights = np.geomspace(imbalance, 1, check_count(k, "k"))
    truth = Mixture.of(weights / weights.sum(), *SHAPES[shape](k, check_count(d, "d"), separation, generator))
    good, labels = truth.sample(n - bad, generator)
    added = ATTACKS[attack](Plan(generator.standard_normal((bad, d)), eps, distance, clusters, generator))

    mean = truth.weights @ truth.means
    pooled = np.tensordot(truth.weights, truth.covariances, 1) + (truth.means - mean).T * truth.weights @ (
        truth.means - mean
    )
    rotation, order = random_map(d, 1, generator), generator.permutation(n)
    rows = np.vstack([good, mean + added @ np.linalg.cholesky(pooled).T])[order] @ rotation.T
    return MixtureSample(rows, np.r_[labels, np.full(bad, -1)][order], truth.mapped(rotation, np.zeros(d)))
