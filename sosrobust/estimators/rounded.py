"""Columns of rounded numbers. Their values lie on a lattice, whose teeth are neither outliers nor components."""

import numpy as np

from sosrobust.arrays import Floats

# A column is rounded when this share of a sample repeats a value.
RECURRING = 0.5
# A step of more pooled deviations than this parts categories, such as 0 and 1, and may well part components.
CATEGORICAL_STEP = 1.5


def lattice_of(ranked: Floats) -> Floats:
    """From a sample with each column sorted: for each rounded column, the move by its usual step, as a row."""
    repeats, moves = ranked[1:] == ranked[:-1], []
    for column in np.flatnonzero(repeats.sum(axis=0) > RECURRING * len(ranked)).tolist():
        halves = np.unique(ranked[1:, column][repeats[:, column]]) / 2  # whose differences cannot overflow
        if len(halves) > 1:
            moves.append(np.eye(1, ranked.shape[1], column)[0] * np.quantile(np.diff(halves), 0.5, method="lower") * 2)
    return np.reshape(moves, (-1, ranked.shape[1]))


def no_thinner_than(lattice: Floats, covariances: Floats) -> Floats:
    """Widen isotropic-position covariances until a Gaussian gains no likelihood by sitting on one tooth.

    That is when each rounded column's variance, given the others, is at least step² / 2π.
    """
    steps = np.linalg.norm(lattice, axis=1)  # zero for a column that is constant on these rows
    lattice = lattice[(steps > np.finfo(float).eps) & (steps < CATEGORICAL_STEP)]
    if not len(lattice):
        return covariances
    given_others = 1 / np.vecdot(lattice @ np.linalg.inv(covariances), lattice)
    return covariances + (lattice.T * np.maximum(1 / (2 * np.pi) - given_others, 0)[..., None, :]) @ lattice
