"""Polynomials p(z) = (zᵀAz - tr A)/√2 + <b, z>, whose variance under N(0, I) is |A|_F² + |b|².

The linear term stands in for the doubling trick: it absorbs the error of the mean without doubling eps.
"""

import numpy as np

from sosrobust.arrays import Floats
from sosrobust.estimators.filtering.positions import Position
from sosrobust.krylov import top_eigenpairs

# Lanczos steps. An eigenvalue 30% above the rest of the spectrum gains a factor of 10⁴ in them.
STEPS = 9
# Saddlepoints at which the null law is tabulated, before they are squeezed into its cumulant function's domain.
SADDLEPOINTS = np.sinh(np.linspace(-9, 9, 300))


def quadratic_values(points: Floats, matrix: Floats, slope: Floats) -> Floats:
    """p at each point."""
    return (np.vecdot(points @ matrix, points) - np.trace(matrix)) * 0.5**0.5 + points @ slope


def widest_quadratic(position: Position, rng: np.random.Generator, steps: int = STEPS) -> tuple[float, Floats, Floats]:
    """The largest variance of a unit p on isotropic points, with its A and b. No d² × d² matrix is formed."""
    dimension, shares = position.dimension, (position.weights / position.mass).astype(np.float32)

    def correlate(block: Floats, values: Floats) -> Floats:
        """sum_i values_i times the coefficients of evaluation at z_i."""
        matrix = (block.T * values) @ block - values.sum() * np.eye(dimension, dtype=np.float32)
        return np.vstack([(matrix + matrix.T) * 0.125**0.5, values @ block])

    def apply(vectors: Floats) -> Floats:
        matrix, slope = _unpack(vectors[0], dimension)
        image = position.points.sum(
            lambda block, w: correlate(block, w * quadratic_values(block, matrix, slope)), shares
        )
        return image.reshape(1, -1).astype(np.float32)

    # A start drawn through the rows keeps the result affine equivariant.
    start = position.points.sum(correlate, shares * rng.standard_normal(len(shares), np.float32))
    start[:-1] += np.eye(dimension) * np.linalg.norm(start) / dimension
    if not start.any():
        start[-1] = 1
    values, vectors = top_eigenpairs(apply, start.reshape(1, -1).astype(np.float32), steps, 1)
    return float(values[0]), *_unpack(vectors[0], dimension)


def _unpack(vector: Floats, dimension: int) -> tuple[Floats, Floats]:
    return vector[:-dimension].reshape(dimension, dimension), vector[-dimension:]


def normal_scores(values: Floats, curvatures: Floats, slopes: Floats) -> Floats:
    """Transform values of p so that Gaussian points give N(0, 1), by Barndorff-Nielsen's saddlepoint formula.

    `curvatures` are the eigenvalues of A, and `slopes` is b in its eigenbasis.
    """
    a = curvatures[:, None] * 0.5**0.5
    low, high = 0.5 / min(a.min(), -0.01), 0.5 / max(a.max(), 0.01)
    t = SADDLEPOINTS / (1 + SADDLEPOINTS / np.where(SADDLEPOINTS > 0, high, low))
    inverse, b2 = 1 / (1 - 2 * a * t), slopes[:, None] ** 2
    cumulant = (np.log(inverse) / 2 - a * t + b2 * t**2 * inverse / 2).sum(axis=0)
    place = (a * (inverse - 1) + b2 * t * (1 - a * t) * inverse**2).sum(axis=0)
    curvature = (2 * (a * inverse) ** 2 + b2 * inverse**3).sum(axis=0)
    root = np.sign(t) * np.sqrt(2 * (t * place - cumulant))
    scores = root + np.log(t * np.sqrt(curvature) / root) / root
    return np.interp(values, place, scores).astype(values.dtype)
