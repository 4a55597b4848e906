"""Outlier scores and flags under a fitted Gaussian."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, fdtri

from sosrobust.arguments import check_share
from sosrobust.arrays import Floats
from sosrobust.estimators.filtering.detection.moment_tests import used_directions
from sosrobust.estimators.filtering.loop import Branch
from sosrobust.rows import Rows, whiten

FLAG_LEVEL = 0.001
# A row is off the subspace when it misses it by this share of a column's spread: well above the rank tolerance.
OFF_SUBSPACE = 1e-4


@dataclass(frozen=True)
class OutlierModel:
    """A fitted Gaussian, and the whitened directions in which the filter found outliers."""

    mean: Floats
    spreads: Floats
    whitener: Floats
    colouring: Floats
    directions: Floats
    mass: float

    @staticmethod
    def of(branch: Branch) -> "OutlierModel":
        """The model of a filter's final branch."""
        kept = branch.subset
        covariance, whitener = kept.covariance * kept.bessel, kept.whitener / kept.bessel**0.5
        directions, colouring = used_directions(branch, kept.isotropic), whitener @ covariance
        return OutlierModel(kept.mean, np.sqrt(covariance.diagonal()), whitener, colouring, directions, kept.mass)

    def _measure(self, rows: Rows) -> Floats:
        """For each row, its distance and its largest coordinate along the directions."""

        def of_block(block: Floats) -> Floats:
            points = whiten(block - self.mean, self.whitener)
            distances = np.sqrt(np.vecdot(points, points))
            if len(self.whitener) < len(self.mean):
                miss = np.abs(block - self.mean - points @ self.colouring)
                distances[(miss > OFF_SUBSPACE * self.spreads * np.maximum(distances, 1)[:, None]).any(axis=1)] = np.inf
            return np.column_stack([distances, np.abs(points @ self.directions.T).max(axis=1, initial=0)])

        with np.errstate(all="ignore"):
            return np.nan_to_num(rows.scores(of_block), nan=np.inf, posinf=np.inf).T

    def distances(self, rows: Rows) -> Floats:
        """Mahalanobis distances."""
        return self._measure(rows)[0]

    def outlyingness(self, rows: Rows, level: float) -> Floats:
        """Above 1 for an outlier. Half of `level` goes to the distance, and half to the directions."""
        level, rank = check_share(level, "level"), len(self.whitener)
        distances, along = self._measure(rows)
        spare = self.mass - rank
        if rank == 0 or spare < 1:
            return np.where(np.isinf(distances), np.inf, 0.0)
        # Hotelling's law of a new row's distance from a fitted Gaussian.
        farthest = rank * (self.mass - 1 / self.mass) / spare * fdtri(rank, spare, 1 - level / 2)
        widest = chdtri(1, level / 2 / max(len(self.directions), 1)) * (self.mass / spare) ** 2
        return np.maximum(distances / np.sqrt(farthest), along / np.sqrt(widest))
