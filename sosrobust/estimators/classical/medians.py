"""Medians. In d dimensions their error grows like eps·sqrt(d)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from sosrobust.arrays import Floats
from sosrobust.rows import as_rows, real_array

# Weiszfeld's iteration stops when a step is below this share of the median distance.
TOLERANCE, MAX_STEPS = 1e-10, 2000


def as_matrix(X: ArrayLike) -> Floats:
    """The validated rows, in memory."""
    rows = as_rows(X)
    return rows.take(slice(None))


def medians(rows: Floats) -> Floats:
    """Along the first axis. One partition of contiguous numbers is several times faster than numpy's own median."""
    parted, middle = rows.T.copy(), len(rows) // 2
    parted.partition(middle)
    return parted[..., middle] if len(rows) % 2 else parted[..., :middle].max(axis=-1) / 2 + parted[..., middle] / 2


def median_and_mad(values: ArrayLike) -> tuple[float, float]:
    """The median of some numbers, and their median absolute deviation scaled to estimate a Gaussian's deviation."""
    array = real_array(values, "values")
    column = as_matrix(array[:, None] if array.ndim == 1 else array[..., None])
    median = medians(column)
    return float(median[0]), float(medians(np.abs(column - median))[0] / ndtri(0.75))


def coordinate_median(X: ArrayLike) -> Floats:
    """The median of each column."""
    return medians(as_matrix(X))


def lengths(vectors: Floats) -> Floats:
    """The Euclidean length of each row, free of overflow."""
    with np.errstate(over="ignore"):
        found = np.sqrt(np.vecdot(vectors, vectors))
    if (extreme := (found > 1e150) | (found < 1e-150)).any():
        found[extreme] = np.hypot.reduce(np.abs(vectors[extreme]), axis=1)
    return found


def geometric_median(X: ArrayLike) -> Floats:
    """The point of least total distance to the rows, by Weiszfeld's iteration with Vardi and Zhang's step at a row."""
    rows = as_matrix(X)
    start = medians(rows)
    rows, point = rows - start, np.zeros_like(start)
    offsets, resolution = np.empty_like(rows), TOLERANCE * medians(lengths(rows))
    for _ in range(MAX_STEPS):
        distances = lengths(np.subtract(rows, point, out=offsets))
        pulls = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
        force, anchored = pulls @ offsets, len(rows) - np.count_nonzero(distances)
        if (strength := np.sqrt(force @ force)) <= anchored:
            break
        point += (step := (1 - anchored / strength) / pulls.sum() * force)
        if np.abs(step).max() <= resolution:
            break
    return start + point
