"""The filter for a majority of inliers: which tests run, and what is done about an alarm."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from sosrobust.arrays import Floats
from sosrobust.estimators.filtering.budget import Budget, removable
from sosrobust.estimators.filtering.detection.moment_tests import linear_suspects, used_directions
from sosrobust.estimators.filtering.loop import Action, Alarm, Branch, Stage, Test, explore
from sosrobust.estimators.filtering.scores.profiles import inlier_shares
from sosrobust.estimators.filtering.scores.suspect import Suspect
from sosrobust.estimators.filtering.subsets import Subset

# Rounds before the filter gives up. It needs one or two per cluster of outliers.
MAX_ROUNDS = 400
# Inliers that are not assumed Gaussian may have this many times its kurtosis (and the matching higher moments) before
# their tails are trimmed. The exponential law has 3 times.
HEAVY_TAILS = 10
# Past eps of the weight, trimming needs a statistic this many times its level: most of it then comes from bad rows.
CONCLUSIVE = 2
# The weight just inside a cut, as a share of what it removes. A rough cut leaves part of a cluster behind, so it comes
# after the refinement. Skewed inliers give scores that are not linear a thin shoulder, so those get clean cuts only.
CLEAN_GAP, ROUGH_GAP = 0.01, 0.08
# A refinement goes first if the first share of what it takes is bad: another score may tell the rows apart better.
# Below the second it gains O(eps) at most, and inliers that are only nearly Gaussian would pay for it. A broken
# variance bound waives the second: rows must then go, and a trim would take the farthest, which may all be good.
PURE, WORTHWHILE = 0.9, 0.4
# One trim takes at most this share of eps, so that the metric can follow, and aims this far below the level.
TRIM_STEP, TRIM_AIM = 1 / 6, 0.98
# A round that took a smaller share of eps met strays, and not a cluster that it could have left part of.
FOLLOWED_SHARE = 0.02
# A sum of fewer squares folds a skewed law onto itself, and the crease looks like a clump.
FEWEST_TERMS = 3


@dataclass(frozen=True)
class Cleaner:
    """The actions, from the one that assumes least to the one that costs the inliers most.

    `gaussian` says that the inliers are assumed Gaussian.
    """

    budget: Budget
    gaussian: bool = False
    refines: bool = True
    _spared: dict[int, float] = field(default_factory=dict)  # by the number of rounds so far
    _shares: WeakKeyDictionary[Suspect, Floats | None] = field(default_factory=WeakKeyDictionary)

    def run(self, subset: Subset, test_groups: Sequence[Sequence[Test]]) -> Branch:
        """Filter until no test gives an action anything to do, then refine along the directions that were used."""
        refinements: list[Action] = [self.refine, partial(self.refine, rough=True)] if self.refines else []
        actions: list[Action] = [self.cut, *refinements, partial(self.cut, rough=True), self.trim]
        stages = [Stage(tests, actions) for tests in test_groups]
        if self.refines:
            stages.insert(
                1, Stage([partial(_earlier_directions, least=FOLLOWED_SHARE * self.budget.eps)], refinements[-1:])
            )
        (branch,) = explore(Branch(subset), stages, MAX_ROUNDS)
        return replace(branch, spared=self._spared.get(len(branch.rounds), 0.0))

    def cut(self, branch: Branch, alarm: Alarm, rough: bool = False) -> list[Branch] | None:
        """Remove rows that stand apart from the rest."""
        budget, step = self.budget, len(branch.rounds)

        def factors(suspect: Suspect) -> Floats | None:
            mass, linear = suspect.ranking.mass, suspect.direction is not None
            # Gaussian inliers form no groups. Others may, such as the ones in a column of mostly zeros.
            limit = budget.at_most(mass) if self.gaussian and not rough else budget.for_cuts(branch, mass)
            gap = ROUGH_GAP if rough and (self.gaussian or linear) else CLEAN_GAP
            cut, spared = suspect.tails.best(suspect.freedom, limit, budget.count / 2, gap)
            self._spared[step] = max(self._spared.get(step, 0), linear * spared / budget.count)
            return None if cut is None else 1.0 - cut.rows(suspect.scores)

        return self._each_suspect("cut", branch, alarm, factors)

    def refine(self, branch: Branch, alarm: Alarm, rough: bool = False) -> list[Branch] | None:
        """Scale down the rows that stand above the inliers' law, if enough of the weight so taken is bad."""
        position = alarm.position

        def factors(suspect: Suspect) -> Floats | None:
            if suspect.direction is None and 2 * position.coarse_columns >= min(suspect.terms, position.dimension):
                return None  # a sum of squares of rounded numbers has ripples of its own
            if suspect not in self._shares:
                allowance = self.budget.for_refinement(branch, suspect.ranking.mass)
                self._shares[suspect] = inlier_shares(suspect, allowance, self.gaussian)
            if (shares := self._shares[suspect]) is None:
                return None
            lost = suspect.weights * (1 - shares)
            purity = (0 if suspect.breaks_variance_bound else WORTHWHILE) if rough else PURE
            return shares if lost @ (1 - shares) >= purity * lost.sum() else None

        return self._each_suspect("refine", branch, alarm, factors)

    def trim(self, branch: Branch, alarm: Alarm) -> list[Branch] | None:
        """Remove the rows of highest score until the statistic meets its level."""
        heavy = np.inf if alarm.gaussian_only else alarm.level * HEAVY_TAILS ** (alarm.degree / 2 - 1)
        within_eps = alarm.level if alarm.stated or self.gaussian else heavy
        beyond_eps = CONCLUSIVE * alarm.level if alarm.stated else heavy
        eps, step = self.budget.eps, max(TRIM_STEP * self.budget.eps * self.budget.count, 1)
        for target, share in (within_eps, eps), (beyond_eps, removable(eps)):
            limit = min(step, self.budget.within(share, branch.subset.mass))
            if alarm.excess is None or alarm.value <= target or limit <= 0:
                continue
            if (trimmed := alarm.excess(TRIM_AIM * target, limit)).any():
                direction = alarm.suspects[0].direction if len(alarm.suspects) == 1 else None
                return [branch.after("trim", alarm, [(direction, 1.0 - trimmed)])]
        return None

    def _each_suspect(
        self, action: str, branch: Branch, alarm: Alarm, factors_of: Callable[[Suspect], Floats | None]
    ) -> list[Branch] | None:
        """Act on each score in turn, with the weights that the earlier ones left."""
        weights, steps = branch.subset.weights, list[tuple[Floats | None, Floats]]()
        for suspect in (suspect for suspect in alarm.suspects if self.gaussian or suspect.terms >= FEWEST_TERMS):
            if (factors := factors_of(replace(suspect, weights=weights) if steps else suspect)) is not None:
                weights = weights * factors
                steps.append((suspect.direction, factors))
        return [branch.after(action, alarm, steps)] if steps else None


def _earlier_directions(branch: Branch, least: float) -> Iterator[Alarm]:
    """What a cut leaves of a cluster can hide below every level, but not from a look along the same direction."""
    position = branch.subset.position
    notable = replace(branch, rounds=tuple(step for step in branch.rounds if step.removed > least))
    if not notable.rounds or position.dimension == 0:
        return
    suspects = linear_suspects(position, used_directions(notable, position))
    variance = max((np.average(suspect.scores**2, weights=position.weights) for suspect in suspects), default=0)
    yield Alarm("follow-up", 2, float(variance), np.inf, position, suspects)
