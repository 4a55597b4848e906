"""Whether a histogram is a Gaussian plus bad rows, rather than a skewed or heavy-tailed law.

Any Gaussian that lies beneath the histogram with mass 1 - eps has its mean within O(eps) of Gaussian inliers'.
"""

import numpy as np

from sosrobust.arrays import Floats
from sosrobust.estimators.filtering.scores import laws
from sosrobust.estimators.filtering.scores.histogram import SIGNIFICANT, Histogram, runs
from sosrobust.estimators.filtering.scores.suspect import Suspect

# A histogram that a Gaussian gives with less than this chance, luck aside, is worth a fit.
CHANCE = 1e-4
# A surplus with no bump moves the mean only if the histogram leans, by this many standard errors.
LEAST_LEAN = 1.5
# Where more than this share may be bad, the inliers may be just one side of the histogram.
ONE_SIDE = 0.2
# More bumps than this may be the teeth of a discrete variable.
MOST_BUMPS = 2
# A surplus with no bump may be the inliers' own tail. Above this share of the weight, it is taken to be.
SMOOTH_SHARE = 0.2
# Nor is it trusted if it reaches the bins this near the fit's peak, where nothing then anchors the fit.
PEAK = 0.95
# The inliers count as not Gaussian when a unimodal law leaves less than this share of the Gaussian fit's surplus.
UNIMODAL_SHARE = 0.3
# That spares even inliers that were assumed Gaussian, unless this share of the rows taken would be bad.
MOSTLY_BAD = 0.6


def gaussian_inliers(
    suspect: Suspect, histogram: Histogram, allowance: float, assumed: bool, bumpy: bool
) -> Floats | None:
    """The counts without what stands above a Gaussian; None if that is nothing, too much, or the inliers' own."""
    if not (bumpy or _is_worth_a_fit(histogram, suspect.luck, assumed)):
        return None
    mass = suspect.ranking.mass
    parameters = laws.gaussian_beneath(histogram, allowance > ONE_SIDE * mass, suspect.most_mean, suspect.most_variance)
    if parameters is None:
        return None
    expected = laws.counts_of(histogram, parameters)
    surplus, misfit = histogram.surplus(expected, SIGNIFICANT + suspect.luck), histogram.misfit(expected)
    if not surplus.any() or misfit > allowance:
        return None

    if assumed:
        lost = (histogram.counts - expected)[surplus]
        mostly_bad = lost @ (lost / histogram.counts[surplus]) > MOSTLY_BAD * lost.sum()
        settled = bumpy or mostly_bad or suspect.breaks_variance_bound
    else:
        may_be_a_tail = not bumpy and (misfit > SMOOTH_SHARE * mass or surplus[expected > PEAK * expected.max()].any())
        may_be_discrete = runs(surplus) > MOST_BUMPS or histogram.widths.min() > 1
        if may_be_a_tail or may_be_discrete:
            return None
        settled = False
    rivals = () if settled else laws.unimodal_beneath(histogram, parameters)
    if any(histogram.misfit(rival) < UNIMODAL_SHARE * misfit for rival in rivals):
        return None
    return np.where(surplus, expected, histogram.counts)


def _is_worth_a_fit(histogram: Histogram, luck: float, assumed: bool) -> bool:
    """Whether the histogram departs from its own Gaussian. A fit from beneath leaves a surplus even where not."""
    odd = np.tanh(histogram.middles / 2) ** 3
    if not assumed and (histogram.counts @ odd) ** 2 <= LEAST_LEAN**2 * (histogram.counts @ odd**2):
        return False
    matched = laws.matched_gaussian(histogram)
    return bool(histogram.surplus(matched, SIGNIFICANT + luck).any()) or (
        assumed and histogram.chance(matched, luck) < CHANCE
    )
