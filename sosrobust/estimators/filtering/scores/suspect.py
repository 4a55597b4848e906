"""A score that a test points at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosrobust.arrays import Floats
from sosrobust.estimators.filtering.scores.cuts import Tails
from sosrobust.estimators.filtering.scores.histogram import Histogram
from sosrobust.estimators.filtering.scores.ranking import Ranking


@dataclass(frozen=True, eq=False)
class Suspect:
    """A score for each row of a subset, roughly Gaussian on Gaussian inliers, with the rows' weights."""

    scores: Floats
    weights: Floats
    freedom: int  # the parameters that were fitted to choose the score
    luck: float = 0.0  # the standard errors of a surplus that this choice may have made of noise
    direction: Floats | None = None  # of a linear score
    step: float = 0.0  # the most that a linear score moves when a rounded column moves by one step
    parts: Sequence[Suspect] = ()  # the linear scores whose squares this one sums, where they are at hand
    terms: float = np.inf  # about how many squares it sums
    most_mean: float = np.inf  # the inliers', where the user's bound on their covariance limits it
    most_variance: float = np.inf  # likewise

    @cached_property
    def ranking(self) -> Ranking:
        """The scores in order."""
        return Ranking.of(self.scores, self.weights)

    @cached_property
    def tails(self) -> Tails:
        """The possible cuts."""
        return Tails(self.ranking, self.step)

    @cached_property
    def histogram(self) -> Histogram | None:
        """None when there are too few rows, or half of them tie."""
        return Histogram.of(self.ranking, self.step)

    @cached_property
    def breaks_variance_bound(self) -> bool:
        """Whether the variance is too large for inliers of any shape: by three standard errors of their kurtosis."""
        if self.parts:
            return all(part.breaks_variance_bound for part in self.parts[:2])
        if self.most_variance == np.inf:
            return False
        mass = self.weights.sum()
        squares = (self.scores - self.weights @ self.scores / mass) ** 2
        variance, fourth = self.weights @ squares / mass, self.weights @ squares**2 / mass
        return bool(variance > self.most_variance + 3 * np.sqrt(max(fourth - 3 * variance**2, 0) / mass))
