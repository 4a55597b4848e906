"""Robust mean in the manner of Kothari, Steinhardt and Steurer, at moment degree 2 and in one dimension.

The program guesses a clean sample x' that agrees with the data y on the (1 - eps)n rows that the w_i select, and has
variance at most 1. The estimate is the pseudoexpectation of its mean, and is within O(√eps) of the inliers'.
"""

import numpy as np
import sympy

import sosrobust as sr

inliers = np.random.default_rng(0).uniform(-1.5, 1.5, size=5).round(2)
rows = np.append(inliers, 9)
n = len(rows)

w, clean = sympy.symbols(f"w:{n}"), sympy.symbols(f"x:{n}")
mean = sum(clean) / n
program = sr.PseudoexpectationProgram(
    [*w, *clean],
    order=2,
    equalities=[
        *(w_i**2 - w_i for w_i in w),
        sum(w) - len(inliers),
        *(w_i * (x - y) for w_i, x, y in zip(w, clean, rows, strict=True)),
    ],
    inequalities=[1 - sum((x - mean) ** 2 for x in clean) / n],
)
solution = sr.solve(program, accuracy=1e-5, prove=False)

error, naive = (abs(guess - inliers.mean()) for guess in (solution.pseudoexpectation(mean), rows.mean()))
print(f"{solution.status.value}: distance to the inliers' mean {error:.4f}; the sample mean's is {naive:.4f}")
assert error < np.sqrt(1 / n) < naive
