"""Which rows to trim, when nothing stands apart and a statistic must still come down."""

import numpy as np

from sosrobust.arrays import Floats, Mask


def largest(values: Floats, weights: Floats, target: float, limit: float) -> Mask:
    """The rows above `target`, from the top down, as far as `limit` of weight."""
    order = np.argsort(-values)
    cut = np.zeros(len(values), bool)
    cut[order[np.cumsum(weights[order]) <= limit + 1e-9]] = True
    return cut & (values > target)


def excessive(energies: Floats, weights: Floats, target: float, limit: float) -> Mask:
    """The fewest rows of highest energy without which the mean is at most `target`; at most `limit` of weight."""
    order = np.argsort(energies)
    enough = np.searchsorted(np.cumsum((weights * energies)[order]) / np.cumsum(weights[order]), target, "right")
    return largest(energies, weights, float(energies[order[max(int(enough) - 1, 0)]]), limit)
