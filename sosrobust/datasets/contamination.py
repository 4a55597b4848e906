"""The three contamination models."""

from dataclasses import dataclass, field
from typing import TypedDict, Unpack

import numpy as np

from sosrobust.arguments import Seed, check_choice, check_count, check_eps, check_positive, check_share
from sosrobust.arrays import Floats, Mask
from sosrobust.datasets.attacks import ATTACKS, Plan
from sosrobust.datasets.inliers import INLIERS
from sosrobust.errors import InputError


@dataclass(frozen=True)
class Sample:
    """Rows, of which those marked `good` come from a law with this mean and covariance.

    `deleted` holds the good rows that the adversary took away.
    """

    X: Floats = field(repr=False)
    good: Mask = field(repr=False)
    deleted: Floats = field(repr=False)
    mean: Floats
    covariance: Floats = field(repr=False)

    @property
    def inliers(self) -> Floats:
        """The sample as it was drawn. Its mean and covariance are the oracle's estimates."""
        return np.vstack([self.X[self.good], self.deleted])


class Options(TypedDict, total=False):
    """The keyword arguments of every generator."""

    inliers: str  # a key of INLIERS; Gaussian by default
    distance: float  # how far the attack sits, in the inliers' deviations; each attack has its own default
    clusters: int  # how many clusters the attack forms, where it forms any
    condition: float  # the condition number of the covariance; by default the covariance is I
    rng: Seed


def huber(n: int, d: int, eps: float, attack: str = "shift", **options: Unpack[Options]) -> Sample:
    """Additive contamination: round(eps n) of the n rows are bad, and the others are an untouched sample.

    Examples
    --------
    >>> sample = huber(1000, 5, 0.1, "shell", rng=0)
    >>> sample.X.shape, int(sample.good.sum())
    ((1000, 5), 900)
    """
    return _contaminate(n, d, check_eps(eps), attack, deletes=False, **options)


def strong(n: int, d: int, eps: float, attack: str = "pancake", **options: Unpack[Options]) -> Sample:
    """Strong contamination: bad rows replace the round(eps n) good rows that lie farthest the other way."""
    return _contaminate(n, d, check_eps(eps), attack, deletes=True, **options)


def list_contamination(n: int, d: int, alpha: float, attack: str = "decoys", **options: Unpack[Options]) -> Sample:
    """Only a share alpha of the rows is good."""
    return _contaminate(n, d, 1 - check_share(alpha, "alpha"), attack, deletes=False, **options)


def random_map(dimension: int, condition: float, rng: np.random.Generator) -> Floats:
    """A matrix A, aligned with no axis, for which A Aᵀ has this condition number and least eigenvalue 1."""
    if check_positive(condition, "condition") < 1:
        raise InputError(f"condition must be at least 1, but is {condition!r}.")
    left, _, right = np.linalg.svd(rng.standard_normal((dimension, dimension)))
    return left * np.geomspace(1, condition**0.5, dimension) @ right


def _contaminate(
    n: int,
    d: int,
    share: float,
    attack: str,
    deletes: bool,
    inliers: str = "gaussian",
    distance: float | None = None,
    clusters: int | None = None,
    condition: float = 1.0,
    rng: Seed = None,
) -> Sample:
    check_choice(attack, "attack", tuple(ATTACKS))
    check_choice(inliers, "inliers", tuple(INLIERS))
    n, d, generator = check_count(n, "n"), check_count(d, "d"), np.random.default_rng(rng)
    bad = round(share * n)
    drawn = INLIERS[inliers](generator, (n if deletes else n - bad, d))
    deleted, good = np.split(drawn[np.argsort(drawn[:, 0])], [len(drawn) - (n - bad)])
    clusters = None if clusters is None else check_count(clusters, "clusters")
    added = ATTACKS[attack](Plan(generator.standard_normal((bad, d)), share, distance, clusters, generator))

    transform, mean, order = (
        random_map(d, condition, generator),
        generator.uniform(-10, 10, d),
        generator.permutation(n),
    )
    rows = np.vstack([good, added])[order] @ transform.T + mean
    return Sample(rows, order < n - bad, deleted @ transform.T + mean, mean, transform @ transform.T)
