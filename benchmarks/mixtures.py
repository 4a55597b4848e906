"""Mixtures: an ablation of the steps, the least separation recovered, and time beside scikit-learn."""

import warnings
from types import SimpleNamespace

import numpy as np
from measure import table, timed, with_peak_memory
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

import sosrobust as sr
from sosrobust.datasets import mixture
from sosrobust.estimators.mixtures import Mixture, total_variation
from sosrobust.estimators.mixtures.comparison import tournament
from sosrobust.estimators.mixtures.em import Problem
from sosrobust.rows import as_rows

warnings.filterwarnings("ignore", module="sklearn")
EPS = 0.05
CASES = {
    "3 pancakes": lambda: mixture(
        20_000, 15, 3, EPS, "pancakes", "shift", separation=15, distance=8, clusters=3, rng=0
    ),
    "5 pancakes": lambda: mixture(30_000, 30, 5, EPS, "pancakes", "shift", separation=15, distance=8, rng=0),
    "same means": lambda: mixture(
        20_000, 16, 2, EPS, "same means", "shell", separation=10, distance=8, imbalance=2, rng=0
    ),
    "overlapping": lambda: mixture(
        40_000, 8, 2, EPS, "overlapping", "shift", distance=9, clusters=4, imbalance=1.5, rng=0
    ),
    "ellipsoids": lambda: mixture(30_000, 12, 4, EPS, "ellipsoids", "fog", imbalance=7, rng=0),
    "spherical": lambda: mixture(20_000, 20, 8, EPS, "spherical", "fog", separation=6, rng=0),
}


def from_sklearn(model):
    covariances = model.covariances_
    if covariances.ndim == 1:
        covariances = np.multiply.outer(covariances, np.eye(model.means_.shape[1]))
    return SimpleNamespace(weights=model.weights_, means=model.means_, covariances=covariances)


def oracle(sample, covariance_type="full"):
    """EM on the good rows, from the true parameters."""
    truth = sample.truth
    precisions = np.linalg.inv(truth.covariances)
    start = {"weights_init": truth.weights, "means_init": truth.means}
    start["precisions_init"] = precisions if covariance_type == "full" else precisions[:, 0, 0]
    model = GaussianMixture(len(truth), covariance_type=covariance_type, init_params="random", tol=1e-5, **start)
    return from_sklearn(model.fit(sample.X[sample.labels >= 0]))


def clustering_alone(X, k):
    labels = sr.partial_cluster(X, k, EPS, rng=0).labels
    fits = [sr.robust_gaussian(X[labels == part], EPS, rng=0) for part in range(labels.max() + 1)]
    sizes = np.bincount(labels[labels >= 0])
    return Mixture.of(sizes / sizes.sum(), [fit.mean for fit in fits], [fit.covariance for fit in fits])


def decomposition_alone(X, k):
    found = sr.mixtures.robust_hermite_tensors(X, EPS, 6, rng=0)
    points = as_rows((X - found.mean) @ found.whitener.T)
    best = tournament(
        sr.mixtures.decompose(found.tensors, k, rng=0)[:5], points, found.weights, np.random.default_rng(0)
    )[0]
    return best.mapped(np.linalg.inv(found.whitener), found.mean)


def restarted_em(X, k, spherical):
    """The same filter and the same robust EM, from ten random starts."""
    found, rng = sr.mixtures.robust_hermite_tensors(X, EPS, 1, rng=0), np.random.default_rng(0)
    d = X.shape[1]
    whitener = np.eye(d) / X[found.weights > 0].std(axis=0).mean() if spherical else found.whitener
    points = (X - found.mean) @ whitener.T
    problem = Problem(as_rows(points), found.weights, EPS, spherical, np.empty((0, points.shape[1])))
    starts = (
        Mixture(np.full(k, 1 / k), rng.choice(points[found.weights > 0], k), np.array([np.eye(d)] * k))
        for _ in range(10)
    )
    best = max(map(problem.polish, starts), key=lambda fit: fit.score)
    return best.mixture.mapped(np.linalg.inv(whitener), found.mean)


def ablation():
    for name, make in CASES.items():
        sample, kind = make(), "spherical" if name == "spherical" else "full"
        X, k = sample.X, len(sample.truth)
        whole, ours = timed(lambda X=X, k=k, kind=kind: sr.robust_mixture(X, k, EPS, kind, rng=0), 2)
        peer, theirs = timed(
            lambda X=X, k=k, kind=kind: GaussianMixture(k, covariance_type=kind, n_init=10, random_state=0).fit(X)
        )
        alone = {"overlapping": decomposition_alone, "ellipsoids": None, "spherical": None}.get(name, clustering_alone)
        fits = (
            oracle(sample, kind),
            whole,
            alone and alone(X, k),
            restarted_em(X, k, kind == "spherical"),
            from_sklearn(peer),
        )
        yield (
            name,
            *(f"{total_variation(fit, sample.truth, rng=0):.3f}" if fit else "" for fit in fits),
            ours,
            theirs / ours,
        )


def is_recovered(means, truth):
    distances = np.linalg.norm(means[:, None] - truth.means, axis=2)
    return distances[linear_sum_assignment(distances)].max() < 1


def least_separation():
    """Going down from 10, the last separation at which every mean is found to within one deviation."""
    methods = (
        lambda X, k: sr.robust_mixture(X, k, EPS, "spherical", rng=0).means,
        lambda X, k: KMeans(k, n_init=10, random_state=0).fit(X).cluster_centers_,
        lambda X, k: GaussianMixture(k, covariance_type="spherical", n_init=3, random_state=0).fit(X).means_,
    )
    for k in 4, 8, 16, 32, 64:
        cells = []
        for bad in 0, EPS:
            for method in methods:
                least = "above 10"
                for separation in 10, 7, 5, 4, 3, 2:
                    sample = mixture(300 * k + 2000, 20, k, bad, "spherical", "fog", separation=separation, rng=k)
                    if not is_recovered(method(sample.X, k), sample.truth):
                        break
                    least = separation
                cells.append(least)
        yield k, *cells


def large():
    sample = mixture(100_000, 50, 10, EPS, "ellipsoids", "fog", separation=10, imbalance=2, rng=0)
    fit, seconds = timed(lambda: sr.robust_mixture(sample.X, 10, EPS, rng=0))
    return total_variation(fit, sample.truth, rng=0), total_variation(oracle(sample), sample.truth, rng=0), seconds


if __name__ == "__main__":
    names = "oracle", "robust_mixture", "one step, no EM", "robust EM, 10 starts", "scikit-learn, 10 starts"
    table("Total variation from the truth", ["case", *names, "seconds", "times faster than scikit-learn"], ablation())
    names = [f"{name}, {rows}" for rows in ("clean", "5% fog") for name in ("ours", "k-means++", "EM")]
    table("Least separation recovered, d = 20", ["k", *names], least_separation())
    figures, peak = with_peak_memory(large)
    table("k = 10, 100,000 × 50", ["total variation", "the oracle's", "seconds", "peak GB"], [[*figures, peak]])
