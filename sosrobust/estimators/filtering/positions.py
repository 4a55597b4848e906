"""A subset of the rows in standard position: centred, whitened and in float32, as the tests want it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from sosrobust.arrays import Floats
from sosrobust.krylov import top_eigenpairs
from sosrobust.polynomials.sphere import unit
from sosrobust.rows import Rows, sample_indices, whiten

# The most directions that one alarm points at. Later rounds find any others.
MOST_DIRECTIONS = 24
# Above this dimension, so many block Krylov steps beat a full eigendecomposition.
KRYLOV_DIMENSION, KRYLOV_STEPS = 300, 9
# Groups that a search misses are usually far apart, and then show along one of this many principal axes.
LEADING_AXES = 3
# Half the width of the narrowest bins, in deviations.
COARSE_STEP = 0.05
# Searches run on at most this many numbers: 128 MB in float32.
SEARCHED_NUMBERS = 1 << 25

Found = TypeVar("Found")


@dataclass(frozen=True)
class Position:
    """A subset's rows as points W(x - mean), in float32, with their weights.

    `lattice` is the frame's, under W. So are the `units` of an isotropic position.
    """

    points: Rows
    weights: Floats
    whitener: Floats
    lattice: Floats
    units: Floats | None = None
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
    def principal_axes(self) -> Floats:
        """For each set of units, the axes of the points' spread, widest first: shape (sets, dimension, dimension).

        Their lengths are in proportion to those spreads. Unlike all else here, they are not affine equivariant.
        """
        if self.units is None:
            return np.empty((0, self.dimension, self.dimension))
        precisions, axes = np.linalg.eigh(self.units.mT @ self.units)
        precisions = np.maximum(precisions, np.finfo(float).eps * precisions[:, -1:])
        return axes.mT * np.sqrt(precisions[:, :1] / precisions)[..., None]

    def leading_axes(self) -> Floats:
        """The first few principal axes in each set of units, as unit rows."""
        return unit(self.principal_axes[:, :LEADING_AXES].reshape(-1, self.dimension))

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


def __getattr__(name: str) -> type:
    """Results pickled by 0.1.0 look for these two classes here."""
    if name not in ("Frame", "Subset"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("sosrobust.estimators.filtering.subsets"), name)
