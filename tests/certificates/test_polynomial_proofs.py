import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

import sosrobust as sr
from sosrobust.certificates import polynomial_proofs, semidefinite
from sosrobust.certificates.semidefinite import first_indefinite, squares_of
from sosrobust.certificates.verifier import Outcome

FOLDER = Path(__file__).parents[2] / "certificates" / "v1"
ONE = [[[], "1"]]


def is_semidefinite(matrix):
    return first_indefinite([matrix]) is None


def scattered(variables, degree, count):
    """A polynomial with about `count` unrelated terms."""
    monomials = np.sort(np.random.default_rng(degree).integers(variables, size=(count, degree)), axis=1)
    return [[monomial, "1"] for monomial in np.unique(monomials, axis=0).tolist()]


def names(count):
    return [f"x{k}" for k in range(count)]


def square_of(polynomial, inequality=None):
    return {"inequality": inequality, "basis": [polynomial], "gram": ["1"]}


def singular_block(side, rank, scale):
    """A semidefinite Gram matrix over zero polynomials, so that the identity holds."""
    factor = np.random.default_rng(0).integers(-999, 999, (side, rank)).astype(object) * scale + 1
    gram = np.array((fmpq_mat(factor.tolist()) * fmpq_mat(factor.T.tolist())).tolist())[np.triu_indices(side)]
    return {"inequality": None, "basis": [[]] * side, "gram": list(map(str, gram))}


def shifting(monomial, coefficient):
    count = max(monomial) + 1
    claim = {"claim.variables": names(count), "claim.polynomial": [[monomial, coefficient]]}
    return claim | {"witness.centre": ["1"] * count, "witness.moments": [[[0], "1"]]}


HOSTILE = {
    "a square of high degree": (
        "sos",
        {"claim.variables": names(500), "witness.blocks": [square_of(scattered(500, 64, 2400))]},
    ),
    "many wide squares": (
        "sos",
        {"claim.variables": names(5000), "witness.blocks": [square_of(scattered(5000, k, 2400)) for k in (2, 3, 4)]},
    ),
    "a wide multiplier": (
        "lower-bound",
        {
            "claim.variables": names(500),
            "claim.equalities.0": scattered(500, 30, 1700),
            "witness.multipliers.0": scattered(500, 31, 1700),
        },
    ),
    "one inequality many times": (
        "lower-bound",
        {
            "claim.variables": names(3000),
            "claim.inequalities.0": scattered(3000, 2, 3000),
            "witness.blocks": [square_of([[[k], "1"]], 0) for k in range(3000)],
        },
    ),
    "a long coefficient, shifted": ("not-sos", shifting(list(range(21)), "9" * 3900)),
    "a high degree, shifted": ("not-sos", shifting(sorted(list(range(5)) * 18), "1")),
    "long moments": (
        "not-sos",
        {
            "claim.polynomial": [[[], "-1"], [[0] * 60, "1"], [[1] * 60, "1"]],
            "witness.centre": ["0", "0"],
            "witness.moments": [*ONE, [[0, 1], "7" * 3900]],
        },
    ),
    "elimination in long numbers": (
        "sos",
        {"claim.polynomial": [], "witness.blocks": [singular_block(30, 29, 10**1500)]},
    ),
    "many eliminations": ("sos", {"claim.polynomial": [], "witness.blocks": [singular_block(40, 39, 10**100)] * 40}),
}


@pytest.fixture
def outcome(tmp_path):
    """The verdict on a stored true proof after some edits."""

    def after(name, edits):
        document = json.loads((FOLDER / "true" / f"polynomial-{name}.json").read_text())
        for where, value in edits.items():
            *parents, last = (int(key) if key.isdigit() else key for key in where.split("."))
            node = document
            for key in parents:
                node = node[key]
            node[last] = value
        (tmp_path / "edited.json").write_text(json.dumps(document))
        return sr.verify(tmp_path / "edited.json").outcome

    return after


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("lower-bound", {"claim.bound": str(-1 + Fraction(1, 10**50))}),
        ("lower-bound", {"claim.inequalities.0": ONE}),
        ("lower-bound", {"witness.multipliers.0": [[[0], "1"]]}),
        ("lower-bound", {"witness.blocks": []}),
        ("sos", {"claim.polynomial.0.1": "-1"}),
        ("sos", {"witness.blocks.0": {"inequality": None, "basis": [[]], "gram": ["1"]}}),
        ("empty-set", {"claim.inequalities.1": ONE}),
        ("not-sos", {"witness.moments": []}),
        ("not-sos", {"claim.polynomial": ONE, "witness.moments": [[[], "-1"]]}),
        ("not-sos", {"claim.polynomial": [], "witness.moments": [[[], "1"]]}),
    ],
)
def test_edited_proofs_are_false(outcome, name, edits):
    assert outcome(name, edits) is Outcome.FALSE_PROOF


def test_a_weaker_bound_still_follows(outcome):
    assert outcome("lower-bound", {"claim.bound": "-7/2"}) is Outcome.PROVED


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("sos", {"claim.polynomial.0.0": [0] * 10**5}),
        ("sos", {"claim.polynomial.0.0": [10**30]}),
        ("sos", {"claim.polynomial.0.0": [-1]}),
        ("sos", {"claim.polynomial.0.0": [1, 0]}),
        ("sos", {"claim.polynomial": ONE + ONE}),
        ("sos", {"claim.polynomial.0.1": "1e999999999"}),
        ("sos", {"claim.polynomial": [[[0] * k, f"1/{10**3000 + k}"] for k in range(50)]}),
        ("sos", {"claim.variables": ["x", "x"]}),
        ("sos", {"witness.blocks.0.inequality": 0}),
        ("sos", {"witness.blocks.0.gram": []}),
        ("sos", {"witness.blocks.0.basis.0": [[[0] * i + [1] * j, "1"] for i in range(64) for j in range(64)]}),
        ("sos", {"witness": {"kind": "functional", "centre": ["0", "0"], "moments": []}}),
        ("sos", {"data": json.loads((FOLDER / "true" / "mean.json").read_text())["data"]}),
        ("lower-bound", {"witness.blocks.0.inequality": -1}),
        ("lower-bound", {"witness.multipliers": []}),
        ("not-sos", {"witness.centre": []}),
        ("not-sos", {"witness.centre": ["9" * 3000] * 2, "claim.polynomial.0.0": [0] * 64 + [1] * 64}),
        (
            "not-sos",
            {
                "claim.variables": [f"x{k}" for k in range(500)],
                "claim.polynomial": [[[k] * 128, "1"] for k in range(500)],
                "witness.centre": ["0"] * 500,
                "witness.moments": [[[0] * 128, "-1"]],
            },
        ),
    ],
)
def test_broken_or_oversized_proofs_are_malformed(outcome, name, edits):
    assert outcome(name, edits) is Outcome.MALFORMED


@pytest.mark.parametrize(("name", "edits"), HOSTILE.values(), ids=HOSTILE)
def test_costly_proofs_are_refused_before_the_costly_step(outcome, name, edits, monkeypatch):
    def unreachable(*_):
        raise AssertionError("the step began")

    monkeypatch.setattr(semidefinite, "_eliminate", unreachable)
    if edits.get("claim.polynomial") != []:
        for step in "quadratic_form", "multiply", "times":
            monkeypatch.setattr(polynomial_proofs, step, unreachable)
    if any(centre != "0" for centre in edits.get("witness.centre", ())):
        monkeypatch.setattr(polynomial_proofs, "substitute", unreachable)
    assert outcome(name, edits) is Outcome.MALFORMED


def test_eliminations_share_one_budget(monkeypatch):
    singular = fmpq_mat(np.diag([0] + [1] * 19).tolist())
    monkeypatch.setattr(semidefinite, "MAX_ELIMINATION_WORK", 150)
    assert first_indefinite([singular]) is None
    with pytest.raises(sr.errors.TooLargeError, match="singular"):
        first_indefinite([singular] * 2)


def test_a_point_refutes_without_any_expansion(outcome):
    assert outcome("not-sos", shifting(list(range(23)), "-1") | {"witness.moments": ONE}) is Outcome.PROVED


@pytest.mark.parametrize(("side", "rank"), [(4, 4), (4, 2), (16, 5), (30, 40)])
def test_semidefiniteness_is_decided_exactly(side, rank, rng):
    factor = rng.integers(-9, 10, (side, rank))
    matrix, identity = fmpq_mat((factor @ factor.T).tolist()) / 7, fmpq_mat(np.eye(side, dtype=int).tolist())
    assert is_semidefinite(matrix)
    assert is_semidefinite(matrix - identity / 10**40) is (rank >= side)
    assert not is_semidefinite(matrix - identity * 1000)
    total = np.full((side, side), fmpq(0))
    for weight, vector in squares_of(matrix):
        assert weight > 0
        values = np.array(list(vector.values()))
        total[np.ix_(list(vector), list(vector))] += np.outer(values, values) * weight
    assert total.tolist() == matrix.tolist()


def test_a_zero_pivot_needs_a_zero_row():
    assert not is_semidefinite(fmpq_mat([[0, 1], [1, 5]]))
