"""The rows that the sweep's entries share, and the peers' fits of them."""

import warnings
from typing import NamedTuple

from entries import peer
from sklearn.cluster import KMeans
from sklearn.covariance import MinCovDet
from sklearn.mixture import GaussianMixture

from sosrobust.datasets import huber, list_contamination, mixture

warnings.filterwarnings("ignore", module="sklearn")
EPS, ALPHA, K = 0.07, 0.15, 3


class Size(NamedTuple):
    rows: int
    columns: int

    def __str__(self):
        return f"{self.rows:,} × {self.columns}"


SIZES = Size(100, 5), Size(7000, 17), Size(70_000, 17)


def majority(size):
    """Good rows, and three shifted clusters."""
    return huber(*size, EPS, "shift", distance=6, clusters=3, rng=11).X


def minority(size):
    """Good rows among decoys."""
    return list_contamination(*size, ALPHA, "decoys", distance=9, rng=12).X


def mixed(size, shape="ellipsoids"):
    """A mixture in fog."""
    return mixture(*size, K, EPS, shape, distance=5, rng=13).X


def min_cov_det(X):
    return peer("MinCovDet", lambda: MinCovDet(random_state=0).fit(X))


def k_means(X):
    return peer("k-means, 10 starts", lambda: KMeans(round(2 / ALPHA), n_init=10, random_state=0).fit(X))


def em(X, kind="full"):
    return peer("EM, 10 starts", lambda: GaussianMixture(K, covariance_type=kind, n_init=10, random_state=0).fit(X))
