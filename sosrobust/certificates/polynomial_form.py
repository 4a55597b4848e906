"""The shape of a polynomial certificate, checked before any arithmetic."""

from sosrobust.certificates.polynomial_claims import (
    EmptySetClaim,
    FunctionalWitness,
    LowerBoundClaim,
    NotSOSClaim,
    Polynomial,
    PolynomialClaim,
    SquaresWitness,
)
from sosrobust.certificates.polynomial_limits import bits_of, check_functional_size, check_squares_size
from sosrobust.errors import MalformedCertificateError
from sosrobust.polynomials.sparse import MAX_DEGREE, degree_of


def sets_of(claim: PolynomialClaim) -> tuple[tuple[Polynomial, ...], tuple[Polynomial, ...]]:
    """The claim's inequalities and equalities."""
    return (claim.inequalities, claim.equalities) if isinstance(claim, LowerBoundClaim | EmptySetClaim) else ((), ())


def check_form(claim: PolynomialClaim, witness: object) -> None:
    """Raise MalformedCertificateError unless the parts fit together, and TooLargeError if they are past the limits."""
    inequalities, equalities = sets_of(claim)
    polynomials = [*inequalities, *equalities, () if isinstance(claim, EmptySetClaim) else claim.polynomial]
    numbers = [claim.bound] if isinstance(claim, LowerBoundClaim) else []
    _require(len(set(claim.variables)) == len(claim.variables), "variables must have distinct names")
    if isinstance(claim, NotSOSClaim) and isinstance(witness, FunctionalWitness):
        _require(len(witness.centre) == len(claim.variables), "centre must have one entry per variable")
        polynomials.append(witness.moments)
        numbers += witness.centre
    elif not isinstance(claim, NotSOSClaim) and isinstance(witness, SquaresWitness):
        _require(len(witness.multipliers) == len(equalities), "witness must have one multiplier per equality")
        polynomials += witness.multipliers
        for block in witness.blocks:
            side, inequality = len(block.basis), block.inequality
            _require(side and len(block.gram) == side * (side + 1) // 2, "gram must be a triangle that fits the basis")
            _require(inequality is None or 0 <= inequality < len(inequalities), "blocks must name an inequality")
            polynomials += block.basis
            numbers += block.gram
    else:
        raise MalformedCertificateError("The certificate breaks the format: its witness is of the wrong kind.")

    for polynomial in polynomials:
        _check_monomials(polynomial, len(claim.variables))
        numbers += (coefficient for _, coefficient in polynomial)
    bits = bits_of(numbers)
    if isinstance(witness, SquaresWitness):
        check_squares_size(witness, inequalities, equalities, len(claim.variables), bits)
    else:
        check_functional_size(polynomials[0], witness)


def _check_monomials(polynomial: Polynomial, dimension: int) -> None:
    monomials = {monomial for monomial, _ in polynomial}
    _require(len(monomials) == len(polynomial), "polynomials must list each monomial once")
    _require(degree_of(monomials) <= MAX_DEGREE, f"degrees must be at most {MAX_DEGREE}")
    ordered = all(m == tuple(sorted(m)) and m[0] >= 0 and m[-1] < dimension for m in monomials if m)
    _require(ordered, "monomials must list positions of variables in ascending order")


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise MalformedCertificateError(f"The certificate breaks the format: its {rule}.")
