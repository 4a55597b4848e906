"""Bringing a mixture to k components: split those that are not Gaussian, and drop those that explain least."""

from dataclasses import dataclass, replace

import numpy as np

from sosrobust.arrays import Mask
from sosrobust.estimators.mixtures import outliers
from sosrobust.estimators.mixtures.em import Fit, Problem
from sosrobust.estimators.mixtures.model import Mixture
from sosrobust.estimators.mixtures.replacements import best_replacement

# Rounds in which components that could be outliers are set aside. Each may uncover another.
DISPLACEMENTS = 4
# Rounds in which a misfitting component is split and the least useful one dropped.
REPAIRS = 3
# A split waits if it gains less than this share of the best one's gain, since it may be a side effect of that misfit.
PROMPT_SHARE = 0.25
# One row counts for at most this much log-likelihood when a component is valued, so a tight clump earns no bonus.
MOST_PER_ROW = 3.0
# A component whose rows would lose this much each is needed, whatever a refit does.
SURELY_NEEDED = 0.7
# A row with this responsibility belongs to a component outright.
SURELY = 0.9


@dataclass
class Resizer:
    """Fits `most` components or fewer. `expected` says that the user gave that number.

    Rows that are set aside as outliers lose their weight in `problem`.
    """

    problem: Problem
    most: int
    expected: bool
    rng: np.random.Generator

    def run(self, start: Mixture) -> tuple[Problem, Fit]:
        """A component that could be all outliers gives up its place. If k is expected, only to a clear split."""
        fit = self._repaired(self.problem.settle(start), self.expected)
        for _ in range(DISPLACEMENTS):
            if not (light := outliers.could_be_bad(self.problem, fit)).any():
                break
            before, other = self.problem, self._repaired(self._without(fit, light), expected=False)
            if self.expected and len(other.mixture) < len(fit.mixture):
                self.problem = before
                break
            fit = other
        return (
            outliers.with_small_groups(self.problem, fit, self.most, self.rng) if self.expected else (self.problem, fit)
        )

    def _repaired(self, start: Fit, expected: bool) -> Fit:
        """Grow and shrink the fit. Where it is full, or was overfull, try to split one component and drop another."""
        grown = self._grown(start, self.most, expected)
        fit = self.shrunk(grown)
        for _ in range(REPAIRS if (len(fit.mixture) == self.most or fit is not grown) and self.most > 1 else 0):
            before, larger = self.problem, self._grown(fit, self.most + 1 + self.most // 8, expected=False)
            if larger is fit:
                break
            other = self.shrunk(larger)
            if self.problem is before and not self._is_better(other, fit):
                break
            fit = other
        return fit

    def _without(self, fit: Fit, components: Mask) -> Fit:
        """Set these components' rows aside, and refit the others."""
        lost = self.problem.posterior(fit)[0][:, :-1][:, components].sum(axis=1)
        self.problem = replace(self.problem, weights=np.where(lost > SURELY, 0, self.problem.weights * (1 - lost)))
        return self.problem.settle(replace(fit, mixture=fit.mixture.only(~components)))

    def _grown(self, fit: Fit, most: int, expected: bool) -> Fit:
        """Split components while that pays and there is room. Clumps of outliers are set aside as they appear."""
        for _ in range(most + DISPLACEMENTS):
            if (bad := outliers.are_bad(self.problem, fit)).any():
                fit = self._without(fit, bad)
            if len(fit.mixture) >= most or (larger := self._split(fit, most - len(fit.mixture), expected)) is None:
                break
            fit = larger
        return fit

    def _split(self, fit: Fit, room: int, expected: bool) -> Fit | None:
        """One round of splits, the most rewarding first."""
        parts, shares = [fit.mixture.only([j]) for j in range(len(fit.mixture))], self.problem.posterior(fit)[0]
        found = {
            j: replacement
            for j, part in enumerate(parts)
            if (
                replacement := best_replacement(
                    self.problem, replace(fit, mixture=part), shares[:, j], room, expected, self.rng
                )
            )
        }
        if not found:
            return None
        least = PROMPT_SHARE * max(replacement.gain for replacement in found.values())
        for j, replacement in sorted(found.items(), key=lambda item: -item[1].gain):
            if len(replacement.mixture) - 1 <= room and replacement.gain > least:
                parts[j] = replacement.mixture
                room -= len(replacement.mixture) - 1
        return self.problem.settle(replace(fit, mixture=Mixture.joined(parts, fit.mixture.weights)))

    def shrunk(self, fit: Fit) -> Fit:
        """Drop components down to the most, and then any that do not pay. Those go first whose rows lose least."""
        problem, start = self.problem, fit
        penalty = problem.parameters * (1 if self.expected else np.log(problem.mass) / 2)  # Akaike's, or Schwarz's
        while len(fit.mixture) > 1:
            shares = problem.posterior(fit)[0][:, :-1]
            lost = problem.weights @ -np.log1p(-np.minimum(shares, -np.expm1(-MOST_PER_ROW)))
            losses = lost + problem.mass * np.log1p(-np.minimum(fit.mixture.weights, 0.99))
            rest = replace(fit, mixture=fit.mixture.only(np.arange(len(losses)) != losses.argmin()))
            if len(fit.mixture) > self.most:
                fit = problem.polish(rest, 2)
                continue
            # Refitting wins back much of a near copy's loss, so the decision is made after it.
            if losses.min() > problem.mass * fit.mixture.weights[losses.argmin()] * SURELY_NEEDED + penalty:
                break
            smaller = problem.settle(rest)
            if (problem.polish(fit, 1).score - smaller.score) * problem.mass > penalty:
                break
            fit = smaller
        return fit if fit is start else problem.settle(fit)

    def _is_better(self, fit: Fit, other: Fit) -> bool:
        """Whether the first explains the rows significantly better, with each row's say capped."""
        gains = np.clip(self.problem.posterior(fit)[1] - self.problem.posterior(other)[1], -MOST_PER_ROW, MOST_PER_ROW)
        return bool(self.problem.weights @ gains > self.problem.parameters)
