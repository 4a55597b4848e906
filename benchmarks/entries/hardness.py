"""Hard instances, calculators, oracles and tests.

No other package was found that has them, so most stand beside floors.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy.optimize
import scipy.special
import scipy.stats
from numpy.polynomial import hermite_e

from entries import Entry, floor, peer
from sosrobust import hardness

# Rows, columns and matched moments.
_SHAPES = {"200 × 3": (200, 3, 2), "20,000 × 12": (20_000, 12, 5), "200,000 × 12": (200_000, 12, 11)}
SIZES = tuple(_SHAPES)
_EPS, _CELLS, _TERMS = 0.03, 642, 2049


def _one_linear_program(moments):
    """The largest multiple of a move that reweighting the cells can make, for one shift."""
    x = np.linspace(-8, 8, _CELLS)
    effects = hermite_e.hermevander(x, moments).T / np.sqrt(scipy.special.factorial(np.arange(moments + 1)))[:, None]
    mass, move = scipy.stats.norm.pdf(x) * (x[1] - x[0]), np.eye(moments + 1)[1]
    return scipy.optimize.linprog(
        np.r_[np.zeros(2 * _CELLS), -1],
        [np.r_[np.zeros(_CELLS), np.ones(_CELLS), 0]],
        [_EPS],
        np.column_stack([effects, -effects, move]),
        np.zeros(moments + 1),
        np.column_stack([np.zeros(2 * _CELLS + 1), np.r_[99 * mass, mass, np.inf]]),
        options={"presolve": False},
    )


def _laws(moments, d):
    program = floor("one such linear program in SciPy", partial(_one_linear_program, moments))
    for build in hardness.shifted_mean, hardness.rescaled_variance, hardness.hidden_cluster:
        yield Entry(f"hardness.{build.__name__}", partial(build, _EPS, moments), program)
    yield Entry(
        "hardness.shifted_mean, polynomial", partial(hardness.shifted_mean, _EPS, moments, "polynomial"), program
    )
    for bound in hardness.mean_bound, hardness.covariance_bound, hardness.list_decoding_bound:
        yield Entry(f"hardness.{bound.__name__}", partial(bound, _EPS, 1000 * d, moments + 1), program)
    yield Entry("hardness.mean_testing_bound", partial(hardness.mean_testing_bound, _EPS, 1000 * d, moments), program)
    rule = floor("numpy's Gauss-Hermite rule", partial(hermite_e.hermegauss, moments // 2 + 1))
    yield Entry("hardness.parallel_pancakes", partial(hardness.parallel_pancakes, moments), rule)
    yield Entry("hardness.three_bumps", partial(hardness.three_bumps, _EPS), rule)


def _series(law, d):
    """A law keeps its series, so each call gets a fresh copy."""
    ends = np.linspace(-3, 3, 2 * law.moments)
    values = np.errstate(all="ignore")(partial(hermite_e.hermevander, ends, _TERMS))
    series = floor(f"{_TERMS:,} Hermite polynomials at a few points", values)
    yield Entry("hardness.Law.hermite_coefficients", partial(law.hermite_coefficients, _TERMS - 1), series)
    yield Entry("hardness.correlation", lambda: hardness.correlation(replace(law), 0.3), series)
    yield Entry("hardness.query_bound", lambda: hardness.query_bound(replace(law), 1000 * d), series)
    yield Entry("hardness.sample_bound", lambda: hardness.sample_bound(replace(law), 1000 * d), series)
    tail = peer("SciPy's beta.logsf", partial(scipy.stats.beta.logsf, 0.04, 0.5, (d - 1) / 2))
    yield Entry("hardness.log_packing_size", partial(hardness.log_packing_size, d, 0.2), tail)


def _oracle_on(instance, n):
    """Its tolerance makes it draw about n rows."""
    return hardness.SampledOracle(instance, np.sqrt(20 / n), 0)


def _draws_of(instance, n):
    (oracle := _oracle_on(instance, n))(np.tanh)
    return oracle.rows_used


def _densities(law, X, rng):
    (n, d), x = X.shape, X[:, 0].copy()
    instance, smoothed = hardness.hidden_direction(law, d, 1), hardness.ornstein_uhlenbeck(law, 0.6)
    draws = floor("n Gaussian and n uniform draws", lambda: (rng.standard_normal(n), rng.random(n)))
    on_line = floor("SciPy's Gaussian density", partial(scipy.stats.norm.pdf, x))
    yield Entry("hardness.Law.sample", partial(law.sample, n, rng), draws)
    for method in law.pdf, law.logpdf, law.inlier_chance:
        yield Entry(f"hardness.Law.{method.__name__}", partial(method, x), on_line)
    ends = np.linspace(-3, 3, len(law.pieces.weights))
    cuts = floor("a Gaussian tail for each row and cut", lambda: scipy.special.ndtr(x[:, None] - ends))
    yield Entry("hardness.ornstein_uhlenbeck, and its density", partial(smoothed.pdf, x), cuts)

    rows = floor("n × d Gaussian draws", partial(rng.standard_normal, (n, d)))
    in_space = floor("SciPy's Gaussian density", partial(scipy.stats.multivariate_normal(np.zeros(d)).pdf, X))
    yield Entry("hardness.hidden_direction, and a sample", lambda: hardness.hidden_direction(law, d).sample(n), rows)
    drawn = floor("as many Gaussian draws as it needs", partial(rng.standard_normal, (_draws_of(instance, n), d)))
    yield Entry("hardness.StatOracle, on a law", partial(_oracle_on(instance, n), np.tanh), drawn)
    yield Entry("hardness.HiddenDirection.sample", partial(instance.sample, n, rng), rows)
    for method in instance.pdf, instance.logpdf, instance.good_rows:
        yield Entry(f"hardness.HiddenDirection.{method.__name__}", partial(method, X), in_space)

    count = round(20 * n**0.4)
    points = rng.standard_normal((count, 10 * d))
    pairs = floor("the directions' draws and Gram matrix", lambda: rng.standard_normal(points.shape) @ points.T)
    yield Entry("hardness.packing", partial(hardness.packing, count, 10 * d, rng), pairs)
    yield Entry("hardness.crowd", partial(hardness.crowd, 0.1, count, 10 * d, rng), pairs)
    crowd = hardness.crowd(0.1, 50, d, rng)
    yield Entry("hardness.Crowd.sample", partial(crowd.sample, n, rng), rows)
    each = floor("an exponential for each row and mean", lambda: np.exp(X @ crowd.means.T))
    yield Entry("hardness.Crowd.pdf", partial(crowd.pdf, X), each)


def _queries_and_tests(X, rng):
    (n, d), query = X.shape, np.tanh
    once = floor("the query on every row", lambda: query(X).mean(axis=0))
    twice = floor("the query on every row and on Gaussian ones", lambda: (query(X), query(rng.standard_normal((n, d)))))
    yield Entry("hardness.SampledOracle", lambda: hardness.SampledOracle(X, 1e-3, rng)(query), once)
    yield Entry("hardness.AdversarialOracle", lambda: hardness.AdversarialOracle(X, 1e-3, rng)(query), twice)

    def filtered():
        return hardness.query_filter(hardness.SampledOracle(X, 1e-3, 0), 0.1)

    passes = range(-(-filtered().queries // d))
    values = floor("one number for each row and query", lambda: [(X * 0.5).sum() for _ in passes])
    yield Entry("hardness.query_filter", filtered, values)

    def spectrum():
        return np.linalg.eigh(np.cov(X.T))

    mean = floor("the mean, with a check for NaN", lambda: (np.isfinite(X).all(), X.mean(axis=0)))
    covariance = floor("the covariance and its eigenvectors", spectrum)
    yield Entry("hardness.noiseless_mean_test", partial(hardness.noiseless_mean_test, X), mean)
    yield Entry("hardness.robust_mean_test", partial(hardness.robust_mean_test, X, rng=0), covariance)
    yield Entry("hardness.tolerant_mean_test", partial(hardness.tolerant_mean_test, X, 0.1, rng=0), covariance)

    def fourth_moments():
        left, right = np.triu_indices(d)
        products = X[: n // 2, left] * X[: n // 2, right]
        return products.T @ products

    moments = floor("the fourth moments of half the rows", fourth_moments)
    yield Entry("hardness.hermite_test", partial(hardness.hermite_test, X, 4, rng=0), moments)


def entries(size):
    (n, d, moments), rng = _SHAPES[size], np.random.default_rng(2027)
    law, X = hardness.shifted_mean(_EPS, moments), rng.standard_normal((n, d))
    X[: n // 15] += 6 / np.sqrt(d)
    yield from _laws(moments, d)
    yield from _series(law, d)
    yield from _densities(law, X, rng)
    yield from _queries_and_tests(X, rng)
