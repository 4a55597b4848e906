"""The recursive estimator of Lai, Rao and Vempala (Agnostic estimation of mean and covariance, 2016)."""

import numpy as np
from numpy.typing import ArrayLike

from sosrobust.arrays import Floats
from sosrobust.estimators.classical.medians import as_matrix, lengths, medians

# The damping scale, in units of the median squared distance, which estimates the trace of the covariance.
DAMPING = 1.0


def lai_rao_vempala(X: ArrayLike) -> Floats:
    """The mean of roughly spherical Gaussian inliers, with error growing like sqrt(log d).

    Damp the far rows. Bad rows can then move the mean only in the half of the directions with most variance. Take the
    weighted mean in the other half, and recurse on that one.
    """
    return _estimate(as_matrix(X))


def _estimate(rows: Floats) -> Floats:
    median = medians(rows)
    rows = rows - median
    distances = lengths(rows)
    scale = medians(distances)
    if rows.shape[1] == 1 or scale == 0:
        return median
    weights = np.exp(-(np.minimum(distances / scale, 1e3) ** 2) / DAMPING)
    roots = np.sqrt(weights / weights.sum())
    damped = rows * (roots / scale)[:, None]
    mean = roots @ damped
    axes = np.linalg.eigh(damped.T @ damped - np.outer(mean, mean))[1]
    calm, wide = np.split(axes, [len(axes) // 2], axis=1)
    return median + calm @ (scale * mean @ calm) + wide @ _estimate(rows @ wide)
