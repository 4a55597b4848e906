"""`robust_gaussian`: the mean and covariance of Gaussian inliers."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sosrobust.arguments import Seed, as_meant, check_eps
from sosrobust.arrays import Floats, Mask
from sosrobust.certificates.claims import GaussianClaim
from sosrobust.certificates.directed import claimable
from sosrobust.certificates.document import Certificate
from sosrobust.certificates.statements import statements
from sosrobust.estimators import notes
from sosrobust.estimators.filtering import levels
from sosrobust.estimators.filtering.budget import Budget
from sosrobust.estimators.filtering.cleaning import Cleaner
from sosrobust.estimators.filtering.detection.moment_tests import norm_test
from sosrobust.estimators.filtering.detection.shape_tests import shape_tests
from sosrobust.estimators.filtering.loop import Branch, Round
from sosrobust.estimators.filtering.screening import screened
from sosrobust.estimators.guarantee import ESTIMATE_MARGIN, Prover
from sosrobust.estimators.outliers import FLAG_LEVEL, OutlierModel
from sosrobust.polynomials import monomials
from sosrobust.polynomials.limits import MAX_GRAM_SIZE
from sosrobust.rows import Names, Rows, as_rows, rows_like
from sosrobust.summaries import Labelled, Summary


@dataclass(frozen=True, repr=False, eq=False)
class GaussianEstimate(Labelled):
    """A numerical estimate. The proof of its error bounds is made when `certificate` is first read.

    The result refers to the rows that it was fitted on, without copying them.
    """

    mean: Floats
    covariance: Floats
    eps: float
    filter_notes: tuple[str, ...]
    weights: Floats
    rounds: tuple[Round, ...]
    _branch: Branch
    _names: Names

    @cached_property
    def certificate(self) -> Certificate | None:
        """A proof that the kept rows are hypercontractive, and of the error bounds that follow; see its `claim`.

        None when the kept rows are all one point. `notes` says what is not proved.
        """
        eps = as_meant(self.eps)
        prover = Prover.for_majority(self._branch.subset, eps)
        dimension = len(prover.metric)
        if dimension == 0:
            return None
        usual = 2 * levels.quadratic_variance(prover.inliers, dimension, levels.ASSUMPTION_RISK)
        assumed = claimable(Fraction(max(usual, ESTIMATE_MARGIN * prover.quadratic_variance)))
        claim_type = partial(
            GaussianClaim,
            eps=eps,
            assumed_quadratic_variance=assumed,
            variance_low=Fraction(0),
            variance_high=None,
            frobenius=None,
        )
        # With fewer rows than quadratics, no sample is hypercontractive.
        affordable = monomials.count(dimension, 2) <= min(prover.inliers, MAX_GRAM_SIZE)
        return prover.at_degree(4 if affordable else 2, claim_type)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the certificate does not prove, and what else deserves a look. Reading this makes the proof."""
        certificate = self.certificate
        return (*notes.on_radius(certificate), *notes.on_covariance(certificate), *self.filter_notes)

    @cached_property
    def _outliers(self) -> OutlierModel:
        return OutlierModel.of(self._branch)

    def scores(self, X: ArrayLike | Rows | None = None) -> Floats:
        """The Mahalanobis distance of each fitted row, or of new rows. It is infinite off the fit's subspace."""
        return self._outliers.distances(rows_like(X, self._branch.subset.frame.rows))

    def flags(self, X: ArrayLike | Rows | None = None, level: float = FLAG_LEVEL) -> Mask:
        """Which rows are outliers. About a share `level` of Gaussian inliers is flagged, or less.

        A row is flagged when it is too far out, overall or along a direction in which the filter found outliers. A
        fitted row is also flagged when it lost more than half its weight.
        """
        far = self.outlyingness(X, level) > 1
        return far | (self.weights < 0.5) if X is None else far

    def outlyingness(self, X: ArrayLike | Rows | None = None, level: float = FLAG_LEVEL) -> Floats:
        """How far out each row is, as a multiple of the limit that `flags` applies."""
        return self._outliers.outlyingness(rows_like(X, self._branch.subset.frame.rows), level)

    @property
    def precision(self) -> Floats:
        """The inverse of the covariance; where that is singular, the generalised inverse that `scores` uses."""
        whitener = self._branch.subset.whitener
        return whitener.T @ whitener / self._branch.subset.bessel

    def column_values(self) -> dict[str, Any]:
        return {"mean": self.mean, "deviation": np.sqrt(self.covariance.diagonal())}

    def row_values(self) -> dict[str, Any]:
        return {"weight": self.weights, "distance": self.scores(), "outlier": self.flags()}

    def summary(self) -> Summary:
        summary = self._summary("Robust Gaussian")
        summary.rows("filtered out", self.weights < 0.5, self.index)
        if "certificate" in vars(self):
            summary.say("proved", *statements(self.certificate))
            summary.say("note", *self.notes)
        else:
            summary.say("numerical", "Nothing is proved until the certificate is asked for.")
            summary.say("note", *self.filter_notes)
        return summary


def robust_gaussian(X: ArrayLike | Rows, eps: float, rng: Seed = None) -> GaussianEstimate:
    """Estimate the mean and covariance of Gaussian inliers, when a share `eps` of the rows may be adversarial.

    The estimate is affine equivariant, unless only the columns' own scales reveal the outliers. On rows that pass every
    test it is the sample mean and covariance.

    Parameters
    ----------
    X : array of shape (n, d)
    eps : float in [0, 0.5)
        An upper bound on the share of bad rows.
    rng : seed or numpy Generator

    Examples
    --------
    >>> import numpy as np, sosrobust as sr
    >>> sample = sr.datasets.huber(5000, 10, 0.1, "shell", distance=4, rng=0)
    >>> fit = sr.robust_gaussian(sample.X, eps=0.1, rng=0)
    >>> bool(np.allclose(fit.covariance, np.cov(sample.inliers.T), atol=0.01))
    True
    """
    eps, rows, generator = check_eps(eps), as_rows(X), np.random.default_rng(rng)
    start = screened(rows, eps, generator)
    branch = Cleaner(Budget(eps, rows.count), gaussian=True).run(start, [[norm_test, *shape_tests(generator)]]).light()
    kept = branch.subset
    return GaussianEstimate(
        kept.mean,
        kept.covariance * kept.bessel,
        eps,
        tuple(notes.on_filter(branch, eps)),
        kept.all_weights(),
        branch.rounds,
        branch,
        rows.names,
    )
