"""One score's rows in ascending order. Cuts and histograms both read it, so each score is sorted once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosrobust.arrays import Floats


@dataclass(frozen=True, eq=False)
class Ranking:
    """The scores of the rows that have weight, ascending, and their weights."""

    scores: Floats
    weights: Floats

    @staticmethod
    def of(scores: Floats, weights: Floats) -> Ranking:
        """Where the weights are all alike, the scores alone are sorted, which is several times faster."""
        if weights.min() == weights.max():
            return Ranking(np.sort(scores), weights)
        scores, weights = scores[weights > 0], weights[weights > 0]
        order = np.argsort(scores)
        return Ranking(scores[order], weights[order])

    @cached_property
    def before(self) -> Floats:
        """The weight before each place, and then the total."""
        return np.concatenate([[0], self.weights.cumsum()])

    @property
    def mass(self) -> float:
        """The total weight."""
        return float(self.before[-1])

    def quantiles(self, *shares: float) -> Floats:
        """The scores below which these shares of the weight lie."""
        return self.scores[self.before[1:].searchsorted(self.mass * np.array(shares))]
