from math import factorial

import numpy as np
import pytest
from scipy import stats
from scipy.special import eval_hermitenorm

from sosrobust import hardness
from sosrobust.errors import InputError, TooLargeError


def inlier_density(law, x):
    return stats.norm.pdf(x, law.shift, law.variance**0.5)


def test_density_has_the_gaussian_moments_and_the_stated_coefficients(law, line):
    x, step = line
    density, degree = law.pdf(x), law.moments + 4
    integrals = [density @ eval_hermitenorm(k, x) * step / factorial(k) ** 0.5 for k in range(degree + 1)]
    coefficients = law.hermite_coefficients(degree)
    assert integrals == pytest.approx(coefficients, abs=5e-4)
    assert coefficients[: law.moments + 1] == pytest.approx(np.eye(law.moments + 1)[0], abs=1e-10)
    assert np.abs(coefficients[law.moments + 1 : law.moments + 3]).max() > 1e-3


def test_density_is_within_eps_of_the_inliers(law, line):
    x, step = line
    assert np.abs(law.pdf(x) - inlier_density(law, x)).sum() * step / 2 <= law.eps * 1.002


def test_chi_square_against_quadrature(law, line):
    x, step = line
    assert law.chi_square == pytest.approx((law.pdf(x) ** 2 / stats.norm.pdf(x)).sum() * step - 1, rel=0.01)


def test_sampler_follows_the_density(law, line):
    x, step = line
    distribution = np.cumsum(law.pdf(x)) * step
    assert stats.kstest(law.sample(200_000, rng=0), lambda t: np.interp(t, x, distribution)).pvalue > 1e-3


@pytest.mark.parametrize("method", ["lp", "polynomial"])
def test_cluster_lies_beneath_the_density(method, line):
    law = hardness.hidden_cluster(0.02, 4, method)
    assert np.all(law.pdf(line[0]) >= 0.02 * inlier_density(law, line[0]) * (1 - 1e-12))


@pytest.mark.parametrize("eps", [1e-5, 1e-3])
def test_two_moment_shift_is_near_that_of_mirroring_a_tail(eps):
    mirrored = 2 * stats.norm.pdf(stats.norm.isf(eps))
    assert mirrored < hardness.shifted_mean(eps, 2).shift < 1.01 * mirrored


@pytest.mark.parametrize("alpha", [0.3, 0.01])
def test_two_moment_cluster_is_near_cantellis_limit(alpha):
    # The variance is at least alpha + shift² alpha / (1 - alpha), with equality when the rest is one point.
    assert 0.999 < hardness.hidden_cluster(alpha, 2, ceiling=1e4).shift / ((1 - alpha) / alpha**0.5) <= 1


@pytest.mark.parametrize("build", [hardness.shifted_mean, hardness.rescaled_variance, hardness.hidden_cluster])
def test_linear_program_beats_the_polynomial_and_more_moments_cost_distance(build):
    def distance(law):
        return law.shift + law.variance - 1

    share = 10 ** np.random.default_rng(0).uniform(-4, -1)
    distances = [distance(build(share, moments)) for moments in (2, 6, 12)]
    assert distances[0] > distances[1] > distances[2] > distance(build(share, 12, "polynomial")) > 0


def test_a_chosen_distance_costs_less_divergence():
    chosen = hardness.hidden_cluster(0.01, 2, shift=3)
    assert chosen.shift == 3
    assert chosen.chi_square < 1e-6 * hardness.hidden_cluster(0.01, 2).chi_square
    assert hardness.rescaled_variance(0.05, 4, variance=1.1).variance == 1.1


def test_three_bumps_fourth_moment():
    # E He_4 is (1 - variance)² (1 / eps - 3).
    assert hardness.three_bumps(0.02).hermite_coefficients(4)[4] * 24**0.5 == pytest.approx(47 / 4)


@pytest.mark.parametrize("moments", [1, 2, 3, 6, 9, 30, 51])
def test_pancakes_differ_at_the_next_degree(moments):
    *matched, first = hardness.parallel_pancakes(moments, 0.01).hermite_coefficients(moments + 1)
    assert np.abs(matched[1:]).max() < 1e-13
    assert np.sign(first) == (-1 if moments % 2 else 1)


@pytest.mark.parametrize(("eps", "moments", "least"), [(0.25, 16, 3), (0.4, 11, 6.5), (0.49, 20, 10)])
def test_a_wide_gaussian_hides_behind_many_moments(eps, moments, least):
    law = hardness.rescaled_variance(eps, moments)
    ends = np.unique(np.clip(np.r_[law.pieces.lows, law.pieces.highs, np.arange(-60, 61)], -60, 60))
    nodes, weights = np.polynomial.legendre.leggauss(40)
    x, step = ends[:-1, None] + np.diff(ends)[:, None] * (nodes + 1) / 2, np.diff(ends)[:, None] * weights / 2
    density = law.pdf(x)
    found = [np.sum(density * step * eval_hermitenorm(k, x)) / factorial(k) ** 0.5 for k in range(moments + 1)]
    assert found == pytest.approx(np.eye(moments + 1)[0], abs=1e-9)
    assert np.sum(np.abs(density - inlier_density(law, x)) * step) / 2 <= eps * (1 + 1e-6)
    assert law.variance > least


def test_wide_tails_have_infinite_divergence():
    assert hardness.rescaled_variance(0.3, 2).chi_square == np.inf


def test_density_keeps_the_shape_of_its_argument(law):
    assert law.pdf(np.zeros((2, 3))).shape == (2, 3)
    assert law.pdf(0.5) == law.pdf([0.5])[0]
    assert law.pdf(1e300) == 0
    assert law.sample(0).shape == (0,)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: hardness.shifted_mean(0, 2), InputError, "eps"),
        (lambda: hardness.shifted_mean(np.nan, 2), InputError, "eps"),
        (lambda: hardness.shifted_mean(0.1, 2.5), InputError, "moments"),
        (lambda: hardness.shifted_mean(0.1, 1000), TooLargeError, "moments"),
        (lambda: hardness.shifted_mean(0.1, 2, "simplex"), InputError, "method"),
        (lambda: hardness.shifted_mean(0.01, 4, shift=0.1), InputError, "too large to hide"),
        (lambda: hardness.shifted_mean(0.01, 4, shift=1e30), InputError, "too large to hide"),
        (lambda: hardness.rescaled_variance(0.1, 1), InputError, "at least 2"),
        (lambda: hardness.hidden_cluster(1, 2), InputError, "alpha"),
        (lambda: hardness.three_bumps(0.1, 1), InputError, "variance"),
        (lambda: hardness.three_bumps(0.1).sample(10**12), TooLargeError, "in parts"),
        (lambda: hardness.three_bumps(0.1).pdf([np.nan]), InputError, "NaN"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
