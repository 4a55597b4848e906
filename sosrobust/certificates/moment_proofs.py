"""Checks the claims about data: derive the best numbers that the witness proves, then compare."""

from fractions import Fraction
from typing import TypeVar

import msgspec
import numpy as np

from sosrobust.certificates.claims import (
    GaussianClaim,
    HypothesisClaim,
    MeanClaim,
    MomentClaim,
    MomentFloorClaim,
    MomentWitness,
)
from sosrobust.certificates.directed import NoProofError, claimable
from sosrobust.certificates.enclosure import SMALLEST_WEIGHT, Enclosure
from sosrobust.certificates.fingerprint import Fingerprint
from sosrobust.certificates.radius import Comparison, majority_overlap, minority_overlap
from sosrobust.errors import InputError, MalformedCertificateError
from sosrobust.polynomials import monomials
from sosrobust.polynomials.limits import check_moment_program
from sosrobust.rows import Rows

AnyClaim = TypeVar("AnyClaim", bound=MomentClaim)


def _is_lower_bound(claim: MomentClaim, name: str) -> bool:
    return name == "variance_low" or isinstance(claim, MomentFloorClaim)


def derive(claim: MomentClaim, witness: MomentWitness, moments: Enclosure) -> dict[str, Fraction | None]:
    """The value that can be proved for each of the claim's conclusions. None where nothing finite follows."""
    if isinstance(claim, MomentFloorClaim):
        return {"bound": moments.moment_floor(witness)}
    bound = moments.moment_bound(witness)
    proved: dict[str, Fraction | None] = {"bound": bound}
    if isinstance(claim, MeanClaim):
        overlap = majority_overlap(moments.weights, claim.eps)
    elif isinstance(claim, HypothesisClaim):
        overlap = minority_overlap(moments.weights, claim.alpha, claim.overlap)
    else:
        return proved

    variance = bound if claim.degree == 2 else moments.variance_range[1]
    comparison = Comparison(claim.degree, bound, variance, overlap, claim.assumption)
    proved["radius"] = comparison.radius(moments.distance_to(np.array(claim.estimate)))
    if isinstance(claim, GaussianClaim):
        proved["variance_high"] = comparison.inlier_variance
        proved["variance_low"] = comparison.least_inlier_variance(moments.variance_range[0])
        proved["frobenius"] = None
        if claim.degree == 4 and proved["variance_high"] is not None:
            distance = comparison.frobenius(moments.quadratic_deviation(), claim.assumed_quadratic_variance)
            proved["frobenius"] = None if distance is None else distance + moments.anisotropy()
    return proved


def strongest(draft: AnyClaim, witness: MomentWitness, moments: Enclosure) -> AnyClaim:
    """The draft with each conclusion replaced by what the witness proves. This is how every claim is made."""
    conclusions = {
        name: None if value is None else -claimable(-value) if _is_lower_bound(draft, name) else claimable(value)
        for name, value in derive(draft, witness, moments).items()
    }
    return msgspec.structs.replace(draft, **conclusions)


def check(claim: MomentClaim, witness: MomentWitness, rows: Rows) -> None:
    """Raise NoProofError unless the witness proves the whole claim about these rows."""
    weights, metric = claim.weights.astype(np.float64), claim.metric.astype(np.float64)
    moments = Enclosure(rows, weights, np.array(witness.centre), metric, claim.degree)
    for name, proved in derive(claim, witness, moments).items():
        claimed = getattr(claim, name)
        if claimed is None:
            continue
        if proved is None:
            raise NoProofError(f"The claim's {name} is finite, but no finite value follows from its assumption")
        if claimed > proved if _is_lower_bound(claim, name) else claimed < proved:
            raise NoProofError(f"The claim's {name} is {_short(claimed)}, but the witness proves {_short(proved)}")


def _short(value: Fraction) -> str:
    return f"{float(value):.9g}" if abs(value) < 1e300 else "beyond 1e300"


def check_form(claim: MomentClaim, witness: MomentWitness, data: Fingerprint) -> None:
    """Raise MalformedCertificateError unless the parts fit together and lie in range."""
    metric, weights = claim.metric, claim.weights
    _require(metric.ndim in (1, 2) and metric.size and metric.shape[-1] == data.columns, "metric must fit the columns")
    _require(len(metric) <= data.columns, "metric must have no more rows than columns")
    _require(np.isfinite(metric).all(), "metric must be finite")
    _require(weights.shape == (data.rows,) and weights.any(), "weights must have one entry per row, not all zero")
    _require(((weights == 0) | ((weights >= SMALLEST_WEIGHT) & (weights <= 1))).all(), "weights must lie in [0, 1]")
    _require(len(witness.centre) == data.columns, "centre must have one entry per column")
    _require(np.isfinite([*witness.centre, witness.level, witness.step]).all(), "witness must be finite")
    _check_degree(len(metric), claim.degree)
    size = monomials.count(len(metric), claim.degree // 2)
    # Above degree 2 it may not be left out, so that a small file cannot ask for a large computation.
    entries = size * (size + 1) // 2 if claim.degree > 2 else 0
    _require(witness.correction.shape == (entries,), "correction must fit the Gram matrix")
    _require(np.isfinite(witness.correction).all(), "correction must be finite")
    if not isinstance(claim, MeanClaim | HypothesisClaim):
        return
    _require(len(claim.estimate) == data.columns and np.isfinite(claim.estimate).all(), "estimate must fit the columns")
    _check_degree(1, claim.assumption.degree)
    _require(claim.assumption.bound >= 0, "assumed bound must not be negative")
    _require(claim.assumption.degree >= 4 or not claim.assumption.relative, "relative assumption needs degree 4")
    if isinstance(claim, HypothesisClaim):
        _require(0 < claim.alpha <= 1 and 0 < claim.overlap <= 1, "alpha and overlap must lie in (0, 1]")
    else:
        _require(0 <= claim.eps < 1, "eps must lie in [0, 1)")
    if isinstance(claim, GaussianClaim):
        _require(claim.assumption.relative, "assumption must be relative in a Gaussian claim")
        _require(claim.assumed_quadratic_variance >= 0, "assumed_quadratic_variance must not be negative")


def _check_degree(dimension: int, degree: int) -> None:
    try:
        check_moment_program(dimension, degree)
    except InputError as error:
        raise MalformedCertificateError(str(error)) from None


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise MalformedCertificateError(f"The certificate breaks the format: its {rule}.")
