"""Claims about polynomials with rational coefficients, and their witnesses. They need no data."""

from fractions import Fraction

from sosrobust.certificates.claims import Record

# A list of terms. A monomial lists its variables' positions, ascending and repeated by power: x0²·x2 is (0, 0, 2).
Polynomial = tuple[tuple[tuple[int, ...], Fraction], ...]


class SOSClaim(Record, frozen=True, kw_only=True, tag_field="kind", tag="sos"):
    """The polynomial is a sum of squares."""

    variables: tuple[str, ...]
    polynomial: Polynomial


class NotSOSClaim(Record, frozen=True, kw_only=True, tag_field="kind", tag="not-sos"):
    """The polynomial is not a sum of squares of real polynomials."""

    variables: tuple[str, ...]
    polynomial: Polynomial


class LowerBoundClaim(Record, frozen=True, kw_only=True, tag_field="kind", tag="lower-bound"):
    """The polynomial is at least `bound` at every real point where each inequality is >= 0 and each equality is 0."""

    variables: tuple[str, ...]
    polynomial: Polynomial
    inequalities: tuple[Polynomial, ...]
    equalities: tuple[Polynomial, ...]
    bound: Fraction


class EmptySetClaim(Record, frozen=True, kw_only=True, tag_field="kind", tag="empty-set"):
    """There is no real point where each inequality is >= 0 and each equality is 0."""

    variables: tuple[str, ...]
    inequalities: tuple[Polynomial, ...]
    equalities: tuple[Polynomial, ...]


class GramBlock(Record, frozen=True, kw_only=True):
    """g·bᵀGb, where g is the inequality of that number or else 1, and `gram` is G's upper triangle, row by row."""

    inequality: int | None
    basis: tuple[Polynomial, ...]
    gram: tuple[Fraction, ...]


class SquaresWitness(Record, frozen=True, kw_only=True, tag_field="kind", tag="squares"):
    """Blocks with positive semidefinite Gram matrices, and a multiplier for each equality."""

    blocks: tuple[GramBlock, ...]
    multipliers: tuple[Polynomial, ...]


class FunctionalWitness(Record, frozen=True, kw_only=True, tag_field="kind", tag="functional"):
    """A linear map that is negative on the polynomial, and not on any square that could be part of it.

    `moments` gives its value on each monomial in x - centre. It is zero on those that are not listed.
    """

    centre: tuple[Fraction, ...]
    moments: Polynomial

    @property
    def is_evaluation(self) -> bool:
        """Whether the map is a positive multiple of the value at the centre."""
        return [(monomial, value > 0) for monomial, value in self.moments if value] == [((), True)]


PolynomialClaim = SOSClaim | NotSOSClaim | LowerBoundClaim | EmptySetClaim
PolynomialWitness = SquaresWitness | FunctionalWitness
