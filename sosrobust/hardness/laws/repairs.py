"""Two ways to change a Gaussian so that its Hermite moments move to given values.

The allowed changes form a convex set that contains zero. So each method finds the largest multiple of the wanted move
that it can make, its `headroom`. Whenever that is at least 1, a scaled-down change makes the move exactly.
"""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from scipy.optimize import linprog

from sosrobust.arrays import Floats, Mask
from sosrobust.errors import SolverError
from sosrobust.hardness.laws.line import hermite_values, log_gaussian
from sosrobust.hardness.laws.patch import Patch
from sosrobust.hardness.laws.pieces import Pieces

# The linear program's cells, in deviations. Halving their width gains under 0.1% of shift.
CELL_EDGES = np.r_[-np.inf, np.linspace(-8, 8, 641), np.inf]
# Half-widths tried for the patch, in deviations. The best one grows as √log(1/eps), as in the analysis.
PATCH_REACHES = np.arange(0.5, 7.01, 0.125)
# The patch may take all but a hundredth of the density at these points, which covers what lies between them.
PATCH_GRID, PATCH_DEPTH = np.linspace(-1, 1, 1001), 0.99
# The fastest method at the least tolerance that HiGHS accepts, then others for when it stalls. The law is rechecked.
METHODS = (("highs-ds", 1e-10), ("highs-ds", 1e-8), ("highs-ipm", 1e-8))
# HiGHS drops entries below 1e-9. With columns this long, those are too small to spoil the match.
UNIT_MOVES = 100
# Neighbouring cells whose factors differ only by rounding become one piece.
SAME_FACTOR = 1e-13


@dataclass(frozen=True)
class Task:
    """Change weight · N(mean, deviation²) so that its integrals against h_0, h_1, ... are `wanted`.

    It must stay non-negative, and at most `budget` of mass may be taken away.
    """

    weight: float
    mean: float
    deviation: float
    wanted: Floats
    budget: float

    @property
    def gaussian(self) -> Pieces:
        """The function to change."""
        return Pieces.of(self.weight, self.mean, self.deviation)


@dataclass(frozen=True)
class Repair:
    """The changed Gaussian. It is a solution only if `headroom` is at least 1."""

    headroom: float
    pieces: Pieces
    patch: Patch | None = None


def by_polynomial(task: Task) -> Repair:
    """Add the one polynomial of least degree that makes the move, on the interval that leaves most headroom."""
    move = task.wanted - task.gaussian.hermite_integrals(len(task.wanted) - 1)[:, 0]

    def on_interval(reach: float) -> tuple[float, Patch]:
        patch, x = Patch.with_integrals(reach, move), reach * PATCH_GRID
        depth = np.max(-patch(x) / (task.weight * np.exp(log_gaussian(x, task.mean, task.deviation))))
        return PATCH_DEPTH / float(depth), patch

    ranked = sorted(map(on_interval, (PATCH_REACHES * task.deviation).tolist()), key=itemgetter(0), reverse=True)
    best = Repair(0, task.gaussian)
    for room, patch in ranked:
        if room > best.headroom and (headroom := min(room, task.budget / patch.negative_mass)) > best.headroom:
            best = Repair(headroom, task.gaussian, patch)
    return best


def by_linear_program(task: Task, ceiling: float) -> Repair:
    """Multiply the density by a factor from 0 to `ceiling` on each cell, with the most headroom."""
    edges = task.mean + task.deviation * CELL_EDGES
    cells = Pieces.of(task.weight, task.mean, task.deviation, edges[:-1], edges[1:])
    integrals, start = cells.hermite_integrals(len(task.wanted) - 1), 1.0 * _can_stay(cells, len(task.wanted) - 1)
    move, budget = task.wanted - integrals @ start, task.budget - integrals[0] @ (1 - start)
    size = float(np.linalg.norm(move))
    if budget <= 0:
        return Repair(0, task.gaussian)
    # HiGHS's tolerances are absolute, so each cell is counted in the unit that moves the moments by a set amount.
    units = UNIT_MOVES * size / np.linalg.norm(integrals, axis=0)
    effects = integrals * units / size
    # The unknowns are what each cell gains, what it loses, and the headroom. An emptied cell's gain is a refund.
    solution = _maximise_last(
        equations=np.column_stack([effects, -effects, -move / size]),
        costs=np.r_[(start - 1) * effects[0], effects[0], 0],
        budget=budget / size,
        most=np.r_[np.where(start, ceiling - 1, 1) / units, start / units, np.inf],
    )
    (gains, losses), headroom = solution[:-1].reshape(2, -1) * units, float(solution[-1])
    factors = np.clip(start + (gains - losses) / max(headroom, 1), 0, ceiling)
    starts = np.flatnonzero(~np.isclose(factors, np.r_[np.nan, factors[:-1]], rtol=SAME_FACTOR, atol=0))
    ends = edges[np.r_[starts, -1]]
    return Repair(headroom, Pieces.of(task.weight * factors[starts], task.mean, task.deviation, ends[:-1], ends[1:]))


def _maximise_last(equations: Floats, costs: Floats, budget: float, most: Floats) -> Floats:
    """The x from 0 to `most`, with equations·x = 0 and costs·x <= budget, whose last entry is largest."""
    objective, bounds = np.r_[np.zeros(len(most) - 1), -1], np.column_stack([np.zeros(len(most)), most])
    for method, tolerance in METHODS:
        options = {"presolve": False, "primal_feasibility_tolerance": tolerance}
        found = linprog(
            objective, [costs], [budget], equations, np.zeros(len(equations)), bounds, method, options=options
        )
        if found.success:
            return found.x
    raise SolverError(f"The linear program for the moments failed: {found.message} Try fewer moments.")


def _can_stay(cells: Pieces, degree: int) -> Mask:
    """Whether a law with the moments of N(0, 1) up to this degree can hold all of each cell.

    It has at most 1 / Σ_(k ≤ degree/2) h_k(x)² beyond x, which is Christoffel's function. Emptying the other cells
    first leaves a move of modest size, where a wide Gaussian's own moments reach 1e9.
    """
    nearest = np.clip(0, cells.lows, cells.highs)
    return np.square(hermite_values(nearest, degree // 2)).sum(axis=0) * cells.masses <= 1
