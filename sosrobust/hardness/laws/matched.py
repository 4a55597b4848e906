"""Laws that hide a Gaussian as far from N(0, 1) as matching its moments allows."""

from math import sqrt

import numpy as np

from sosrobust.arrays import Floats
from sosrobust.errors import SolverError
from sosrobust.hardness.laws.law import CorruptedGaussian
from sosrobust.hardness.laws.pieces import Pieces
from sosrobust.hardness.laws.repairs import Task
from sosrobust.hardness.laws.search import Search
from sosrobust.hardness.limits import check_at_most, check_between

# Beyond these limits the cells that matter lie outside the linear program's grid, or below its tolerance.
MAX_MOMENTS, LEAST_SHARE = 20, 1e-8
# With an even number of moments, eps ≤ 0.1 or alpha = 0.01, a higher ceiling gained under 0.1% of shift.
CEILING = 100.0
# Where the searches start, in units of eps. Near these lie the moves found for 4 to 20 moments.
USUAL_SHIFT, USUAL_EXCESS = 3, 6
# The largest Hermite coefficient that still counts as matched.
MISMATCH = 1e-9


def shifted_mean(
    eps: float, moments: int, method: str = "lp", *, shift: float | None = None, ceiling: float = CEILING
) -> CorruptedGaussian:
    """A law within total variation eps of N(shift, 1), with the largest shift found. It is of order eps √log(1/eps).

    Parameters
    ----------
    eps : float in (1e-8, 0.5)
    moments : int from 1 to 20
        The moments up to this degree are those of N(0, 1).
    method : {"lp", "polynomial"}
        "lp" reweights the Gaussian cell by cell, as a linear program finds best. "polynomial" adds a polynomial on an
        interval, which is the construction of Diakonikolas, Kane and Stewart.
    shift : float, optional
        A smaller shift to use instead. Its law has a smaller chi-square divergence.
    ceiling : float above 1
        The most by which "lp" multiplies the density. A higher one buys shift with chi-square divergence.

    Examples
    --------
    >>> law = shifted_mean(0.01, 4)
    >>> round(law.shift, 3), bool(abs(law.hermite_coefficients(4)[1:]).max() < 1e-9)
    (0.035, True)
    """
    eps, moments = check_between(eps, "eps", LEAST_SHARE, 0.5), check_at_most(moments, "moments", 1, MAX_MOMENTS)
    search = Search(lambda t: Task(1, t, 1, _gaussian_moments(moments), eps), method, ceiling, "shift")
    shift, repair = search.run(USUAL_SHIFT * eps, shift)
    return _checked(CorruptedGaussian(moments, eps, shift, 1.0, repair.pieces, repair.patch))


def rescaled_variance(
    eps: float, moments: int, method: str = "lp", *, variance: float | None = None, ceiling: float = CEILING
) -> CorruptedGaussian:
    """A law within eps of N(0, variance), with the largest variance found. Its excess is of order eps log(1/eps).

    The parameters are those of `shifted_mean`, with at least 2 moments and an optional `variance` above 1.
    """
    eps, moments = check_between(eps, "eps", LEAST_SHARE, 0.5), check_at_most(moments, "moments", 2, MAX_MOMENTS)
    search = Search(lambda t: Task(1, 0, sqrt(t), _gaussian_moments(moments), eps), method, ceiling, "variance", 1)
    variance, repair = search.run(USUAL_EXCESS * eps, variance)
    return _checked(CorruptedGaussian(moments, eps, 0.0, variance, repair.pieces, repair.patch))


def hidden_cluster(
    alpha: float, moments: int, method: str = "lp", *, shift: float | None = None, ceiling: float = CEILING
) -> CorruptedGaussian:
    """alpha · N(shift, 1) plus other mass, with the largest shift found. It is of order alpha^(-1/moments).

    This is the hard instance for list decoding. The other parameters are those of `shifted_mean`.
    """
    alpha, moments = check_between(alpha, "alpha", LEAST_SHARE, 1), check_at_most(moments, "moments", 1, MAX_MOMENTS)
    rest = 1 - alpha

    def task_at(t: float) -> Task:
        cluster = Pieces.of(alpha, t, 1).hermite_integrals(moments)[:, 0]
        return Task(rest, 0, 1, _gaussian_moments(moments) - cluster, rest)

    shift, repair = Search(task_at, method, ceiling, "shift").run(alpha ** (-1 / moments), shift)
    pieces = repair.pieces + Pieces.of(alpha, shift, 1)
    return _checked(CorruptedGaussian(moments, rest, shift, 1.0, pieces, repair.patch))


def _gaussian_moments(degree: int) -> Floats:
    """The integrals of N(0, 1) against h_0 to h_degree."""
    return np.eye(degree + 1)[0]


def _checked(law: CorruptedGaussian) -> CorruptedGaussian:
    """The law, once its moments have been recomputed from the finished density."""
    mismatch = np.abs(law.hermite_coefficients(law.moments) - _gaussian_moments(law.moments)).max()
    if not mismatch <= MISMATCH:
        raise SolverError(f"The moments match only to {mismatch:.1e}. Try fewer moments, or a lower ceiling.")
    return law
