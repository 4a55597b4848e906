"""Checks the claims about polynomials, in exact rational arithmetic."""

from flint import fmpq, fmpq_mat

from sosrobust.certificates.directed import NoProofError
from sosrobust.certificates.polynomial_claims import (
    EmptySetClaim,
    FunctionalWitness,
    GramBlock,
    LowerBoundClaim,
    NotSOSClaim,
    PolynomialClaim,
    SquaresWitness,
)
from sosrobust.certificates.polynomial_form import check_form, sets_of
from sosrobust.certificates.polynomial_limits import bits_of, check_work, product_cost
from sosrobust.certificates.rationals import symmetric, to_flint, to_terms
from sosrobust.certificates.semidefinite import first_indefinite
from sosrobust.errors import MalformedCertificateError, TooLargeError
from sosrobust.polynomials.newton import newton_basis
from sosrobust.polynomials.sparse import (
    ONE,
    Monomial,
    Terms,
    add_to,
    check_expansion,
    degree_of,
    evaluate,
    multiply,
    quadratic_form,
    substitute,
    times,
)


def check(claim: PolynomialClaim, witness: object) -> None:
    """Raise NoProofError unless the witness proves the claim, or MalformedCertificateError if it cannot be checked."""
    try:
        check_form(claim, witness)
        if isinstance(claim, NotSOSClaim):
            assert isinstance(witness, FunctionalWitness)
            _check_functional(claim, witness)
        else:
            assert isinstance(witness, SquaresWitness)
            _check_squares(claim, witness)
    except TooLargeError as error:
        raise MalformedCertificateError(f"The certificate is past the verifier's limits. {error}") from None


def gram_of(block: GramBlock) -> fmpq_mat:
    """The block's whole Gram matrix."""
    return symmetric([to_flint(entry) for entry in block.gram], len(block.basis))


def _check_squares(claim: PolynomialClaim, witness: SquaresWitness) -> None:
    """p - bound - Σ g·bᵀGb - Σ q·h must be a constant >= 0. An empty set is the case p = -1."""
    inequalities, equalities = sets_of(claim)
    rest: Terms = {(): -ONE} if isinstance(claim, EmptySetClaim) else to_terms(claim.polynomial)
    if isinstance(claim, LowerBoundClaim):
        add_to(rest, {(): to_flint(claim.bound)}, -1)
    grams, factors = [gram_of(block) for block in witness.blocks], [to_terms(each) for each in inequalities]
    for block, gram in zip(witness.blocks, grams, strict=True):
        part = quadratic_form([to_terms(polynomial) for polynomial in block.basis], gram)
        add_to(rest, part if block.inequality is None else multiply(part, factors[block.inequality]), -1)
    for multiplier, equality in zip(witness.multipliers, equalities, strict=True):
        add_to(rest, multiply(to_terms(multiplier), to_terms(equality)), -1)

    if monomial := next(filter(None, rest), None):
        raise NoProofError(f"The identity fails at the monomial {'·'.join(claim.variables[v] for v in monomial):.80}")
    if rest.get((), 0) < 0:
        raise NoProofError("The identity leaves a negative constant, so the witness proves less than the claim")
    if (number := first_indefinite(grams)) is not None:
        raise NoProofError(f"The Gram matrix of block {number} is not positive semidefinite")


def _check_functional(claim: NotSOSClaim, witness: FunctionalWitness) -> None:
    """If p = Σ q², each q lies in the span of the Newton basis, so a PSD moment matrix gives L(p) >= 0."""
    centre, polynomial = [to_flint(x) for x in witness.centre], to_terms(claim.polynomial)
    if witness.is_evaluation:
        value = evaluate(polynomial, centre)
    else:
        polynomial = substitute(polynomial, {variable: (x, ONE) for variable, x in enumerate(centre) if x})
        value = sum((polynomial.get(monomial, 0) * c for monomial, c in to_terms(witness.moments).items()), fmpq(0))
    if value >= 0:
        raise NoProofError("The functional is not negative on the polynomial")
    if not witness.is_evaluation:
        _check_moment_matrix(newton_basis(polynomial), witness)


def _check_moment_matrix(basis: list[Monomial], witness: FunctionalWitness) -> None:
    check_expansion(len(basis) ** 2)
    check_work(len(basis) ** 2 * product_cost(bits_of(value for _, value in witness.moments), 2 * degree_of(basis)))
    moments = to_terms(witness.moments)
    rows = [[moments.get(times(a, b), 0) for b in basis] for a in basis]
    seen = [index for index, row in enumerate(rows) if any(row)]
    if seen and first_indefinite([fmpq_mat([[rows[i][j] for j in seen] for i in seen])]) is not None:
        raise NoProofError("The functional is negative on a square")
