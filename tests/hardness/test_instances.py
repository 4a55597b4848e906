import numpy as np
import pytest
from scipy import stats

import sosrobust as sr
from sosrobust import hardness
from sosrobust.errors import InputError, TooLargeError


def test_hidden_law_is_the_law_along_its_direction_and_gaussian_across():
    law = hardness.parallel_pancakes(3)
    instance = hardness.hidden_direction(law, 5, rng=0)
    X = instance.sample(50_000, rng=0)
    across = X @ np.linalg.svd(instance.direction[None])[2][1:].T
    assert stats.ks_2samp(X @ instance.direction, law.sample(50_000, rng=1)).pvalue > 1e-3
    assert stats.kstest(across.ravel(), "norm").pvalue > 1e-3
    assert np.cov(X.T) == pytest.approx(np.eye(5), abs=0.03)


def test_good_rows_are_the_overlap_with_the_inliers():
    instance = hardness.hidden_direction(hardness.three_bumps(0.1, 0.1), 3, rng=0)
    X = instance.sample(50_000, rng=1)
    good = instance.good_rows(X, rng=2)
    assert good.mean() == pytest.approx(0.9, abs=0.005)
    assert np.cov(X[good].T) == pytest.approx(instance.inlier_covariance, abs=0.03)


@pytest.mark.parametrize(
    ("build", "eps", "moments"),
    [(hardness.shifted_mean, 0.02, 2), (hardness.shifted_mean, 0.1, 4), (hardness.rescaled_variance, 0.05, 4)],
)
def test_certified_radius_holds_on_the_corrupted_gaussians(build, eps, moments):
    instance = hardness.hidden_direction(build(eps, moments), 6, rng=0)
    X = instance.sample(10_000, rng=1)
    good = instance.good_rows(X, rng=2)
    fit = sr.robust_mean(X, 1.001 - good.mean(), covariance=instance.inlier_covariance, rng=3)
    assert sr.verify(fit.certificate, X)
    assert sr.distances.mahalanobis((X[good].mean(axis=0), 1), (fit.mean, fit.covariance)) <= fit.radius < 1


@pytest.mark.parametrize(("count", "d"), [(5, 8), (3, 2), (40, 3), (2000, 60)])
def test_packing_reports_its_worst_pair_and_meets_the_existence_bound(count, d):
    found = hardness.packing(count, d, rng=0)
    gram = found.directions @ found.directions.T
    assert np.diag(gram) == pytest.approx(np.ones(count))
    assert np.abs(gram - np.eye(count)).max() == pytest.approx(found.cosine, abs=1e-12)
    assert hardness.log_packing_size(d, max(found.cosine, 1e-9)) <= np.log(count)


def test_packing_size_against_closed_forms():
    assert hardness.log_packing_size(3, 0.9) == pytest.approx(np.log(10))  # in 3 dimensions the cosine is uniform
    for deviations in 30, 50:  # on both sides of underflow
        expected = -stats.norm.logsf(deviations) - np.log(2)
        assert hardness.log_packing_size(10**10, deviations / 1e5) == pytest.approx(expected, abs=1e-3)


def test_crowd_is_a_density_above_every_candidate_and_its_sampler_follows_it():
    instance = hardness.crowd(0.2, 7, 2, rng=0)
    axis, step = np.linspace(-9, 9, 451, retstep=True)
    plane = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    density = instance.pdf(plane)
    assert density.sum() * step**2 == pytest.approx(1, abs=1e-4)
    for mean in instance.means:
        assert np.all(density >= 0.2 * stats.multivariate_normal.pdf(plane, mean) * (1 - 1e-9))
    X = instance.sample(200_000, rng=1)
    for feature in lambda x: x, np.square, np.cos:
        assert feature(X).mean(axis=0) == pytest.approx(density @ feature(plane) * step**2, abs=0.015)
    gaps = np.linalg.norm(instance.means[:, None] - instance.means, axis=2)[np.triu_indices(7, 1)]
    assert gaps.min() >= 2 * instance.error * (1 - 1e-9)


def test_crowd_radius_grows_as_alpha_falls():
    radii = [hardness.crowd(alpha, round(4 / alpha), 50, rng=0).radius for alpha in (0.1, 0.01, 0.001)]
    assert 1 < radii[0] < radii[1] < radii[2]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda law: hardness.hidden_direction(law, 2, direction=[0, 0]), InputError, "not zero"),
        (lambda law: hardness.hidden_direction(law, 3).pdf(np.zeros((1, 2))), InputError, "2 columns"),
        (lambda law: hardness.hidden_direction(law, 1000).sample(10**9), TooLargeError, "in parts"),
        (lambda law: hardness.hidden_direction("bumps", 3), InputError, "law must be"),
        (lambda law: hardness.packing(10**9, 10), TooLargeError, "count"),
        (lambda law: hardness.crowd(0.1, 10, 10), InputError, "above 1 / alpha"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(hardness.three_bumps(0.1))
