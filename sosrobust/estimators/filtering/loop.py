"""The one loop: test the moments, and filter or split on what a failed test points at."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import tee

import numpy as np

from sosrobust.arrays import Floats, Mask
from sosrobust.estimators.filtering.positions import Position
from sosrobust.estimators.filtering.scores.suspect import Suspect
from sosrobust.estimators.filtering.subsets import Subset
from sosrobust.progress import tracked


@dataclass(frozen=True)
class Alarm:
    """A test's finding: its statistic `value`, against the `level` that the inliers should meet.

    `excess(target, limit)` marks the rows without which the statistic is at most `target`, as far as `limit` of weight.
    """

    test: str
    degree: int
    value: float
    level: float
    position: Position
    suspects: Sequence[Suspect]
    excess: Callable[[float, float], Mask] | None = None
    stated: bool = False  # whether `level` follows from a bound that the user gave
    gaussian_only: bool = False  # whether inliers of other shapes may exceed `level` by any factor


@dataclass(frozen=True)
class Round:
    """One step of the filter. All of it is numerical.

    A `test` of this `degree` found the statistic `bound`, where inliers stay below `threshold`. The `action` then took
    `removed` of the weight, as a share of all rows. `direction` is the unit vector in the data's columns along which
    it acted or, for a score that is not linear, towards the rows that it removed.
    """

    test: str
    degree: int
    bound: float
    threshold: float
    action: str
    removed: float
    direction: Floats = field(repr=False)


@dataclass(frozen=True)
class Branch:
    """A subset, and the rounds that led to it.

    `spared` is the share in a group apart, but too large to be bad. `collateral` is the weight that good rows are
    expected to have lost: a step that scales rows by a factor takes that share of them to be good.
    """

    subset: Subset
    rounds: tuple[Round, ...] = ()
    spared: float = 0.0
    collateral: float = 0.0

    def light(self) -> Branch:
        """The branch without its cached copies of the rows, for a result to keep."""
        return replace(self, subset=replace(self.subset, frame=replace(self.subset.frame)))

    def round(self, alarm: Alarm, action: str, direction: Floats, lost: float) -> Round:
        """The record of a step along a direction in the alarm's position, which took this much weight."""
        removed, towards = lost / self.subset.frame.rows.count, alarm.position.in_columns(direction)
        return Round(alarm.test, alarm.degree, alarm.value, alarm.level, action, removed, towards)

    def after(self, action: str, alarm: Alarm, steps: Sequence[tuple[Floats | None, Floats]]) -> Branch:
        """The branch after each step, a direction with one factor per row, has scaled the weights."""
        rounds, share, collateral = list(self.rounds), np.ones(len(self.subset.weights)), self.collateral
        for direction, factors in steps:
            lost = self.subset.weights * share * (1 - factors)
            towards = alarm.position.mean(lost) if direction is None else direction
            rounds.append(self.round(alarm, action, towards, float(lost.sum())))
            share, collateral = share * factors, collateral + float(lost @ factors)
        return Branch(self.subset.reweighted(share), tuple(rounds), collateral=collateral)


Test = Callable[[Branch], Iterable[Alarm]]
Action = Callable[[Branch, Alarm], Sequence[Branch] | None]  # None: this alarm gives the action nothing to do


@dataclass(frozen=True)
class Stage:
    """Tests, and the actions to try on their alarms. The first action is tried on every alarm before the second."""

    tests: Sequence[Test]
    actions: Sequence[Action]

    def advance(self, branch: Branch) -> Sequence[Branch] | None:
        """The branch's children. A test runs only if no earlier one led to the first action."""
        alarms = (alarm for test in self.tests for alarm in test(branch))
        for action, replay in zip(self.actions, tee(alarms, len(self.actions)), strict=True):
            for alarm in replay:
                if (children := action(branch, alarm)) is not None:
                    return children
        return None


def explore(
    root: Branch, stages: Sequence[Stage], max_rounds: float = np.inf, is_spent: Callable[[Branch], bool] | None = None
) -> Iterator[Branch]:
    """Yield each branch that no stage changes, or that has had `max_rounds` rounds. Cheap stages come first.

    The search is depth first, and drops a branch that `is_spent` by the time that its turn comes.
    """
    pending = [root]
    for branch in tracked(iter(lambda: pending.pop() if pending else None, None), "filtering", "rounds"):
        if is_spent and is_spent(branch):
            continue
        for stage in stages if len(branch.rounds) < max_rounds else ():
            if (children := stage.advance(branch)) is not None:
                pending.extend(children)
                branch.subset.forget()
                break
        else:
            yield branch
