"""The interface of a law on the line, and the corrupted Gaussians that implement it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sosrobust.arguments import Seed
from sosrobust.arrays import Floats, read_only
from sosrobust.errors import InputError
from sosrobust.hardness.laws.line import GAUSSIAN_KNOTS, by_rejection, integral, log_gaussian
from sosrobust.hardness.laws.patch import Patch
from sosrobust.hardness.laws.pieces import Pieces
from sosrobust.hardness.limits import MAX_HERMITE_DEGREE, check_at_most, check_draws
from sosrobust.rows import finite_array


@dataclass(frozen=True)
class Law(ABC):
    """A law A whose moments up to degree `moments` are those of N(0, 1).

    It is within total variation `eps` of the inliers' law, N(shift, variance). All its figures are numerical.
    """

    moments: int
    eps: float
    shift: float
    variance: float

    def logpdf(self, x: ArrayLike) -> Floats:
        """The logarithm of the density."""
        with np.errstate(divide="ignore"):
            return self._logpdf(finite_array(x, "x"))[()]

    def pdf(self, x: ArrayLike) -> Floats:
        """The density."""
        return np.exp(self.logpdf(x))

    def sample(self, n: int, rng: Seed = None) -> Floats:
        """n independent draws."""
        return self._sample(check_draws(n, 1), np.random.default_rng(rng))

    def hermite_coefficients(self, degree: int) -> Floats:
        """a_0 to a_degree, where a_k = E He_k(X) / √k!. Then A = φ Σ a_k He_k / √k!, and a_1 to a_moments vanish."""
        return self._hermite_coefficients(check_at_most(degree, "degree", 0, MAX_HERMITE_DEGREE))

    def inlier_chance(self, x: ArrayLike) -> Floats:
        """The chance that a draw at x is also the inliers' draw, when the two laws are coupled as closely as can be."""
        excess = self.logpdf(x) - log_gaussian(finite_array(x, "x"), self.shift, self.variance**0.5)
        return np.exp(-np.maximum(excess, 0))

    @cached_property
    def spectrum(self) -> Floats:
        """The a_k², as far as the series is ever taken. The matched ones are exactly zero, without rounding error."""
        squares = self._hermite_coefficients(MAX_HERMITE_DEGREE) ** 2
        squares[: self.moments + 1] = 0
        return read_only(squares)

    @property
    @abstractmethod
    def chi_square(self) -> float:
        """The divergence from N(0, 1): ∫ A² / φ - 1 = Σ_(k≥1) a_k². Infinite if it diverges or overflows."""

    @abstractmethod
    def _logpdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def _sample(self, count: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def _hermite_coefficients(self, degree: int) -> Floats: ...


def check_law(law: object) -> None:
    """Refuse anything but a law on the line."""
    if not isinstance(law, Law):
        raise InputError(f"law must be a law on the line, such as shifted_mean(0.01, 4), but is {law!r:.60}.")


@dataclass(frozen=True)
class CorruptedGaussian(Law):
    """A density that is a sum of Gaussian `pieces`, and of a polynomial `patch` if it has one."""

    pieces: Pieces = field(repr=False)
    patch: Patch | None = field(default=None, repr=False)

    @cached_property
    def chi_square(self) -> float:
        if not self.pieces.square_integrable:
            return np.inf

        def integrand(x: Floats) -> Floats:
            log_root = log_gaussian(x) / 2
            return np.square(np.exp(self.logpdf(x) - log_root) - np.exp(log_root))

        with np.errstate(over="ignore"):
            return integral(integrand, np.r_[GAUSSIAN_KNOTS, self.pieces.knots, self.patch.knots if self.patch else []])

    def smoothed_density(self, y: Floats, cosine: float, sine: float) -> Floats:
        """The density of cosine · X + sine · Z, where sine is positive."""
        if cosine == 0:
            return np.exp(log_gaussian(y, 0, sine))
        patched = self.patch.smoothed_density(y, cosine, sine) if self.patch else 0
        return np.maximum(self.pieces.smoothed_density(y, cosine, sine) + patched, 0)

    def _logpdf(self, x: Floats) -> Floats:
        logs = self.pieces.log_density(x)
        if self.patch:
            inside = np.abs(x) <= self.patch.reach
            logs[inside] = np.log(np.exp(logs[inside]) + self.patch(x[inside]))
        return logs

    def _sample(self, count: int, rng: np.random.Generator) -> Floats:
        if (patch := self.patch) is None:
            return self.pieces.sample(count, rng)
        box = 2 * patch.reach * patch.height

        def accepted_of(size: int) -> Floats:
            """The envelope is the pieces plus a box around the patch."""
            in_box = rng.random(size) * (1 + box) < box
            x = np.where(in_box, rng.uniform(-patch.reach, patch.reach, size), self.pieces.sample(size, rng))
            base = np.exp(self.pieces.log_density(x))
            return x[rng.random(size) * (base + patch.height * (np.abs(x) <= patch.reach)) <= base + patch(x)]

        return by_rejection(count, accepted_of)

    def _hermite_coefficients(self, degree: int) -> Floats:
        patched = self.patch.hermite_integrals(degree) if self.patch else 0
        return self.pieces.hermite_integrals(degree).sum(axis=1) + patched
