"""`robust_mean`: the mean of the inliers, with a certified radius."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sosrobust.arguments import Seed, as_meant, check_choice, check_eps, check_positive
from sosrobust.arrays import Floats
from sosrobust.certificates.claims import Assumption, MeanClaim
from sosrobust.certificates.document import Certificate
from sosrobust.certificates.radius import shift
from sosrobust.certificates.statements import statements, upper_bound
from sosrobust.errors import InputError
from sosrobust.estimators import hermite_mean, notes
from sosrobust.estimators.degrees import degrees_for
from sosrobust.estimators.filtering.budget import Budget
from sosrobust.estimators.filtering.cleaning import Cleaner
from sosrobust.estimators.filtering.detection.moment_tests import SosTest, norm_test, spectral_test
from sosrobust.estimators.filtering.detection.shape_tests import shape_tests
from sosrobust.estimators.filtering.loop import Branch, Round, Test
from sosrobust.estimators.filtering.screening import screened
from sosrobust.estimators.guarantee import Prover, radius_of
from sosrobust.rows import Names, Rows, as_rows
from sosrobust.solvers.moments import check_moment_solver
from sosrobust.summaries import Labelled, Summary
from sosrobust.whitening import covariance_matrix, metric_for

# With a known covariance, "auto" adds the affine-invariant tests from this many rows per column.
ROWS_FOR_SHAPE = 10


@dataclass(frozen=True, repr=False, eq=False)
class MeanEstimate(Labelled):
    """Every set of at least (1 - eps) n rows that meets `assumption` has its mean within `radius` of `mean`.

    `certificate` proves that, in the Mahalanobis norm of `covariance`. It is None only when the kept rows are all one
    point and no covariance was given. `notes` says why a radius is infinite, and what else deserves a look.

    Two numerical terms, in the same norm, lead from such a set's mean to the population's: `sampling_error` is their
    usual distance, and `deletion_error` the most that is added if good rows were also deleted.
    """

    mean: Floats
    covariance: Floats
    weights: Floats
    radius: float
    assumption: Assumption | None
    certificate: Certificate | None
    sampling_error: float
    deletion_error: float
    rounds: tuple[Round, ...]
    notes: tuple[str, ...]
    _names: Names

    def column_values(self) -> dict[str, Any]:
        return {"mean": self.mean}

    def row_values(self) -> dict[str, Any]:
        return {"weight": self.weights}

    def summary(self) -> Summary:
        summary = self._summary("Robust mean")
        summary.rows("no weight", self.weights == 0, self.index)
        if (reduced := (self.weights > 0) & (self.weights < 1)).any():
            summary.rows("less weight", reduced, self.index)
        summary.say("radius", upper_bound(self.radius))
        summary.say("proved", *statements(self.certificate))
        summary.say(
            "numerical",
            f"The population's mean is about {self.sampling_error:.2g} farther by sampling, and up to "
            f"{self.deletion_error:.2g} more if good rows were also deleted.",
        )
        summary.say("note", *self.notes)
        return summary


def robust_mean(
    X: ArrayLike | Rows,
    eps: float,
    covariance: ArrayLike | None = None,
    degree: int | str = "auto",
    rng: Seed = None,
    *,
    moment_bound: float | None = None,
    refine: bool = True,
    method: str = "filter",
    solver: str = "structured",
) -> MeanEstimate:
    """Estimate the mean when a share `eps` of the rows may be adversarial.

    Parameters
    ----------
    X : array of shape (n, d)
    eps : float in [0, 0.5)
        An upper bound on the share of bad rows.
    covariance : float or array of shape (d, d), optional
        An upper bound on the inliers' covariance. Without it the estimate is affine equivariant, unless only the
        columns' own scales reveal the outliers.
    degree : even int or "auto"
        The highest moment that the filter certifies. The error is of order eps^(1 - 1/degree).
    rng : seed or numpy Generator
    moment_bound : float, optional
        The assumed bound on the inliers' moment of that degree, in the metric of `covariance`, or else relative to
        their variance (degree 4: their kurtosis). The default is a Gaussian sample's, or the kept rows' if higher.
    refine : bool
        Whether to reweight within the suspicious directions, which takes Gaussian inliers to error O(eps).
    method : {"filter", "hermite"}
        "hermite" is for Gaussian inliers of exactly known covariance, when rows may also have been deleted.
    solver : {"structured", "scs", "clarabel", "mosek"}

    Examples
    --------
    >>> import numpy as np, sosrobust as sr
    >>> X = np.random.default_rng(0).standard_normal((2000, 5))
    >>> X[:100] += 20
    >>> fit = sr.robust_mean(X, eps=0.05, rng=0)
    >>> float(fit.weights[:100].max()), fit.radius < 0.5, bool(sr.verify(fit.certificate, X))
    (0.0, True, True)
    """
    eps, rows, generator = check_eps(eps), as_rows(X), np.random.default_rng(rng)
    metric = None if covariance is None else metric_for(covariance, rows)
    degrees = degrees_for(degree, rows.count, rows.dimension)
    check_moment_solver(solver, rows.dimension, degrees[-1])
    check_choice(method, "method", ("filter", "hermite"))
    if method == "hermite" and metric is None:
        raise InputError('method="hermite" needs the inliers\' exact `covariance`.')
    stated = _stated_bounds(moment_bound, degree, known=metric is not None)

    sos_tests = [SosTest(t, stated.get(t), solver) for t in degrees[1:]]
    cheap: list[Test] = [norm_test] if metric is None else [norm_test, partial(spectral_test, bound=stated.get(2))]
    if metric is None or (degree == "auto" and rows.count >= ROWS_FOR_SHAPE * rows.dimension):
        cheap += shape_tests(generator)
    hermite = [partial(hermite_mean.hermite_test, degree=degrees[-1], eps=eps)] if method == "hermite" else []

    start = screened(rows, eps, generator, metric)
    branch = Cleaner(Budget(eps, rows.count), refines=refine).run(start, [cheap, *([t] for t in sos_tests), hermite])
    kept = branch.subset
    mean = hermite_mean.search(branch, start, degrees[-1], generator) if hermite else kept.mean

    prover = replace(
        Prover.for_majority(kept, as_meant(eps)), tests=sos_tests, stated_bound=moment_bound, estimate=mean
    )
    matrix = kept.covariance * kept.bessel if covariance is None else covariance_matrix(covariance, rows.dimension)
    return _certified(branch, prover, degrees if degree == "auto" else degrees[-1:], eps, mean, matrix)


def _certified(
    branch: Branch, prover: Prover, degrees: list[int], eps: float, mean: Floats, covariance: Floats
) -> MeanEstimate:
    """The result, with the least radius at any of these degrees."""
    certificate, assumption = None, None
    if len(prover.metric):
        certificate = prover.smallest_radius(degrees, partial(MeanClaim, eps=as_meant(eps)))
        assert isinstance(certificate.claim, MeanClaim)
        assumption = certificate.claim.assumption
    return MeanEstimate(
        mean=mean,
        covariance=covariance,
        weights=branch.subset.all_weights(),
        radius=radius_of(certificate) if certificate else np.inf,
        assumption=assumption,
        certificate=certificate,
        sampling_error=float(np.sqrt(len(prover.metric) / prover.inliers)),
        deletion_error=float(shift(assumption.bound, assumption.degree, as_meant(eps))) if assumption else 0.0,
        rounds=branch.rounds,
        notes=(*notes.on_radius(certificate), *notes.on_filter(branch, eps)),
        _names=branch.subset.frame.rows.names,
    )


def _stated_bounds(moment_bound: float | None, degree: int | str, known: bool) -> dict[int, float]:
    """The user's moment bound, by the degree that it is for."""
    if moment_bound is None:
        return {}
    if isinstance(degree, str) or (degree == 2 and not known):
        raise InputError("moment_bound needs the degree that it is for: 4 or more, or 2 with a `covariance`.")
    if check_positive(moment_bound, "moment_bound") < 1 and not known:
        raise InputError("No rows have a moment below 1 relative to their variance. Raise moment_bound.")
    return {degree: float(moment_bound)}
