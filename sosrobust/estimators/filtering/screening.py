"""The first pass: find a rough centre, and drop the rows so remote that they would swamp the arithmetic."""

import numpy as np

from sosrobust.arrays import Floats
from sosrobust.errors import InputError
from sosrobust.estimators.filtering.budget import plausible, removable
from sosrobust.estimators.filtering.scores.cuts import Tails
from sosrobust.estimators.filtering.scores.ranking import Ranking
from sosrobust.estimators.filtering.subsets import Frame, Subset
from sosrobust.estimators.rounded import lattice_of
from sosrobust.rows import Rows, sample_indices

# A row this many times farther than the bulk is dropped unseen. The filter would drop it too, so equivariance holds.
ABSURD = 1e4
# With this few rows per column, an equivariant test can hardly tell rows apart, so the columns' own scales also decide.
WIDE = 2
# A sample of MEDIAN_SAFETY / (1/2 - eps)² rows has a good majority, except with probability e^(-2 MEDIAN_SAFETY).
MEDIAN_SAFETY = 16
# A sample of this size shows a column that is rounded to 0.02 deviations.
LEAST_SAMPLE = 512
# Rows whose median distance is this many times what the covariance bound allows contradict that bound.
CONTRADICTION = 100


def screened(rows: Rows, eps: float, rng: np.random.Generator, metric: Floats | None = None) -> Subset:
    """Where every filter starts."""
    return _without_absurd(_frame_of(rows, eps, metric, rng), eps)


def _frame_of(rows: Rows, eps: float, metric: Floats | None, rng: np.random.Generator) -> Frame:
    """Coordinate-wise medians and scales, from a sample of the rows."""
    size = min(rows.count, max(LEAST_SAMPLE, int(MEDIAN_SAFETY / (0.5 - eps) ** 2)))
    sample = rows.take(sample_indices(rows.count, size, rng))
    ranked = np.sort(sample, axis=0)
    pivot = ranked[size // 2]
    with np.errstate(over="ignore"):
        deviations = np.sort(np.abs(sample - pivot), axis=0)
    ties = (deviations == 0).sum(axis=0)
    scales = deviations[(ties + size - 1) // 2, np.arange(rows.dimension)]  # the median among the non-zero ones
    return Frame(rows, pivot, np.where(scales > np.finfo(float).tiny, scales, 1.0), metric, lattice_of(ranked))


def _without_absurd(frame: Frame, eps: float) -> Subset:
    """All rows but the absurd ones, of which there are no more than the filter may take."""
    count, dimension, most = frame.rows.count, frame.rows.dimension, removable(eps)
    with np.errstate(all="ignore"):
        distances = np.sqrt(frame.standardised.scores(lambda block: np.vecdot(block, block)).astype(np.float64))
    distances[np.isnan(distances)] = np.inf
    places = [count - 1 - int(share * count) for share in (most, plausible(eps, count))]
    inner, outer = np.partition(distances, places)[places]
    bulk = inner or outer  # beside rows that all tie, any other is infinitely far, so only about eps of them may go
    spread = max(np.median(distances) / CONTRADICTION, bulk / ABSURD) / np.sqrt(dimension)
    if frame.metric is not None and spread > 1:
        raise InputError(
            "The rows spread far more than `covariance` allows, even without the farthest ones. "
            "Give it in the data's squared units, raise eps, or leave it out."
        )
    indices = np.flatnonzero(distances <= bulk * ABSURD)
    if frame.metric is None and count <= WIDE * (dimension + 1) and np.isfinite(bulk):
        room = len(indices) - (1 - most) * count
        if cut := Tails(Ranking.of(distances[indices], np.ones(len(indices)))).best(1, room, count / 2, gap=0)[0]:
            indices = indices[~cut.rows(distances[indices])]
    return Subset(frame, indices, np.ones(len(indices)))
