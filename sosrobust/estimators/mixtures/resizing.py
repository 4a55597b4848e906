"""Bringing a mixture to k components: split those that are not Gaussian, and drop those that explain least."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sosrobust.arrays import Floats, Mask
from sosrobust.estimators.filtering import levels
from sosrobust.estimators.filtering.detection.shape_tests import shape_tests
from sosrobust.estimators.filtering.loop import Branch
from sosrobust.estimators.filtering.positions import Frame, Subset
from sosrobust.estimators.mixtures.comparison import tournament
from sosrobust.estimators.mixtures.em import Fit, Problem
from sosrobust.estimators.mixtures.model import Mixture
from sosrobust.estimators.mixtures.tensors import moment_candidates
from sosrobust.rows import sample_indices

# A component is examined on at most this many rows, or this many per parameter if that is more.
EXAMINED_ROWS, EXAMINED_PER_PARAMETER = 30_000, 80
# EM's steps and tolerance while candidates are compared.
TRIAL_STEPS, TRIAL_TOLERANCE = 40, 1e-4
# The tournament's entrants, and how many of its leaders are polished.
ENTRANTS, FINALISTS = 5, 2
# One row counts for at most this much log-likelihood when a component is valued, so a tight clump earns no bonus.
MOST_PER_ROW = 3.0
# A component whose rows would lose this much each is needed, whatever a refit does.
SURELY_NEEDED = 0.7
# A row with this responsibility belongs to a component outright.
SURELY = 0.9
# The log-likelihood per parameter that an expected component must gain. Fitting noise gains about 1/2 to 1.
EXPECTED_PENALTY = 1.5


@dataclass(frozen=True)
class Replacement:
    """Components for one component's rows, and what they gain over it beyond a penalty for their parameters."""

    component: int
    mixture: Mixture
    gain: float


def whole_subset(problem: Problem) -> Subset:
    """The problem's rows, for the filter's tests."""
    dimension = problem.points.dimension
    frame = Frame.plain(problem.points, np.ones(dimension) if problem.spherical else None)
    return Subset(frame, np.arange(problem.points.count), problem.weights)


@dataclass(frozen=True)
class Resizer:
    """Grows and shrinks fits of one problem."""

    problem: Problem
    rng: np.random.Generator

    def settle(self, start: Mixture | Fit) -> Fit:
        """A short run of EM."""
        return self.problem.polish(start, TRIAL_STEPS, TRIAL_TOLERANCE)

    def without(self, fit: Fit, components: Mask) -> tuple["Resizer", Fit]:
        """The same with these components' rows set aside as outliers."""
        lost = self.problem.posterior(fit)[0][:, :-1][:, components].sum(axis=1)
        weights = np.where(lost > SURELY, 0, self.problem.weights * (1 - lost))
        resizer = Resizer(replace(self.problem, weights=weights), self.rng)
        return resizer, resizer.settle(replace(fit, mixture=fit.mixture.only(~components)))

    def grown(self, fit: Fit, most: int, expected: bool = False) -> Fit:
        """Split components, the most rewarding first, while that pays and there is room.

        `expected` says that the user gave `most` as the number of components.
        """
        while len(fit.mixture) < most:
            room, shares = most - len(fit.mixture), self.problem.posterior(fit)[0]
            found = [self._replacement(fit, j, shares[:, j], room, expected) for j in range(len(fit.mixture))]
            parts = [fit.mixture.only([j]) for j in range(len(fit.mixture))]
            rewarding = sorted(filter(None, found), key=lambda replacement: -replacement.gain)
            for replacement in rewarding:
                # A much smaller gain waits, since it may be a side effect of the larger misfit.
                if len(replacement.mixture) - 1 <= room and replacement.gain > rewarding[0].gain / 4:
                    parts[replacement.component] = replacement.mixture
                    room -= len(replacement.mixture) - 1
            if not rewarding:
                break
            fit = self.settle(replace(fit, mixture=Mixture.joined(parts, fit.mixture.weights)))
        return fit

    def shrunk(self, fit: Fit, k: int) -> Fit:
        """Drop components down to k, and then any that do not pay. Those go first whose rows lose least."""
        problem, start = self.problem, fit
        while len(fit.mixture) > 1:
            shares = problem.posterior(fit)[0][:, :-1]
            lost = problem.weights @ -np.log1p(-np.minimum(shares, -np.expm1(-MOST_PER_ROW)))
            losses = lost + problem.mass * np.log1p(-np.minimum(fit.mixture.weights, 0.99))
            rest = replace(fit, mixture=fit.mixture.only(np.arange(len(losses)) != losses.argmin()))
            if len(fit.mixture) > k:
                fit = problem.polish(rest, 2)
                continue
            # Refitting wins back much of a near copy's loss, so the decision is made after it.
            if losses.min() > problem.mass * fit.mixture.weights[losses.argmin()] * SURELY_NEEDED:
                break
            smaller = self.settle(rest)
            if (problem.polish(fit, 1).score - smaller.score) * problem.mass > problem.parameters:
                break
            fit = smaller
        return fit if fit is start else self.settle(fit)

    def is_better(self, fit: Fit, other: Fit) -> bool:
        """Whether the first explains the rows significantly better, with each row's say capped."""
        gains = np.clip(self.problem.posterior(fit)[1] - self.problem.posterior(other)[1], -MOST_PER_ROW, MOST_PER_ROW)
        return bool(self.problem.weights @ gains > self.problem.parameters)

    def _replacement(self, fit: Fit, component: int, shares: Floats, room: int, expected: bool) -> Replacement | None:
        size = max(EXAMINED_ROWS, int(EXAMINED_PER_PARAMETER * self.problem.parameters))
        weights = self.problem.weights * shares
        if weights.sum() < 4 * (self.problem.points.dimension + 1):
            return None
        local = self.problem.restricted(weights, size, self.rng)
        subset, single = whole_subset(local), replace(fit, mixture=fit.mixture.only([component]))
        if not (local.spherical or expected or self._fails_a_test(subset)):
            return None
        # Schwarz's penalty, unless the user expects more components.
        penalty, best = local.parameters * (EXPECTED_PENALTY if expected else np.log(local.mass) / 2), None
        baseline = local.polish(single, 3).score
        for starts in (
            self._spherical_starts(subset, single.mixture, room) if local.spherical else self._starts(subset, room)
        ):
            trials = [local.polish(replace(fit, mixture=start), TRIAL_STEPS, TRIAL_TOLERANCE) for start in starts]
            winner = max(trials, key=lambda trial: trial.score)
            gain = (winner.score - baseline) * local.mass - (len(winner.mixture) - 1) * penalty
            if (gain := gain * weights.sum() / local.mass) > (best.gain if best else 0):
                best = Replacement(component, winner.mixture, gain)
            elif not local.spherical:
                break
        return best

    def _fails_a_test(self, subset: Subset) -> bool:
        return any(alarm.value > alarm.level for test in shape_tests(self.rng) for alarm in test(Branch(subset)))

    def _starts(self, subset: Subset, room: int) -> Iterator[list[Mixture]]:
        """For two components and then three: the leaders of a tournament among the moment search's candidates."""
        position, colouring = subset.isotropic, subset.covariance @ subset.whitener.T
        for k in range(2, min(room, 2) + 2) if position.dimension else ():
            entrants = moment_candidates(position, k, self.rng)[:ENTRANTS]
            leaders = tournament(entrants, position.points, position.weights, self.rng)[:FINALISTS]
            yield [leader.mapped(colouring, subset.mean).thickened() for leader in leaders]

    def _spherical_starts(self, subset: Subset, single: Mixture, room: int) -> Iterator[list[Mixture]]:
        """Two halves along the widest direction, or a core within a halo; then as many as there is room for."""
        values, vectors = subset.position.top_variances
        mean, covariance, even = single.means[0], single.covariances[0], np.full(2, 0.5)
        step = vectors[0] * np.sqrt(max(values[0] - covariance[0, 0], values[0] / 10))
        halves = Mixture(even, np.array([mean - step, mean + step]), np.array([covariance] * 2))
        yield [halves, Mixture(even, np.array([mean] * 2), np.array([covariance / 1.5, covariance * 1.5]))]
        if room > 1 and values[0] > covariance[0, 0] * levels.variance_alarm(subset.mass, len(mean)):
            # Many close components hide from every split in two. Start them at rows, drawn in towards the mean.
            rows = subset.rows.take(sample_indices(subset.rows.count, room + 1, self.rng))
            yield [Mixture(np.full(len(rows), 1 / len(rows)), (mean + rows) / 2, np.array([covariance] * len(rows)))]
