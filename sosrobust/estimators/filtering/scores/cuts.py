"""Hard cuts on one score. They assume nothing of the inliers' shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, rel_entr

from sosrobust.arrays import Floats, Integers, Mask
from sosrobust.estimators.filtering.scores.ranking import Ranking

# Rows beyond a distance T are cut only if they outnumber those between WINDOW·T and T. Inliers whose tail falls like
# T^-1.2 or faster have at most half as many beyond T as in that window, so most of the rows cut are bad.
WINDOW = 0.4
# Rows between this share of T and T are just inside the cut.
JUST_INSIDE = 0.75
# Nearer than this many deviations of the other rows, T is in their bulk and not their tail.
LEAST_DEVIATIONS = 3
# A cut that would gain by taking this share more runs through a cluster, and not around it.
EXTENSION = 0.1
# A cut may grow by this factor to reach the valley.
SLIDE = 1.3
# The chance that some subset of Gaussian rows is as well separated, in some direction, as the rows cut.
SEPARATION_RISK = 0.1
# Many rows are handled in groups of neighbours. They start at these shares of the rows, at these ranks from each end,
# and after this many of the widest gaps, so that a cut between groups is as good as any.
EVEN_STARTS, OUTER_STARTS, GAPS = np.arange(512) / 512, np.unique(np.rint(1.04 ** np.arange(400))).astype(np.intp), 64


@dataclass(frozen=True)
class Cut:
    """The rows below `low` and above `high`, their weight, and their `gain` over the weight in their window."""

    low: float
    high: float
    weight: float
    gain: float

    def rows(self, scores: Floats) -> Mask:
        """Which rows it takes."""
        return (scores < self.low) | (scores > self.high)


class Tails:
    """The tails of one score, on either side and on both, that may stand apart from the rest.

    Among numbers rounded to a `step`, a tail starts half a step before its first row.
    """

    def __init__(self, ranking: Ranking, step: float = 0.0) -> None:
        starts = _group_starts(ranking.scores)
        weights = np.add.reduceat(ranking.weights, starts)
        means = np.add.reduceat(ranking.weights * ranking.scores, starts) / weights
        centred, rising = means - ranking.quantiles(0.5), np.arange(len(starts))
        outward = np.abs(centred).argsort(kind="stable")  # two sorted runs, so this is one merge
        self._scores, self._starts = ranking.scores, np.append(starts, len(ranking.scores))
        self._sides = [
            (order, _Side(centred[order] * (sign or 1), weights[order], step, two_sided=not sign))
            for order, sign in ((rising, 1), (rising[::-1], -1), (outward, 0))
        ]

    def best(self, freedom: int, limit: float, majority: float, gap: float) -> tuple[Cut | None, float]:
        """The tail that stands most clearly apart and weighs at most `limit`.

        The inliers weigh more than `majority`. The rows just inside the cut may weigh `gap` times the tail.
        Also returns the weight of the best tail that was too heavy, or 0.
        """
        best, spared = None, 0.0
        for order, side in self._sides:
            if (gains := side.gains(freedom, majority, gap)) is None:
                continue
            allowed = np.where(side.tails <= limit + 1e-9, gains, 0)
            if allowed[place := allowed.argmax()] > (best.gain if best else 0):
                kept = order[: side.last[place] + 1]
                low, high = self._scores[[self._starts[kept.min()], self._starts[kept.max() + 1] - 1]]
                best = Cut(low, high, side.tails[place], allowed[place])
            if gains.max() > allowed.max():
                spared = max(spared, float(side.tails[gains.argmax()]))
        return best, spared


def _group_starts(ranked: Floats) -> Integers:
    count = len(ranked)
    if count <= 4 * len(EVEN_STARTS):
        return np.arange(count)
    outer, even = OUTER_STARTS[: OUTER_STARTS.searchsorted(count // 2)], (EVEN_STARTS * count).astype(np.intp)
    gaps = 1 + np.diff(ranked).argpartition(-GAPS)[-GAPS:]
    starts = np.sort(np.concatenate([outer, even, gaps, count - outer]))
    return starts[np.diff(starts, append=count) > 0]


class _Side:
    """For groups ranked outward, each possible tail: the `last` group before it, and its weight in `tails`."""

    def __init__(self, scores: Floats, weights: Floats, step: float, two_sided: bool) -> None:
        self._two_sided, self._reach = two_sided, np.abs(scores) if two_sided else scores
        moments = weights * scores
        self._sums = mass, first, second = weights.cumsum(), moments.cumsum(), (moments * scores).cumsum()
        mean = first[:-1] / mass[:-1]
        squares, centre = np.maximum(second[:-1] - first[:-1] * mean, 0), mean * (not two_sided)
        distances = self._reach[1:] - centre - step / 2
        outlying = distances > LEAST_DEVIATIONS * np.sqrt(squares / mass[:-1])
        self.last = last = np.flatnonzero(outlying & (mass[:-1] >= mass[-1] / 4))
        self.tails, self._squares = mass[-1] - mass[last], squares[last]
        self._centre, self._distances = centre[last], distances[last]
        self._window = self._inside(WINDOW)

    def _inside(self, share: float) -> Floats:
        """The weight between this share of the way to each tail and the tail."""
        mass, starts = self._sums[0], self._centre + share * self._distances
        inner = np.minimum(self._reach.searchsorted(starts, "right") - 1, self.last)
        return mass[self.last] - np.where(inner < 0, 0, mass[inner])

    def gains(self, freedom: int, majority: float, gap: float) -> Floats | None:
        """Each tail's weight less its window's, or 0 where it must not be cut. None if none may be."""
        tails, window, (mass, first, second) = self.tails, self._window, self._sums
        # If a tail and its window held the majority, they could be the inliers.
        gains = np.where(tails + window < majority, tails - window, 0)
        if gains.max(initial=0) <= 0:
            return None
        just_inside, longer = self._inside(JUST_INSIDE), np.searchsorted(-tails, -(1 + EXTENSION) * tails - 1)
        at = np.flatnonzero((gains > 0) & (just_inside <= gap * tails) & (gains >= (tails - window)[longer]))
        squares, last = self._squares[at], self.last[at]
        if not self._two_sided:
            squares = squares + (second[-1] - second[last]) - (first[-1] - first[last]) ** 2 / tails[at]
        total = max(second[-1] - first[-1] ** 2 / mass[-1], np.finfo(float).tiny)
        at = at[_is_significant(squares / total, freedom + self._two_sided * (tails[at] - 1), tails[at], mass[-1])]
        if not len(at):
            return None

        allowed = np.zeros(len(gains))
        allowed[at] = gains[at]
        # The window lags, so the best gain lies some way up a cluster's flank. Slide back to the valley.
        best = allowed.argmax()
        nearby = np.flatnonzero(tails[: best + 1] <= min(SLIDE * tails[best], majority))[::-1]
        allowed[nearby[just_inside[nearby].argmin()]] = gains[best]
        return allowed


def _is_significant(share: Floats, used: Floats, tails: Floats, count: float) -> Mask:
    """Whether Gaussian rows would hardly leave so small a share of the sum of squares, after any split of this size.

    For one split that share has a Beta law, with `used` degrees of freedom spent. Chernoff's bound on its tail is
    summed over all splits.
    """
    usual, share = np.clip(1 - used / max(count - 1, 1), 0, 1), np.clip(share, 1e-12, 1 - 1e-12)
    surprise = (count - 1) / 2 * (rel_entr(usual, share) + rel_entr(1 - usual, 1 - share))
    splits = count * (entr(tails / count) + entr(1 - tails / count))
    return (share < usual) & (surprise > splits - np.log(SEPARATION_RISK))
