"""The refinement on one score: find the inliers' law beneath the histogram, and take away what stands above it.

Added rows can only raise a histogram, so the inliers lie beneath it everywhere. Scaling each bin down to their law,
rather than cutting a tail, leaves rows whose law along the score is the inliers' own: nothing is truncated.
"""

import numpy as np

from sosrobust.arrays import Floats, Mask
from sosrobust.estimators.filtering.scores import laws
from sosrobust.estimators.filtering.scores.gaussian_profile import MOST_BUMPS, gaussian_inliers
from sosrobust.estimators.filtering.scores.histogram import SIGNIFICANT, Histogram, runs
from sosrobust.estimators.filtering.scores.suspect import Suspect

# A bin whose rows are inliers with less than this probability is dropped whole.
NEGLIGIBLE = 0.05
# A search can move this many rows into a tail per squared standard error of its luck: a few per column.
LUCKY_ROWS = 4
# A tail that flattens is told by a lenient bound, and then scaled down to a close one. These are the arguments of
# `falling_tails` for each, tuned on clean skewed laws and random attacks.
LENIENT_TAILS, CLOSE_TAILS = (2.0, 0.5, 6.0), (1.2, 0, 8.0)
# The close bound follows the noise downward, so a bin must hold this many times as much to lose any.
CLEARLY_ABOVE = 1.5
# Two groups are halves when each has this share of the weight, and the valley between has that share of their density.
HALF, DEEP_VALLEY = 0.4, 0.2


def inlier_shares(suspect: Suspect, allowance: float, gaussian: bool) -> Floats | None:
    """For each row, the share of inliers at its score; None when nothing stands out.

    At most `allowance` of the weight is taken. The inliers are taken for Gaussian if that is assumed, if no law of any
    shape may have this much variance, or if the histogram says so. Otherwise only bumps and plateaus in the tails go.
    """
    if allowance < 1 or (histogram := suspect.histogram) is None:
        return None
    significant, gaussian = SIGNIFICANT + suspect.luck, gaussian or suspect.breaks_variance_bound
    bumps = histogram.bumps(significant)
    telling = bumps.any() or suspect.direction is not None  # inliers of any shape give other scores odd tails
    if not gaussian and (runs(bumps) > MOST_BUMPS or not telling):
        return None

    # Noise may put a surplus a little over the allowance. It is then taken in part.
    most = min(allowance + 2 * allowance**0.5, suspect.ranking.mass / 2)
    inliers = gaussian_inliers(suspect, histogram, most, gaussian, bumpy=bool(bumps.any()))
    if inliers is None and telling:
        inliers = _regular_inliers(histogram, bumps, most, significant - 1)  # the lenient bound adds its own errors
    if inliers is None and bumps.any():
        inliers = _heavier_half(histogram, most)
    if inliers is None:
        return None
    lost = 1 - inliers / np.maximum(histogram.counts, 1e-300)
    lost[lost > 1 - NEGLIGIBLE] = 1
    if (taken := float(histogram.counts @ lost)) <= LUCKY_ROWS * suspect.luck**2:
        return None
    return 1 - (lost * min(1, allowance / taken))[histogram.bins(suspect.scores)]


def _regular_inliers(histogram: Histogram, bumps: Mask, allowance: float, significant: float) -> Floats | None:
    """The counts without the bumps and plateaus in the tails, for inliers of any shape."""
    evident = bumps | histogram.surplus(laws.falling_tails(histogram, *LENIENT_TAILS), significant)
    if not evident.any():
        return None
    expected = laws.falling_tails(histogram, *CLOSE_TAILS)
    surplus = histogram.surplus(expected, significant, evident) & (histogram.counts > CLEARLY_ABOVE * expected)
    # If some bumps are bad, all may be. Inliers with modes of their own must not lose one of them.
    doubtful = (histogram.counts - expected)[surplus].sum() + histogram.counts[bumps & ~surplus].sum()
    return np.where(surplus, expected, histogram.counts) if surplus.any() and doubtful <= allowance else None


def _heavier_half(histogram: Histogram, allowance: float) -> Floats | None:
    """The counts without the lighter of two halves. No fit is accurate enough to tell which that is."""
    place, depth = histogram.valley(HALF * histogram.counts.sum())
    bins = np.arange(len(histogram.counts))
    lighter = bins < place if histogram.counts[:place].sum() < histogram.counts[place + 1 :].sum() else bins > place
    return histogram.counts * ~lighter if depth < DEEP_VALLEY and histogram.counts @ lighter <= allowance else None
