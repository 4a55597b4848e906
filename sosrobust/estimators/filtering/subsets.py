"""Weighted subsets of the rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosrobust.arrays import Floats, Integers
from sosrobust.errors import InputError
from sosrobust.estimators.filtering.positions import Position, scatter
from sosrobust.rows import Rows, weighted_mean, whiten
from sosrobust.whitening import whitener_of

# Columns whose scales differ by more than this factor from the median one count as differing by this factor.
UNLIKE_UNITS = 1e3


@dataclass(frozen=True)
class Frame:
    """The rows, with a rough centre and column scales. `metric` is the whitener of a known covariance, if any.

    `lattice` has a row for each column of rounded numbers: the move from one of its values to the next. `units` is
    for rows that are no longer in the data's own columns: see `units_under`.
    """

    rows: Rows
    pivot: Floats
    scales: Floats
    metric: Floats | None
    lattice: Floats | None = None
    units: Floats | None = None

    @staticmethod
    def plain(rows: Rows, metric: Floats | None, lattice: Floats, units: Floats | None) -> Frame:
        """The frame of rows that are already about the origin, and of moderate size."""
        return Frame(rows, np.zeros(rows.dimension), np.ones(rows.dimension), metric, lattice, units)

    def lattice_under(self, whitener: Floats) -> Floats:
        """The lattice of the whitened rows."""
        return np.empty((0, len(whitener))) if self.lattice is None else whiten(self.lattice, whitener)

    def units_under(self, whitener: Floats) -> Floats:
        """The whitened moves by one unit along each column: shape (2, columns, rank).

        In the first set, a column's unit is its scale. In the second, the columns share a unit, as they were given.
        """
        if self.units is not None:
            return whiten(self.units, whitener)
        shared = np.sort(self.scales)[len(self.scales) // 2]
        with np.errstate(over="ignore"):
            ratios = np.clip(shared / self.scales, 1 / UNLIKE_UNITS, UNLIKE_UNITS)
        return np.array([ratios**0, ratios])[..., None] * (whitener * self.scales).T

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
        lattice, units = self.frame.lattice_under(whitener), self.frame.units_under(whitener)
        return Position(points, self.weights, whitener, lattice, units)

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
