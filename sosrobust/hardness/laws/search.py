"""How far a Gaussian's parameter can move before its moments can no longer be repaired."""

from collections.abc import Callable
from dataclasses import dataclass
from math import copysign, exp, log

import numpy as np
from scipy.optimize import brentq

from sosrobust.arguments import check_choice
from sosrobust.errors import InputError
from sosrobust.hardness.laws.repairs import Repair, Task, by_linear_program, by_polynomial
from sosrobust.hardness.limits import check_between

# The relative accuracy of the largest move. The linear program's grid costs more than this.
SEARCH_TOLERANCE = 1e-5
# A smaller move is lost in the rounding of the density.
LEAST_MOVE = 1e-12
# No law hides this many times the likely move, and the moments of a far larger one overflow.
FARTHEST_TRIED = 100
# Less headroom counts as this much, which keeps the logarithm within reach of interpolation.
LEAST_HEADROOM = 1e-6
# Headroom falls about as fast as the move grows, or faster. Steps this much longer than that suggests cross the root.
OVERSHOOT = 1.05
# Where they do not, as for a wide Gaussian, each is longer again by this factor.
GROWTH = 4


@dataclass(frozen=True)
class Search:
    """A task for each value of the parameter `name`. At `origin` there would be nothing to repair."""

    task_at: Callable[[float], Task]
    method: str
    ceiling: float
    name: str
    origin: float = 0.0

    def __post_init__(self) -> None:
        check_choice(self.method, "method", ("lp", "polynomial"))
        check_between(self.ceiling, "ceiling", 1, np.inf)

    def _repair(self, value: float) -> Repair:
        task = self.task_at(value)
        return by_linear_program(task, self.ceiling) if self.method == "lp" else by_polynomial(task)

    def run(self, guess: float, chosen: float | None) -> tuple[float, Repair]:
        """The value that the user chose, or else the largest, with its repair. `guess` is a likely size of move."""
        if chosen is None:
            return self._farthest(guess)
        chosen = check_between(chosen, self.name, self.origin + LEAST_MOVE, np.inf)
        if chosen > self.origin + FARTHEST_TRIED * guess or (repair := self._repair(chosen)).headroom < 1:
            largest = self._farthest(guess)[0]
            raise InputError(f"{self.name}={chosen:g} is too large to hide. The largest found is {largest:g}.")
        return chosen, repair

    def _farthest(self, guess: float) -> tuple[float, Repair]:
        """The largest value that has a repair. Headroom is near a power of the move, so the search is on logarithms."""
        repairs: dict[float, Repair] = {}

        def log_headroom(log_move: float) -> float:
            value = self.origin + exp(log_move)
            if value not in repairs:
                repairs[value] = self._repair(value)
            return log(max(repairs[value].headroom, LEAST_HEADROOM))

        near, stride = log(guess), OVERSHOOT
        while log_headroom(near) * log_headroom(far := near + _step(stride * log_headroom(near))) > 0:
            near, stride = far, stride * GROWTH
        brentq(log_headroom, near, far, xtol=SEARCH_TOLERANCE)
        best = max(value for value, repair in repairs.items() if repair.headroom >= 1)
        return best, repairs[best]


def _step(wanted: float) -> float:
    """A change in the move's logarithm, of at most 1."""
    return copysign(min(abs(wanted) + SEARCH_TOLERANCE, 1), wanted)
