"""Ordinary clustering beside scikit-learn's EM, on random layouts, sizes, covariances and weights."""

import warnings

import numpy as np
from measure import table, timed
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import sosrobust as sr

warnings.filterwarnings("ignore", module="sklearn")
CASES, CLEARLY = 40, 0.05


def in_plane(x, y, d):
    return np.c_[x, y, np.zeros((len(x), d - 2))]


LAYOUTS = {
    "line": lambda k, d, rng: in_plane(np.arange(k), np.zeros(k), d),
    "grid": lambda k, d, rng: in_plane(*np.divmod(np.arange(k), np.ceil(k**0.5)), d),
    "ring": lambda k, d, rng: in_plane(*np.cos(np.arange(k) * 2 * np.pi / k + [[0], [np.pi / 2]]), d),
    "random": lambda k, d, rng: rng.standard_normal((k, d)),
    "pairs": lambda k, d, rng: 5 * rng.standard_normal((k, d))[np.arange(k) // 2] + rng.standard_normal((k, d)),
}


def drawn(layout, rng):
    """Good rows with their labels, and a fog of bad ones."""
    d, k = rng.choice([2, 5, 10, 20, 40, 70]), rng.choice([2, 3, 4, 6, 9, 12])
    count = min(rng.choice([8, 25, 80]) * max(d, 6) * k, 15_000)

    def rotation():
        return np.linalg.qr(rng.standard_normal((d, d)))[0]

    means, weights = LAYOUTS[layout](k, d, rng), rng.dirichlet(np.full(k, rng.choice([4, 100])))
    means = means * rng.choice([4, 6, 10]) / pdist(means).min() @ rotation()
    labels, noise = rng.choice(k, count, p=weights), rng.standard_normal((count, d))
    stretches = [np.exp(rng.uniform(-1, 0, (d, 1))) * rotation() for _ in range(k)]
    shapes = [[np.eye(d)] * k, stretches[:1] * k, stretches][rng.integers(3)]
    for j, shape in enumerate(shapes):
        noise[labels == j] @= shape
    good, share = means[labels] + noise, min(rng.choice([0, 0, 0.03, 0.08]), weights.min() / 2)
    return good, labels, good.mean(axis=0) + 2 * good.std(axis=0) * rng.standard_normal((int(share * count), d))


def compared(layout, seed):
    """Both adjusted Rand indices, and the ratio of the times."""
    good, labels, bad = drawn(layout, np.random.default_rng([list(LAYOUTS).index(layout), seed]))
    X, k = np.vstack([good, bad]), labels.max() + 1
    fit, ours = timed(lambda: sr.robust_mixture(X, k, 0.005 + len(bad) / len(X), rng=0))
    peer, theirs = timed(lambda: GaussianMixture(k, n_init=3, random_state=0).fit(X))
    found = fit.responsibilities(good).argmax(axis=1), peer.predict(good)
    return *(adjusted_rand_score(labels, guess) for guess in found), ours / theirs


def summary(layout):
    ours, theirs, ratios = np.transpose([compared(layout, seed) for seed in range(CASES)])
    better, worse = np.sum(ours > theirs + CLEARLY), np.sum(ours < theirs - CLEARLY)
    return layout, ours.mean(), theirs.mean(), better, worse, np.median(ratios)


if __name__ == "__main__":
    header = "layout", "robust_mixture", "scikit-learn, 3 starts", "better", "worse", "median time over scikit-learn's"
    table(f"Mean adjusted Rand index, {CASES} cases each", header, map(summary, LAYOUTS))
