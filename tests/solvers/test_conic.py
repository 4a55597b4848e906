import numpy as np
import pytest
import scipy.sparse

from sosrobust.relaxations.conic import Cones, ConicProgram, Status, triangle, unfolding
from sosrobust.solvers.conic.checking import checked
from sosrobust.solvers.conic.dispatch import Effort, solve_conic, starts_with_scs
from sosrobust.solvers.conic.native import Report

SIDES = (4, 1, 2, 3, 2)


@pytest.fixture
def eigenvalue_program(rng):
    """Minimise Σ <C_k, X_k> over blocks of trace 1, which gives the sum of the least eigenvalues."""
    costs = [(square := rng.standard_normal((side, side))) + square.T for side in SIDES]
    packed = np.concatenate([(cost / unfolding(len(cost))[1])[triangle(len(cost))] for cost in costs])
    traces = scipy.sparse.block_diag([np.equal(*triangle(side))[None] * 3.0 for side in SIDES], format="csc")
    conic = ConicProgram(scipy.sparse.csc_array(traces), np.full(len(SIDES), 3.0), packed, Cones(0, SIDES))
    return conic, np.array([np.linalg.eigvalsh(cost)[0] for cost in costs])


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs", "cvxpy:clarabel", "cvxpy:scs"])
def test_every_adapter_packs_blocks_and_signs_duals_alike(eigenvalue_program, solver):
    conic, least = eigenvalue_program
    solution = solve_conic(conic, Effort(solver))
    assert solution.status is Status.SOLVED
    assert conic.cost @ solution.point == pytest.approx(least.sum(), abs=1e-5)
    np.testing.assert_allclose(-3 * solution.moments, least, atol=1e-5)


@pytest.mark.parametrize(("sides", "first"), [((18,), False), ((19,), True), ((10,) * 10_000, False), ((41, 3), True)])
def test_scs_goes_first_by_the_size_of_the_blocks_and_not_their_number(sides, first):
    assert starts_with_scs(ConicProgram(None, np.empty(0), np.empty(0), Cones(0, sides)), Effort()) is first


@pytest.mark.parametrize(("gap", "solver"), [(1, "scs"), (1e-7, "clarabel")])
def test_a_small_program_keeps_the_answer_of_scs_only_if_its_rank_is_clear(gap, solver):
    """Minimise <C, X> at trace 1, where the two least eigenvalues of C are `gap` apart."""
    cost = np.diag([0, gap, *range(2, 20)])[triangle(20)].astype(float)
    trace = scipy.sparse.csc_array(np.equal(*triangle(20))[None] * 1.0)
    solution = solve_conic(ConicProgram(trace, np.ones(1), cost, Cones(0, (20,))), Effort())
    assert (solution.solver, cost @ solution.point) == (solver, pytest.approx(0, abs=1e-8))


def test_a_status_that_the_residuals_do_not_support_is_overruled(eigenvalue_program):
    conic, _ = eigenvalue_program
    good = solve_conic(conic, Effort())

    def status(claimed, error):
        return checked(conic, Report(claimed, good.point + error, good.moments), "any", 1e-9).status

    assert status(Status.SOLVED, 1e-6) is Status.NEARLY_SOLVED
    assert status(Status.SOLVED, 0.1) is status(Status.SOLVED, np.nan) is Status.STALLED
    assert status(Status.INFEASIBLE, 0) is status(Status.UNBOUNDED, 0) is Status.STALLED
    assert status(Status.OUT_OF_BUDGET, 0.1) is Status.OUT_OF_BUDGET
