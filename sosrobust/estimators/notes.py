"""Plain-language notes on a result: why a radius is infinite, and what suggests that an argument is wrong."""

from collections.abc import Iterator

from sosrobust.certificates.claims import GaussianClaim, MeanClaim
from sosrobust.certificates.document import Certificate
from sosrobust.estimators.filtering.budget import plausible
from sosrobust.estimators.filtering.cleaning import MAX_ROUNDS
from sosrobust.estimators.filtering.detection.moment_tests import FILTER_GAP, spectral_test
from sosrobust.estimators.filtering.loop import Branch

_WAY_OUT = "An upper bound on the inliers' variance (`covariance`, or --variance) gives a finite radius."


def on_radius(certificate: Certificate | None) -> Iterator[str]:
    """What the certificate does not give."""
    if certificate is None:
        yield f"The radius is infinite: the kept rows are all one point, which defines no norm. {_WAY_OUT}"
        return
    claim = certificate.claim
    assert isinstance(claim, MeanClaim)
    if claim.radius is None:
        yield (
            f"The radius is infinite: at eps = {float(claim.eps):g}, the assumed moment bound of "
            f"{float(claim.assumption.bound):.3g} at degree {claim.assumption.degree} does not limit the inliers' "
            f"variance. {_WAY_OUT}"
        )
    if len(claim.metric) < len(claim.estimate):
        yield (
            f"The kept rows span {len(claim.metric)} of {len(claim.estimate)} dimensions. The covariance is singular, "
            "and the radius speaks only of that subspace."
        )
    if claim.degree == claim.assumption.degree and claim.bound > (1 + 2 * FILTER_GAP) * claim.assumption.bound:
        yield "The kept rows are not shown to meet moment_bound, so perhaps no set of rows meets it."


def on_covariance(certificate: Certificate | None) -> Iterator[str]:
    """Which bounds on the covariance are missing."""
    if certificate is None or not isinstance(claim := certificate.claim, GaussianClaim):
        return
    if claim.degree < 4:
        yield (
            "Fourth moments are not certified: there are too few rows for this many columns, or too many columns. "
            "No lower bound on the inliers' covariance is proved, and no Frobenius bound."
        )
    elif claim.variance_low <= 0:
        yield "No lower bound on the inliers' covariance is proved: eps is too large for the kept rows' kurtosis."
    if claim.variance_high is None:
        yield "No upper bound on the inliers' covariance is proved, and no Frobenius bound, for the radius's reason."


def on_filter(branch: Branch, eps: float) -> Iterator[str]:
    """Signs that eps or the covariance bound is too small."""
    subset = branch.subset
    count = subset.frame.rows.count
    removed = 1 - subset.mass / count
    if removed > plausible(eps, count):
        yield f"The filter removed {removed:.1%} of the weight, more than eps. The assumption may hold for no rows."
    if subset.frame.metric is not None and (alarm := next(spectral_test(branch), None)):
        yield (
            f"The kept rows still have {alarm.value:.3g} times the variance that `covariance` allows. "
            "That bound, or eps, is probably too small."
        )
    if branch.spared:
        yield f"{branch.spared:.0%} of the rows stand apart from the rest, but eps is too small to remove them."
    if len(branch.rounds) >= MAX_ROUNDS:
        yield f"The filter stopped at its limit of {MAX_ROUNDS} rounds."
