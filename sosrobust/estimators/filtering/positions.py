"""Weighted subsets of the rows, and their standard positions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from sosrobust.arrays import Floats, Integers
from sosrobust.errors import InputError
from sosrobust.krylov import top_eigenpairs
from sosrobust.polynomials.sphere import unit
from sosrobust.rows import Rows, sample_indices, weighted_mean, whiten
from sosrobust.whitening import whitener_of

# The most directions that one alarm points at. Later rounds find any others.
MOST_DIRECTIONS = 24
# Above this dimension, so many block Krylov steps beat a full eigendecomposition.
KRYLOV_DIMENSION, KRYLOV_STEPS = 300, 9
# Half the width of the narrowest bins, in deviations.
COARSE_STEP = 0.05
# Searches run on at most this many numbers: 128 MB in float32.
SEARCHED_NUMBERS = 1 << 25

Found = TypeVar("Found")


@dataclass(frozen=True)
class Position:
    """A subset's rows as points W(x - mean), in float32, with their weights. `lattice` is the frame's, under W."""

    points: Rows
    weights: Floats
    whitener: Floats
    lattice: Floats
    _found: dict[object, Any] = field(default_factory=dict, init=False)

    @property
    def dimension(self) -> int:
        """The rank of the metric."""
        return self.points.dimension

    @cached_property
    def mass(self) -> float:
        """The total weight."""
        return float(self.weights.sum())

    @cached_property
    def coarse_columns(self) -> int:
        """How many columns are rounded to steps that a histogram could see."""
        return int(np.sum(np.abs(self.lattice).max(axis=1, initial=0) > COARSE_STEP))

    @cached_property
    def covariance(self) -> Floats:
        """The points' covariance."""
        return self.points.sum(scatter, self.weights) / self.mass

    @cached_property
    def top_variances(self) -> tuple[Floats, Floats]:
        """The largest eigenvalues of the covariance, with their directions as rows."""
        if self.dimension > KRYLOV_DIMENSION:
            start = np.random.default_rng(0).standard_normal((MOST_DIRECTIONS // 2, self.dimension))
            return top_eigenpairs(self.covariance.__rmatmul__, start, KRYLOV_STEPS, len(start))
        values, vectors = np.linalg.eigh(self.covariance)
        return values[::-1][:MOST_DIRECTIONS], vectors.T[::-1][:MOST_DIRECTIONS]

    @cached_property
    def squared_norms(self) -> Floats:
        """Each point's squared length."""
        return self.points.scores(lambda block: np.vecdot(block, block))

    def searched(self, search: Callable[[Position, np.random.Generator], Found], rng: np.random.Generator) -> Found:
        """What a search finds here. It runs once, however many tests ask."""
        if search not in self._found:
            self._found[search] = search(self, rng)
        return self._found[search]

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """At most `size` of the points, with their weights."""
        chosen = sample_indices(self.points.count, size, rng)
        return self.points.take(chosen), self.weights[chosen]

    def thinned(self, rng: np.random.Generator) -> Position:
        """The position on as many rows as stay in memory, for a search that makes many passes."""
        chosen = sample_indices(self.points.count, SEARCHED_NUMBERS // max(self.dimension, 1), rng)
        if len(chosen) == self.points.count:
            return self
        points = self.points.subset(chosen).mapped(np.asarray, self.dimension)
        return replace(self, points=points, weights=self.weights[chosen])

    def project(self, directions: Floats) -> Floats:
        """The points along each direction: shape (directions, points)."""
        columns = directions.T.astype(np.float32)
        return self.points.scores(lambda block: block @ columns).T

    def mean(self, weights: Floats) -> Floats:
        """The mean point under other weights."""
        return self.points.sum(lambda block, w: w @ block, weights.astype(np.float32)) / weights.sum()

    def in_columns(self, direction: Floats) -> Floats:
        """The unit vector u in the data's own columns with <u, x> proportional to <direction, W x>."""
        vector = whiten(direction, self.whitener.T)
        return unit(vector[None] / np.abs(vector).max())[0] if vector.any() else vector

    def from_columns(self, vectors: Floats) -> Floats:
        """The inverse of `in_columns` for each row, up to scale and within the subspace of the points."""
        if self.whitener.ndim == 1:
            return vectors / self.whitener
        sizes = np.abs(self.whitener).max(axis=0)
        sizes[sizes == 0] = np.inf
        return np.linalg.lstsq((self.whitener / sizes).T, (vectors / sizes).T)[0].T


def scatter(block: Floats, weights: Floats) -> Floats:
    """sum_i w_i x_i x_iᵀ."""
    scaled = block if (weights == 1).all() else block * np.sqrt(weights).astype(block.dtype)[:, None]
    return scaled.T @ scaled


@dataclass(frozen=True)
class Frame:
    """The rows, with a rough centre and column scales. `metric` is the whitener of a known covariance, if any.

    `lattice` has a row for each column of rounded numbers: the move from one of its values to the next.
    """

    rows: Rows
    pivot: Floats
    scales: Floats
    metric: Floats | None
    lattice: Floats | None = None

    @staticmethod
    def plain(rows: Rows, metric: Floats | None, lattice: Floats) -> Frame:
        """The frame of rows that are already about the origin, and of moderate size."""
        return Frame(rows, np.zeros(rows.dimension), np.ones(rows.dimension), metric, lattice)

    def lattice_under(self, whitener: Floats) -> Floats:
        """The lattice of the whitened rows."""
        return np.empty((0, len(whitener))) if self.lattice is None else whiten(self.lattice, whitener)

    @cached_property
    def standardised(self) -> Rows:
        """The rows about the pivot, in the known metric or else in column scales. Absurd rows may be infinite."""
        pivot, metric = self.pivot, 1 / self.scales if self.metric is None else self.metric

        def standardise(block: Floats) -> Floats:
            with np.errstate(all="ignore"):
                return whiten(block - pivot, metric).astype(np.float32)

        return self.rows.mapped(standardise, self.rows.dimension)


@dataclass(frozen=True)
class Subset:
    """The rows that still have weight, by ascending index."""

    frame: Frame
    indices: Integers
    weights: Floats

    def reweighted(self, factors: Floats) -> Subset:
        """The subset with each weight multiplied by a factor in [0, 1]."""
        weights = self.weights * factors
        return Subset(self.frame, self.indices[weights > 0], weights[weights > 0])

    def part(self, places: Integers) -> Subset:
        """The rows at these ascending places in the subset."""
        return Subset(self.frame, self.indices[places], self.weights[places])

    @cached_property
    def mass(self) -> float:
        """The total weight."""
        return float(self.weights.sum())

    @cached_property
    def rows(self) -> Rows:
        """The subset's own rows."""
        return self.frame.rows.subset(self.indices)

    def forget(self) -> None:
        """Free the cached copies of the rows."""
        for name in "isotropic", "position":
            vars(self).pop(name, None)

    def all_weights(self) -> Floats:
        """The weight of every row of the data."""
        weights = np.zeros(self.frame.rows.count)
        weights[self.indices] = self.weights
        return weights

    @cached_property
    def mean(self) -> Floats:
        """The weighted mean, in float64."""
        return weighted_mean(self.rows, self.weights)

    @cached_property
    def _scaled_covariance(self) -> Floats:
        mean, scales = self.mean, self.frame.scales
        with np.errstate(all="ignore"):
            total = self.rows.sum(lambda block, w: scatter((block - mean) / scales, w), self.weights)
        return _finite(total / self.mass)

    @property
    def covariance(self) -> Floats:
        """The weighted covariance, without Bessel's correction."""
        with np.errstate(all="ignore"):
            return _finite(self._scaled_covariance * self.frame.scales * self.frame.scales[:, None])

    @property
    def bessel(self) -> float:
        """The factor that makes `covariance` unbiased."""
        return self.mass / (self.mass - 1) if self.mass >= 2 else 1.0

    @cached_property
    def whitener(self) -> Floats:
        """The whitener of the subset's own covariance, of shape (rank, d)."""
        return whitener_of(self._scaled_covariance) / self.frame.scales

    @cached_property
    def isotropic(self) -> Position:
        """The subset whitened by its own covariance, within the subspace that it spans."""
        mean, whitener = self.mean, self.whitener
        points = self.rows.mapped(lambda block: whiten(block - mean, whitener), len(whitener))
        return Position(points, self.weights, whitener, self.frame.lattice_under(whitener))

    @cached_property
    def position(self) -> Position:
        """The subset in the known metric, or else isotropic."""
        if self.frame.metric is None:
            return self.isotropic
        chosen = self.frame.standardised.subset(self.indices)
        offset = chosen.sum(lambda block, w: w @ block, self.weights.astype(np.float32)) / self.mass
        points = chosen.mapped(lambda block: block - offset.astype(np.float32), chosen.dimension)
        return Position(points, self.weights, self.frame.metric, self.frame.lattice_under(self.frame.metric))


def _finite(covariance: Floats) -> Floats:
    if not np.isfinite(covariance).all():
        raise InputError("The covariance of the kept rows overflows float64. Rescale the data, or raise eps.")
    return covariance
