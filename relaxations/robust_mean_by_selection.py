"""Robust mean with one Boolean variable per row, in the manner of Hopkins and Li, at moment degree 2.

The w_i select (1 - eps)n rows whose covariance is at most I, which is stated as I - covariance = BBᵀ. The estimate is
the pseudoexpectation of the selected rows' mean. The program grows as n⁴, so it suits only a dozen rows.
"""

import numpy as np
import sympy

import sosrobust as sr

inliers = np.random.default_rng(0).uniform(-1, 1, size=(7, 2)).round(2)
rows = np.vstack([inliers, [[5, 4], [6, 3]]])
points, kept = [sympy.Matrix(row) for row in rows], len(inliers)

w, b = sympy.symbols(f"w:{len(rows)}"), sympy.symbols("b:3")
mean = sum((w_i * x for w_i, x in zip(w, points, strict=True)), sympy.zeros(2, 1)) / kept
second = sum((w_i * x * x.T for w_i, x in zip(w, points, strict=True)), sympy.zeros(2)) / kept
B = sympy.Matrix([[b[0], 0], [b[1], b[2]]])
slack = sympy.eye(2) - (second - mean * mean.T) - B * B.T

axioms = [*(w_i**2 - w_i for w_i in w), sum(w) - kept, *slack.vech()]
solution = sr.solve(sr.PseudoexpectationProgram([*w, *b], order=2, equalities=axioms), accuracy=1e-5, prove=False)
estimate = np.array([solution.pseudoexpectation(coordinate) for coordinate in mean])

error, naive = (np.linalg.norm(guess - inliers.mean(axis=0)) for guess in (estimate, rows.mean(axis=0)))
print(f"{solution.status.value}: distance to the inliers' mean {error:.4f}; the sample mean's is {naive:.4f}")
assert error < naive / 10
