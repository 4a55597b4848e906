"""Whether a histogram is a Gaussian plus bad rows, rather than a skewed or heavy-tailed law.

Any Gaussian that lies beneath the histogram with mass 1 - eps has its mean within O(eps) of Gaussian inliers'.
"""

import numpy as np
from scipy.special import chdtri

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
# Numbers rounded to this share of their spread fill too few bins to tell a Gaussian from a skewed law.
COARSE = 0.4
# A surplus with no bump may be the inliers' own tail. Above this share of the weight, it is taken to be.
SMOOTH_SHARE = 0.2
# Nor is it trusted if it reaches the bins this near the fit's peak, where nothing then anchors the fit.
PEAK = 0.95
# The inliers count as not Gaussian when a unimodal law leaves less than the first share of a Gaussian's deviance, or
# less than the second of the surplus above the Gaussian beneath.
UNEXPLAINED, UNIMODAL_SHARE = 0.05, 0.3
# A deviance this unlikely speaks against that law, however much worse a Gaussian's is.
POOR_FIT = 0.01
# Unless this share of the rows in a smooth surplus would be bad, only the assumption of a Gaussian lets it go, and
# even then a unimodal law may speak against it.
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

    lost = (histogram.counts - expected)[surplus]
    mostly_bad = lost @ (lost / histogram.counts[surplus]) > MOSTLY_BAD * lost.sum()
    if not assumed:
        is_anchored = misfit <= SMOOTH_SHARE * mass and not surplus[expected > PEAK * expected.max()].any()
        may_be_discrete = runs(surplus) > MOST_BUMPS or suspect.step > COARSE * histogram.spread
        if may_be_discrete or not (bumpy or (mostly_bad and is_anchored)):
            return None
    settled = assumed and (bumpy or mostly_bad or suspect.breaks_variance_bound)
    if not settled and _is_unimodal(histogram, parameters, misfit):
        return None
    return np.where(surplus, expected, histogram.counts)


def _is_unimodal(histogram: Histogram, gaussian: Floats, misfit: float) -> bool:
    """Whether a skewed or heavy-tailed law explains nearly all of the histogram, or most of the Gaussian's surplus."""
    deviance, freedom = histogram.deviance(laws.unimodal_fit(histogram))
    relative = freedom + UNEXPLAINED * histogram.deviance(laws.matched_gaussian(histogram))[0]
    return deviance < min(relative, chdtri(freedom, POOR_FIT)) or any(
        histogram.misfit(rival) < UNIMODAL_SHARE * misfit for rival in laws.unimodal_beneath(histogram, gaussian)
    )


def _is_worth_a_fit(histogram: Histogram, luck: float, assumed: bool) -> bool:
    """Whether the histogram departs from its own Gaussian. A fit from beneath leaves a surplus even where not."""
    if not assumed and abs(histogram.lean) <= LEAST_LEAN:
        return False
    deviance, freedom = histogram.deviance(matched := laws.matched_gaussian(histogram))
    is_unlikely = deviance > chdtri(freedom, CHANCE) + (2 * luck) ** 2
    return bool((assumed and is_unlikely) or histogram.surplus(matched, SIGNIFICANT + luck).any())
