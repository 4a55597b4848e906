"""The float verifier against rational arithmetic, on claims at the very edge of the truth."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mat
from msgspec.structs import replace

import sosrobust as sr
from sosrobust.certificates.claims import MomentClaim, MomentWitness
from sosrobust.certificates.directed import NoProofError
from sosrobust.certificates.enclosure import SMALLEST_WEIGHT, Enclosure
from sosrobust.certificates.fingerprint import fingerprint
from sosrobust.rows import as_rows

exact = np.vectorize(Fraction, otypes=[object])
# The columns' scales, their offset in those units, and the metric's scale in their inverse.
SETTINGS = {
    "plain": ([1, 1, 1], 0, 1),
    "offset": ([1, 1, 1], 1e12, 1),
    "mixed units": ([1e-200, 1, 1e200], 5, 1),
    "subnormal rows": ([1e-310, 1e-308, 1e-300], 0, 1e-5),
    "nearly overflowing rows": ([1e306, 1e306, 1], 10, 1),
    "squares that underflow": ([1, 1, 1], 0, 1e-170),
    "fourth powers that underflow": ([1, 1, 1], 0, 1e-81),
    "fourth powers near overflow": ([1, 1, 1], 0, 1e75),
}


def case(name, seed):
    """Rows, weights and a metric. The last row is far out and has the least weight."""
    rng, (scales, offset, size) = np.random.default_rng(seed), map(np.array, SETTINGS[name])
    X, weights = (rng.standard_normal((12, 3)) + offset), np.r_[rng.random(11), SMALLEST_WEIGHT]
    X[-1] += 3 if scales.max() > 1e300 else 1e6
    return X * scales, weights, rng.standard_normal((3, 3)) * size / scales


def whitened(X, weights, metric):
    shares = exact(weights) / exact(weights).sum()
    return (exact(X) - shares @ exact(X)) @ exact(metric).T, shares


def least_proved(X, weights, metric, degree):
    """The least bound that the verifier derives with no correction, from a level on the computed eigenvalue up."""
    centre = (weights / weights.sum()) @ X
    moments = Enclosure(as_rows(X), weights, centre, metric, degree)
    side, level = len(moments.matrix), np.linalg.eigvalsh(moments.matrix)[-1]
    for margin in 0, *2.0 ** np.arange(-53, 60):
        zeros = np.zeros(side * (side + 1) // 2 * (degree > 2))
        witness = MomentWitness(
            centre=tuple(centre), level=level + max(level, 5e-324) * margin, step=1, correction=zeros
        )
        try:
            bound = moments.moment_bound(witness)
        except NoProofError:
            continue
        claim = MomentClaim(degree=degree, bound=bound, metric=metric, weights=weights)
        return sr.Certificate(data=fingerprint(as_rows(X)), claim=claim, witness=witness)
    raise AssertionError("no level was accepted")


def bounds_every_direction(bound, matrix):
    """Whether bound·I - matrix is positive semidefinite: its characteristic polynomial's signs then alternate."""
    slack = bound * np.eye(len(matrix), dtype=int).astype(object) - matrix
    coefficients = fmpq_mat([[fmpq(*value.as_integer_ratio()) for value in row] for row in slack]).charpoly().coeffs()
    return all(value * (-1) ** (len(matrix) - power) >= 0 for power, value in enumerate(coefficients))


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("seed", range(5))
def test_the_least_proved_variance_is_true(name, seed):
    X, weights, metric = case(name, seed)
    certificate, (z, shares) = least_proved(X, weights, metric, 2), whitened(X, weights, metric)
    bound, covariance = certificate.claim.bound, z.T * shares @ z
    assert sr.verify(certificate, X)
    assert bounds_every_direction(bound, covariance)
    lowered = replace(certificate.claim, bound=bound * (1 - Fraction(1, 2**80)))
    assert not sr.verify(replace(certificate, claim=lowered), X)
    if name != "squares that underflow":  # the test has teeth: a slightly lower claim is false
        assert not bounds_every_direction(bound * Fraction(99, 100), covariance)


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("degree", [4, 6])
def test_the_least_proved_moment_is_true_where_one_direction_attains_it(name, degree):
    X, weights, metric = case(name, degree)
    metric = metric[:1] * [[1], [0.5], [-2]]  # of rank one, so the moment matrix's top eigenvalue is the true maximum
    z, shares = whitened(X, weights, metric)
    truth = shares @ (z * z).sum(axis=1) ** (degree // 2)
    if truth > Fraction(np.finfo(float).max):
        with pytest.raises(NoProofError, match="overflows"):
            least_proved(X, weights, metric, degree)
        return
    certificate = least_proved(X, weights, metric, degree)
    assert sr.verify(certificate, X)
    assert truth <= certificate.claim.bound < truth * Fraction(102, 100) + Fraction(1, 2**700)
