"""Many unit vectors that are nearly orthogonal.

Let p be the chance that two uniform directions have |cosine| above c. Each vector of a packing rules out a share p of
the sphere, so a packing that cannot be extended has at least 1 / p vectors.
"""

from dataclasses import dataclass, field
from math import log, log1p, sqrt

import numpy as np
from scipy.special import betaincc, betainccinv, betaln

from sosrobust.arguments import Seed, check_count
from sosrobust.arrays import Floats, read_only
from sosrobust.hardness.limits import check_at_most, check_between, check_numbers
from sosrobust.polynomials.sphere import unit

# Checking all pairs takes about 2 count² d operations.
MAX_DIRECTIONS = 50_000
# Candidates per matrix product.
BATCH = 256


@dataclass(frozen=True)
class Packing:
    """Unit vectors, as rows. `cosine` is the largest |<u, v>| between two of them."""

    cosine: float
    directions: Floats = field(repr=False)


def log_packing_size(d: int, cosine: float) -> float:
    """The natural logarithm of a number of directions that exist with |<u, v>| ≤ cosine. It is about d cosine² / 2.

    Examples
    --------
    >>> round(log_packing_size(1000, 0.2), 1)
    22.5
    """
    half, square = (check_count(d, "d", 2) - 1) / 2, check_between(cosine, "cosine", 0, 1) ** 2
    chance = betaincc(0.5, half, square)  # the squared cosine has the law Beta(1/2, (d - 1) / 2)
    if chance > np.finfo(float).tiny:
        return -log(chance)
    # Bound t^(-1/2) in the Beta integral by its value at the lower end, which is nearly exact this far out.
    return log(half * cosine) + float(betaln(0.5, half)) - half * log1p(-square)


def packing(count: int, d: int, rng: Seed = None) -> Packing:
    """`count` random directions: orthogonal if count ≤ d, and otherwise chosen greedily with p = 1 / count.

    Examples
    --------
    >>> found = packing(1000, 100, rng=0)
    >>> found.directions.shape, round(found.cosine, 2)
    ((1000, 100), 0.32)
    """
    count, d = check_at_most(count, "count", 2, MAX_DIRECTIONS), check_count(d, "d", 2)
    check_numbers(count * d, "The packing", "Use fewer directions.")
    generator = np.random.default_rng(rng)
    if count <= d:
        return Packing(0.0, read_only(np.linalg.qr(generator.standard_normal((d, count)))[0].T))
    allowed = sqrt(betainccinv(0.5, (d - 1) / 2, 1 / count))
    directions, size, worst = np.empty((count, d)), 0, 0.0
    while size < count:
        fresh = unit(generator.standard_normal((BATCH, d)))
        with_chosen = np.abs(fresh @ directions[:size].T).max(axis=1, initial=0)
        fresh, with_chosen = fresh[with_chosen <= allowed], with_chosen[with_chosen <= allowed]
        with_earlier = np.tril(np.abs(fresh @ fresh.T), -1)
        kept = np.flatnonzero(with_earlier.max(axis=1, initial=0) <= allowed)[: count - size]
        worst = max(worst, with_chosen[kept].max(initial=0), with_earlier[np.ix_(kept, kept)].max(initial=0))
        directions[size : size + len(kept)] = fresh[kept]
        size += len(kept)
    return Packing(float(worst), read_only(directions))
